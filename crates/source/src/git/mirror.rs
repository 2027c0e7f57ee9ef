//! Bare mirrors of the repositories that the operator lists, and of no others.

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use reviewfleet_review::{Error, Result, digest, text};

use super::process::Git;
use super::remote::{self, Remote};
use super::{Repository, normalize_url};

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
            let name = normalize_url(url).to_lowercase();
            let folder = folder.join(format!("{}.git", digest([&name])));
            (name, Mirror { url: url.clone(), folder, fetching: Mutex::new(()) })
        };
        Self(urls.iter().map(mirror).collect())
    }

    pub fn check(&self, repository: &str) -> Result<()> {
        self.find(repository).map(drop)
    }

    /// The mirror, and the commit that each reference now names.
    ///
    /// A caller's URL only chooses among the operator's. `forge` is another way to the same repository, which is taken
    /// if it comes with credentials.
    pub fn fetch<const N: usize>(
        &self,
        repository: &str,
        forge: Option<&Remote>,
        references: [&str; N],
    ) -> Result<(Repository, [String; N])> {
        let mirror = self.find(repository)?;
        let listed = Remote { url: mirror.url.clone(), authorization: None };
        let remote = forge.filter(|forge| forge.authorization.is_some()).unwrap_or(&listed);
        let repository = mirror.open()?;
        let mut commits = references.map(String::from);
        for commit in &mut commits {
            *commit = mirror.commit(&repository, remote, commit)?;
        }
        Ok((repository, commits))
    }

    fn find(&self, repository: &str) -> Result<&Mirror> {
        let name = normalize_url(repository);
        self.0.get(&name.to_lowercase()).ok_or_else(|| {
            let name = text::one_line(&name, 200);
            Error::config(format!(
                "the coordinator does not mirror `{name}`; add it to its `repositories`, or run this in a checkout"
            ))
        })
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
    fn commit(&self, repository: &Repository, remote: &Remote, reference: &str) -> Result<String> {
        // A fetch that was cut off can leave a commit without its history.
        let is_whole = || {
            repository.git("rev-list").args(["--quiet", "--objects", reference, "--not", "--all", "--"]).bytes().is_ok()
        };
        if is_commit_id(reference) && is_whole() {
            return Ok(repository.resolve(reference)?);
        }
        let _turn = self.fetching.lock().unwrap_or_else(PoisonError::into_inner);
        // The names repeat, which bounds the number of refs.
        let local = format!("refs/fetched/{}", &digest([reference])[..3]);
        remote.fetch(&self.folder, reference, &format!("+{reference}:{local}"))?;
        repository
            .resolve(if is_commit_id(reference) { reference } else { &local })
            .map_err(|_| remote::unknown(reference))
    }
}
