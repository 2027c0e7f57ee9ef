//! Refuses a path filter that can match nothing, since the review would then skip every file and pass the change.

use std::cell::OnceCell;

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::globs::{Globs, WILDCARDS};
use reviewfleet_domain::{Error, Result};

use crate::checkout::Checkout;
use crate::corrections;

/// The paths that a filter can match: those of the change, and those of the repository if there is one.
pub struct KnownPaths<'a> {
    changed: &'a [FileDiff],
    checkout: Option<&'a Checkout>,
    /// Listed only for a filter that misses the change.
    stored: OnceCell<Vec<String>>,
}

impl Checkout {
    pub fn check_paths(&self, change: &Gathered) -> Result<()> {
        let known = KnownPaths::new(&change.files, Some(self));
        for pattern in &change.paths {
            if !known.can_match(pattern)? {
                return Err(known.refusal(pattern)?);
            }
        }
        Ok(())
    }
}

impl<'a> KnownPaths<'a> {
    pub fn new(changed: &'a [FileDiff], checkout: Option<&'a Checkout>) -> Self {
        Self { changed, checkout, stored: OnceCell::new() }
    }

    pub fn can_match(&self, pattern: &str) -> Result<bool> {
        let wanted = Globs::new("paths", &[pattern])?;
        // This also finds a link or a submodule, and needs no listing.
        let is_stored = |checkout: &Checkout| {
            let path = pattern.trim_start_matches("./").trim_matches('/');
            !path.contains(WILDCARDS) && checkout.repository.has_path(checkout.newest_commit(), path)
        };
        let matches_all = pattern == "**";
        Ok(matches_all
            || self.changed().any(|path| wanted.matches(path))
            || self.checkout.is_some_and(is_stored)
            || self.stored()?.iter().any(|path| wanted.matches(path)))
    }

    /// The error for a filter that matches nothing.
    pub fn refusal(&self, typed: &str) -> Result<Error> {
        let paths: Vec<_> = self.changed().chain(self.stored()?).map(String::as_str).collect();
        let problem = if typed.contains(WILDCARDS) { "matches no file" } else { "is no path" };
        let (place, otherwise) = match self.checkout {
            Some(_) => {
                ("this repository or change", "paths start at its root, and branches go after --base and --head")
            }
            None => ("this patch", "leave it out, or run this in the patch's repository"),
        };
        let advice = corrections::advice(typed, &paths).unwrap_or_else(|| otherwise.to_owned());
        Ok(Error::input(format!("`{typed}` {problem} in {place}; {advice}")))
    }

    fn changed(&self) -> impl Iterator<Item = &String> {
        self.changed.iter().flat_map(FileDiff::paths)
    }

    fn stored(&self) -> Result<&[String]> {
        if let Some(paths) = self.stored.get() {
            return Ok(paths);
        }
        let mut paths = Vec::new();
        if let Some(checkout) = self.checkout {
            // A branch can be older than a folder that its base has.
            let mut commits = vec![checkout.newest_commit(), &checkout.base];
            commits.dedup();
            for commit in commits {
                paths.extend(checkout.repository.list_files(commit)?.into_iter().map(|(path, _)| path));
            }
        }
        Ok(self.stored.get_or_init(|| paths))
    }
}
