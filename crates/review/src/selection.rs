//! Which of a change's files are reviewed, and whether the ultra tier is among the reviewers.

use reviewfleet_diff::{Change, FileDiff};
use reviewfleet_domain::change::{FileFacts, Gathered};
use reviewfleet_domain::globs::Globs;
use reviewfleet_domain::policy::{Exclusions, Patterns, Policy};
use reviewfleet_domain::report::SetAside;
use reviewfleet_domain::{Result, generated};

use crate::{shown, ultra};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    pub reason: String,
    /// Set where a default decided it, and not the team or the caller.
    pub set_aside: Option<SetAside>,
}

impl Skip {
    pub fn plain(reason: &str) -> Self {
        Self { reason: reason.to_owned(), set_aside: None }
    }

    pub fn by_default(kind: SetAside, reason: String) -> Self {
        Self { reason, set_aside: Some(kind) }
    }
}

pub struct Selection {
    wanted: Option<Globs>,
    pub excluded: Exclusions,
    always_read: Patterns,
    critical: Patterns,
}

impl Selection {
    pub fn new(change: &Gathered, policy: &Policy) -> Result<Self> {
        Ok(Self {
            wanted: (!change.paths.is_empty()).then(|| Globs::new("paths", &change.paths)).transpose()?,
            excluded: Exclusions::of(policy)?,
            always_read: Patterns::new("always_read", &policy.always_read, policy, |folder| &folder.always_read)?,
            critical: Patterns::new("critical_paths", &policy.critical_paths, policy, |folder| &folder.critical_paths)?,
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
        file.paths().all(|path| self.excluded.matches(path)).then_some("excluded by policy")
    }

    /// Why no model reads the file, whatever its lines are.
    pub fn skip(&self, file: &FileDiff, facts: &FileFacts) -> Option<Skip> {
        if let Some(reason) = self.left_out(file) {
            return Some(Skip::plain(reason));
        }
        // A file that others still refer to by a lost name matters, whoever wrote it.
        let is_missed = file.hunks.is_empty() && facts.referrers > 0;
        if self.is_always_read(file) || shown::becomes_link(file) || is_missed {
            return None;
        }
        let FileFacts { mark, evidence, .. } = facts;
        // Only the base can exempt a file, so a lockfile that is new, or newly named so, is none.
        let was_lockfile = !matches!(file.change, Change::Added | Change::Copied)
            && !file.hunks.is_empty()
            && file.paths().all(|path| generated::is_lockfile(path));
        match mark.as_str() {
            _ if !mark.is_empty() && evidence.is_empty() => Some(Skip::plain(&format!("marked as {mark}"))),
            _ if was_lockfile => Some(Skip::by_default(SetAside::Lockfile, "lockfile".into())),
            "" => None,
            "vendored" => Some(Skip::by_default(SetAside::Installed, format!("installed: {evidence}"))),
            _ => Some(Skip::by_default(SetAside::Generated, format!("generated: {evidence}"))),
        }
    }

    /// Whether nothing of this path may reach a model.
    pub fn excludes(&self, path: &str) -> bool {
        self.excluded.matches(path)
    }

    pub fn is_always_read(&self, file: &FileDiff) -> bool {
        file.paths().any(|path| self.always_read.matches(path))
    }

    pub fn is_critical(&self, file: &FileDiff) -> bool {
        file.paths().any(|path| self.critical.matches(path))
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
