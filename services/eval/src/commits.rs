//! Finds the commits of a case. Nothing here reads a label.

use std::path::{Path, PathBuf};

use reviewfleet_client::say;
use reviewfleet_domain::remote::normalize_url;
use reviewfleet_domain::{Error, Result};
use reviewfleet_git::{Comparison, Mirrors, Range, Repository, Staged};

use crate::{Address, Case, Change, Set};

pub struct CommitFinder {
    /// Where the set's file is.
    folder: PathBuf,
    clones: Option<PathBuf>,
    /// Present with `--fetch`.
    mirrors: Option<Mirrors>,
}

pub struct CaseCommits {
    pub repository: Repository,
    pub comparison: Comparison,
    /// The temporary repository of an inline case.
    pub staged: Option<Staged>,
}

impl CommitFinder {
    /// Repositories are fetched only if there is a `mirrors` folder for them.
    pub fn new(set: &Set, file: Option<&Path>, clones: Option<PathBuf>, mirrors: Option<PathBuf>) -> Result<Self> {
        let url = |case: &Case| match &case.change {
            Change::Commits { repository: Address::Url(url), .. } => Some(url.clone()),
            _ => None,
        };
        let urls: Vec<String> = set.cases.iter().filter_map(url).collect();
        if let Some(url) = urls.first().filter(|_| mirrors.is_none() && clones.is_none()) {
            return Err(Error::input(format!(
                "the set names repositories by URL, such as {url}; add `--fetch` to fetch them, or `--clones FOLDER`"
            )));
        }
        if let Some(folder) = clones.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::input(format!("{} is not a folder; check `--clones`", folder.display())));
        }
        let mirrors = mirrors.map(|folder| Mirrors::new(&folder, &urls));
        let folder = file.and_then(Path::parent).map(PathBuf::from).unwrap_or_default();
        Ok(Self { folder, clones, mirrors })
    }

    pub fn find(&self, case: &Case) -> Result<CaseCommits> {
        let (repository, base, head, staged) = match &case.change {
            Change::Inline(inline) => {
                let staged = Staged::new(&inline.versions(), &case.title)?;
                (staged.repository.clone(), staged.base.clone(), staged.head.clone(), Some(staged))
            }
            Change::Commits { repository, base, head } => {
                let repository = match repository {
                    Address::Folder(folder) => Repository::discover(&self.folder.join(folder))?.offline(),
                    Address::Url(url) => self.repository_with(url, [base, head])?,
                };
                (repository, base.clone(), head.clone(), None)
            }
        };
        let comparison = repository.compare(&Range::Commits { base: Some(base), head: Some(head) })?;
        if comparison.files.is_empty() {
            return Err(Error::input("the case changes nothing; check that `base` and `head` are not swapped"));
        }
        Ok(CaseCommits { repository, comparison, staged })
    }

    /// A clone is only read. What it lacks is fetched into a mirror.
    fn repository_with(&self, url: &str, commits: [&str; 2]) -> Result<Repository> {
        let name = normalize_url(url);
        let (path, last) = (name.split_once('/').unwrap_or_default().1, name.rsplit('/').next().unwrap_or_default());
        let names = [path.to_owned(), format!("{path}.git"), last.to_owned(), format!("{last}.git")];
        let folders = self.clones.iter().flat_map(|clones| names.iter().map(|name| clones.join(name)));
        let mut clones = folders.filter_map(|folder| Repository::discover(&folder).ok());
        match (clones.find(|clone| commits.iter().all(|commit| clone.resolve(commit).is_ok())), &self.mirrors) {
            (Some(clone), _) => Ok(clone),
            (None, Some(mirrors)) => {
                say(&format!("reading {url}"));
                Ok(mirrors.fetch(url, None, commits)?.0)
            }
            (None, None) => Err(Error::input(format!(
                "`--clones` has no {path} or {last} with the commits {} and {}; fetch them there, or add `--fetch`",
                commits[0], commits[1]
            ))),
        }
    }
}
