//! Which of a change's files are reviewed, and whether the ultra tier is among the reviewers.

use reviewfleet_diff::FileDiff;

use crate::change::{FileFacts, Gathered};
use crate::globs::Globs;
use crate::policy::Policy;
use crate::{Result, kinds, ultra};

pub struct Selection {
    wanted: Option<Globs>,
    excluded: Globs,
    critical: Globs,
}

impl Selection {
    pub fn new(change: &Gathered, policy: &Policy) -> Result<Self> {
        Ok(Self {
            wanted: (!change.paths.is_empty()).then(|| Globs::new("paths", &change.paths)).transpose()?,
            excluded: Globs::new("exclude", &policy.exclude)?,
            critical: Globs::new("critical_paths", &policy.critical_paths)?,
        })
    }

    pub fn is_wanted(&self, file: &FileDiff) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.matches(&file.path))
    }

    /// Why not even the checks that need no model look at the file.
    pub fn left_out(&self, file: &FileDiff) -> Option<&'static str> {
        if !self.is_wanted(file) {
            return Some("outside the paths that were asked for");
        }
        // Moving a file into an excluded folder must not hide what the same change does to it.
        names(file).all(|path| self.excluded.matches(path)).then_some("excluded by policy")
    }

    /// Why no model reads the file.
    pub fn skip_reason(&self, file: &FileDiff, facts: Option<&FileFacts>) -> Option<String> {
        let marked = facts.filter(|facts| !facts.mark.is_empty()).map(|facts| format!("marked as {}", facts.mark));
        self.left_out(file).map(String::from).or(marked).or_else(|| kinds::skip_reason(file).map(String::from))
    }

    pub fn is_critical(&self, file: &FileDiff) -> bool {
        names(file).any(|path| self.critical.matches(path))
    }

    pub fn opens_ultra(&self, change: &Gathered, policy: &Policy) -> bool {
        let is_relied_on = |facts: &FileFacts| facts.dependants >= policy.ultra.min_dependants.max(1);
        ultra::is_open(
            &policy.ultra,
            || change.labels.iter().any(|label| label == ultra::LABEL),
            || change.files.iter().any(|file| self.is_critical(file)) || change.facts.iter().any(is_relied_on),
        )
    }
}

/// A file's path, and the one that it had before.
pub fn names(file: &FileDiff) -> impl Iterator<Item = &String> {
    std::iter::once(&file.path).chain(&file.old_path)
}
