//! Finds the commits of a case, and gathers them as `reviewfleet review` would. Nothing here reads a label.

use std::path::{Path, PathBuf};

use reviewfleet_codegraph::Tree;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::remote::normalize_url;
use reviewfleet_domain::{Error, Result};
use reviewfleet_eval::{Address, Case, Change, Set};
use reviewfleet_gather::{Checkout, redact_change};
use reviewfleet_git::{Comparison, Mirrors, Range, Repository, Staged};

use super::Eval;
use crate::gather::settle_policy;
use crate::output;
use crate::settings::{Settings, Sources};

pub struct Finder {
    /// Where the set's file is.
    folder: PathBuf,
    clones: Option<PathBuf>,
    /// Present with `--fetch`.
    mirrors: Option<Mirrors>,
}

pub struct Found {
    repository: Repository,
    comparison: Comparison,
    staged: Option<Staged>,
}

impl Finder {
    pub fn new(eval: &Eval, set: &Set, settings: &Settings) -> Result<Self> {
        let url = |case: &Case| match &case.change {
            Change::Commits { repository: Address::Url(url), .. } => Some(url.clone()),
            _ => None,
        };
        let urls: Vec<String> = set.cases.iter().filter_map(url).collect();
        if let Some(url) = urls.first().filter(|_| !eval.fetch && eval.clones.is_none()) {
            return Err(Error::input(format!(
                "the set names repositories by URL, such as {url}; add `--fetch` to fetch them, or `--clones FOLDER`"
            )));
        }
        if let Some(folder) = eval.clones.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::input(format!("{} is not a folder; check `--clones`", folder.display())));
        }
        let mirrors =
            if eval.fetch { Some(Mirrors::new(&settings.state_dir()?.join("eval/mirrors"), &urls)) } else { None };
        let folder = eval.set.as_deref().and_then(Path::parent).map(PathBuf::from).unwrap_or_default();
        Ok(Self { folder, clones: eval.clones.clone(), mirrors })
    }

    pub fn find(&self, case: &Case) -> Result<Found> {
        let (repository, base, head, staged) = match &case.change {
            Change::Listed(listing) => {
                let staged = Staged::new(&listing.versions(), &case.title)?;
                (staged.repository.clone(), staged.base.clone(), staged.head.clone(), Some(staged))
            }
            Change::Commits { repository, base, head } => {
                let repository = match repository {
                    Address::Folder(folder) => Repository::discover(&self.folder.join(folder))?.offline(),
                    Address::Url(url) => self.holding(url, [base, head])?,
                };
                (repository, base.clone(), head.clone(), None)
            }
        };
        let comparison = repository.compare(&Range::Commits { base: Some(base), head: Some(head) })?;
        if comparison.files.is_empty() {
            return Err(Error::input("the case changes nothing; check that `base` and `head` are not swapped"));
        }
        Ok(Found { repository, comparison, staged })
    }

    /// A clone is only read. What it lacks is fetched into a mirror.
    fn holding(&self, url: &str, commits: [&str; 2]) -> Result<Repository> {
        let name = normalize_url(url);
        let (path, last) = (name.split_once('/').unwrap_or_default().1, name.rsplit('/').next().unwrap_or_default());
        let names = [path.to_owned(), format!("{path}.git"), last.to_owned(), format!("{last}.git")];
        let folders = self.clones.iter().flat_map(|clones| names.iter().map(|name| clones.join(name)));
        let mut clones = folders.filter_map(|folder| Repository::discover(&folder).ok());
        match (clones.find(|clone| commits.iter().all(|commit| clone.resolve(commit).is_ok())), &self.mirrors) {
            (Some(clone), _) => Ok(clone),
            (None, Some(mirrors)) => {
                output::say(&format!("reading {url}"));
                Ok(mirrors.fetch(url, None, commits)?.0)
            }
            (None, None) => Err(Error::input(format!(
                "`--clones` has no {path} or {last} with the commits {} and {}; fetch them there, or add `--fetch`",
                commits[0], commits[1]
            ))),
        }
    }
}

impl Found {
    /// The change names no repository, which keeps it apart from every repository's dismissals, triage and results.
    pub fn gather(&self, mut sources: Sources) -> Result<(Gathered, Settings, Tree)> {
        let (checkout, mut change) = Checkout::of_comparison(self.repository.clone(), self.comparison.clone());
        let (settings, settled) = settle_policy(&mut change, Some(&checkout), &mut sources)?;
        let cache = settings.graph_cache().filter(|_| self.staged.is_none());
        let tree = checkout.complete(&mut change, &settled.policy, cache.as_deref())?;
        redact_change(&mut change);
        Ok((change, settings, tree))
    }
}
