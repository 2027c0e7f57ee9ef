//! Bare mirrors of the repositories that the operator lists, and of no others.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use reviewfleet_review::{Error, ErrorKind, Result, digest, text};

use super::process::Git;
use super::{Repository, normalize_url};

/// The URL may hold a password, so it is neither stored in the mirror nor put on a command line.
const URL_VARIABLE: &str = "REVIEWFLEET_MIRROR_URL";

#[derive(Default)]
pub struct Mirrors(BTreeMap<String, Mirror>);

struct Mirror {
    url: String,
    folder: PathBuf,
    fetching: Mutex<()>,
}

impl Mirrors {
    pub fn new(folder: &Path, urls: &[String]) -> Self {
        let mirror = |url: &String| {
            let name = normalize_url(url);
            let folder = folder.join(format!("{}.git", digest([&name])));
            (name, Mirror { url: url.clone(), folder, fetching: Mutex::new(()) })
        };
        Self(urls.iter().map(mirror).collect())
    }

    /// The mirror, and the commit that each reference now names. A caller's URL only chooses among the operator's.
    pub fn fetch<const N: usize>(&self, repository: &str, references: [&str; N]) -> Result<(Repository, [String; N])> {
        let name = normalize_url(repository);
        let mirror = self.0.get(&name).ok_or_else(|| {
            let name = text::one_line(&name, 200);
            Error::config(format!(
                "the coordinator does not mirror `{name}`; add it to its `repositories`, or send a patch"
            ))
        })?;
        let repository = mirror.open()?;
        let mut commits = references.map(String::from);
        for commit in &mut commits {
            *commit = mirror.commit(&repository, commit)?;
        }
        Ok((repository, commits))
    }
}

pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Mirror {
    fn open(&self) -> Result<Repository> {
        let ready = self.folder.join("reviewfleet-mirror");
        if !ready.exists() {
            let _turn = self.fetching.lock().unwrap_or_else(PoisonError::into_inner);
            let unwritable = |error| Error::config(format!("cannot create a mirror under `state_dir`: {error}"));
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).map_err(unwritable)?;
            Git::new(&self.folder, "init").args(["--quiet", "--bare", "--template="]).bytes()?;
            std::fs::write(ready, "").map_err(unwritable)?;
        }
        Ok(Repository::discover(&self.folder)?)
    }

    /// A commit never changes, so one that is here already costs no fetch. A name always does.
    fn commit(&self, repository: &Repository, reference: &str) -> Result<String> {
        let is_plain = !reference.starts_with(['-', '+'])
            && !reference.contains(|c: char| c.is_control() || " :*?[\\^~".contains(c));
        let unknown = || {
            let reference = text::one_line(reference, 200);
            Error::input(format!(
                "the repository has no `{reference}`; name a branch, a tag, a full ref or a full commit id"
            ))
        };
        if !is_plain || reference.is_empty() {
            return Err(unknown());
        }
        // Only a ref proves that the commit's whole history has arrived. The names repeat, so their number is bounded.
        let local = format!("refs/fetched/{}", &digest([reference])[..3]);
        if is_commit_id(reference) && self.has_whole(repository, reference) {
            return Ok(repository.resolve(reference)?);
        }
        let _turn = self.fetching.lock().unwrap_or_else(PoisonError::into_inner);
        match self.pull(&format!("+{reference}:{local}")) {
            Ok(()) => Ok(repository.resolve(&local)?),
            Err(failure)
                if ["couldn't find remote ref", "not our ref", "invalid refspec"]
                    .iter()
                    .any(|words| failure.message.contains(words)) =>
            {
                Err(unknown())
            }
            // Not every server hands out a commit by its id.
            Err(failure) if failure.message.contains("unadvertised object") => {
                self.pull("+refs/heads/*:refs/heads/*")?;
                repository.resolve(reference).map_err(|_| unknown())
            }
            Err(failure) => Err(failure),
        }
    }

    fn has_whole(&self, repository: &Repository, commit: &str) -> bool {
        repository.git("rev-list").args(["--quiet", "--objects", commit, "--not", "--all", "--"]).bytes().is_ok()
    }

    fn pull(&self, refspec: &str) -> Result<()> {
        let url = format!("--config-env=remote.origin.url={URL_VARIABLE}");
        let settings = [&url, "-c", "http.lowSpeedLimit=1000", "-c", "http.lowSpeedTime=60"].map(OsString::from);
        let fetch = Git::with_settings(&self.folder, "fetch", &settings).env(URL_VARIABLE, &self.url);
        let fetched = fetch
            .args(["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "origin", refspec])
            .bytes();
        fetched.map(drop).map_err(|error| {
            let cause = if let super::Error::Failed { message, .. } = error { message } else { error.to_string() };
            let (cause, name) = (cause.replace(&self.url, "the repository"), normalize_url(&self.url));
            Error::new(ErrorKind::Unavailable, format!("the coordinator cannot fetch {name}: {cause}"))
        })
    }
}
