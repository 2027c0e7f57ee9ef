//! Finds a repository and says which one it is.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use reviewfleet_domain::remote::normalize_url;

use crate::Error;
use crate::process::{Git, Network};
use crate::watchdog::MAX_SILENCE;

#[derive(Clone, Debug)]
pub struct Repository {
    root: PathBuf,
    /// The folder of objects, which all its work trees share.
    pub objects: PathBuf,
    pub(crate) has_work_tree: bool,
    pub(crate) is_sha256: bool,
    is_offline: bool,
    pub(crate) max_silence: Duration,
    /// Of a mirror: the shared lock that keeps it from being deleted while anything can still read it.
    _in_use: Option<Arc<File>>,
}

impl Repository {
    /// The repository that holds `folder`, whatever `GIT_DIR` says.
    pub fn discover(folder: &Path) -> Result<Self, Error> {
        let folder = std::path::absolute(Path::new(".").join(folder))?;
        if !folder.is_dir() {
            return Err(Error::NoFolder(folder));
        }
        let ask = |questions: &[&str]| {
            Git::new(&folder, "rev-parse").args(questions).bytes().map_err(|error| explain(error, &folder))
        };
        // A path may hold a newline, so each comes last in its answer.
        let answer =
            ask(&["--is-inside-work-tree", "--show-object-format", "--path-format=absolute", "--git-path", "objects"])?;
        let [inside, format, objects] = answer.splitn_str(3, "\n").collect::<Vec<_>>()[..] else {
            return Err(Error::unexpected_output("rev-parse"));
        };
        // `rev-parse` echoes the options that it does not know.
        if format.starts_with(b"--") || objects.starts_with(b"--") {
            return Err(Error::GitTooOld);
        }
        let has_work_tree = inside == b"true";
        let root = ask(&[if has_work_tree { "--show-toplevel" } else { "--absolute-git-dir" }])?;
        Ok(Self {
            root: path_of(&root),
            objects: path_of(objects),
            has_work_tree,
            is_sha256: format == b"sha256",
            is_offline: false,
            max_silence: MAX_SILENCE,
            _in_use: None,
        })
    }

    /// Forbids fetching, for a folder that is not trusted: a partial clone's settings can name a program to fetch with.
    pub fn offline(self) -> Self {
        Self { is_offline: true, ..self }
    }

    /// How long a fetch may go without progress.
    pub fn with_max_silence(self, max_silence: Duration) -> Self {
        Self { max_silence, ..self }
    }

    pub(crate) fn holding(self, lock: File) -> Self {
        Self { _in_use: Some(Arc::new(lock)), ..self }
    }

    /// The top of the work tree, or the folder of a bare repository.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What all clones share: the normalised origin URL, else the root commit. Empty if there is neither.
    pub fn identity(&self) -> String {
        let first_line = |git: Git| git.text().ok()?.lines().next().map(str::to_owned);
        first_line(self.git("config").args(["--get-all", "remote.origin.url"]))
            .map(|url| normalize_url(&url))
            .or_else(|| first_line(self.git("rev-list").args(["--max-parents=0", "--first-parent", "HEAD", "--"])))
            .unwrap_or_default()
    }

    pub(crate) fn git(&self, name: &'static str) -> Git {
        self.git_with_settings(name, &[])
    }

    pub(crate) fn git_with_settings(&self, name: &'static str, settings: &[String]) -> Git {
        let git = Git::with_settings(&self.root, name, settings);
        if self.is_offline {
            git.env("GIT_ALLOW_PROTOCOL", "")
        } else if self.is_partial_clone() {
            git.reaching(Network { is_lazy: true, ..self.network() })
        } else {
            git
        }
    }

    pub(crate) fn network(&self) -> Network {
        Network { is_lazy: false, packs: self.objects.join("pack"), max_silence: self.max_silence }
    }

    /// Whether git fetches some objects only when they are asked for.
    pub(crate) fn is_partial_clone(&self) -> bool {
        let mut packs = std::fs::read_dir(self.objects.join("pack")).into_iter().flatten().flatten();
        packs.any(|file| file.path().extension().is_some_and(|extension| extension == "promisor"))
    }
}

fn path_of(line: &[u8]) -> PathBuf {
    line.strip_suffix(b"\n").unwrap_or(line).to_path_lossy().into_owned()
}

fn explain(error: Error, folder: &Path) -> Error {
    let Error::Failed { message, .. } = &error else { return error };
    if message.contains("safe.directory") {
        Error::DubiousOwnership(message.split('\'').nth(1).map_or(folder, Path::new).to_owned())
    } else if message.contains("not a git repository (or any") {
        Error::NoRepository(folder.to_owned())
    } else {
        error
    }
}
