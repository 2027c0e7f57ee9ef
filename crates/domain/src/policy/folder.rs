//! What a folder's own policy file decides for the files below it.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::globs::Globs;
use crate::policy::{Checklist, Level, Policy};
use crate::{Result, paths};

pub const FOLDER_KEYS: [&str; 5] = ["level", "exclude", "always_read", "critical_paths", "checklists"];

/// Its patterns start at the folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FolderPolicy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub always_read: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub critical_paths: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checklists: Vec<Checklist>,
}

impl FolderPolicy {
    /// Removes what would weaken the root's policy where that is forbidden, and returns those keys.
    pub fn take_forbidden(&mut self, root: &Policy) -> Vec<&'static str> {
        if root.folders_may_weaken {
            return Vec::new();
        }
        let excludes = !std::mem::take(&mut self.exclude).is_empty();
        let lowers = self.level.take_if(|level| *level < root.level).is_some();
        [excludes.then_some("exclude"), lowers.then_some("level")].into_iter().flatten().collect()
    }
}

pub fn forbidden(key: &str) -> String {
    format!("`{key}` has no effect, because it weakens the root's policy, which has `folders_may_weaken = false`")
}

/// One list of patterns, as the root and all folders have it.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    root: Globs,
    /// Each is compiled when a path first reaches it, since a review meets few of a monorepo's folders.
    folders: HashMap<String, (Vec<String>, OnceLock<Option<Globs>>)>,
}

impl Patterns {
    pub fn new(setting: &str, root: &[String], policy: &Policy, of: fn(&FolderPolicy) -> &[String]) -> Result<Self> {
        let folders = policy.folders.iter().filter(|(_, own)| !of(own).is_empty());
        Ok(Self {
            root: Globs::new(setting, root)?,
            folders: folders.map(|(folder, own)| (folder.clone(), (of(own).to_vec(), OnceLock::new()))).collect(),
        })
    }

    /// An invalid list matches its whole folder. Only the exclusions of a folder that the change leaves alone can be
    /// invalid here, and that folder then stays unread.
    pub fn matches(&self, path: &str) -> bool {
        let matches_in = |folder: &str| {
            self.folders.get(folder).is_some_and(|(patterns, globs)| {
                let globs = globs.get_or_init(|| Some(Globs::new("", patterns).ok()?.within(folder)));
                globs.as_ref().is_none_or(|globs| globs.matches(path))
            })
        };
        self.root.matches(path) || paths::folders_above(path).any(matches_in)
    }
}

/// The paths of which nothing may reach a model: no diff, no related code and no lookup.
#[derive(Clone, Debug, Default)]
pub struct Exclusions(Vec<Patterns>);

impl Exclusions {
    pub fn of(policy: &Policy) -> Result<Self> {
        Patterns::new("exclude", &policy.exclude, policy, |folder| &folder.exclude).map(|patterns| Self(vec![patterns]))
    }

    pub fn and(&self, more: &Self) -> Self {
        Self([&self.0[..], &more.0].concat())
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|patterns| patterns.matches(path))
    }
}
