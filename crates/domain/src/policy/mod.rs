//! What a repository may decide about its own reviews. Endpoints, keys and caps are the operator's alone.

pub mod file;
pub mod folder;
mod pull_requests;

use std::collections::BTreeMap;

pub use folder::{Exclusions, FolderPolicy, Patterns};
pub use pull_requests::PullRequests;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Priority;
use crate::globs::Globs;
use crate::{Error, Result, paths};

pub const POLICY_FILE: &str = ".reviewfleet.toml";
pub const MAX_POLICY_BYTES: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Which reviewers read each chunk, and which findings are shown first.
    pub level: Level,
    /// 1 reads each chunk, 2 first draws up questions about the whole change, 3 adds an adversarial sweep. The
    /// default is 1 at the level `auto`, and otherwise 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<u8>,
    /// The human language of findings and summaries, such as "Japanese". The default is English.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// The alias of the operator's model that verifies findings. The default is the model that found them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifier_model: Option<String>,
    /// Built-in reviewers and custom agents to run, in place of those that the level picks.
    pub reviewers: Vec<String>,
    /// Paths that are never sent to a model.
    pub exclude: Vec<String>,
    /// Paths that are read whole, although they are generated, installed or data.
    pub always_read: Vec<String>,
    /// How many tokens of data, such as JSON, one review reads.
    pub data_tokens: u32,
    /// Paths that are reviewed first, and that can open the ultra tier.
    pub critical_paths: Vec<String>,
    /// The size of a chunk, in tokens of diff. The default is 8000, or at the level `auto` 12000, and 24000 for code
    /// that belongs together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chunk_tokens: Option<u32>,
    /// A P0 blocks from this confidence on. Below it, it holds.
    pub block_confidence: f64,
    /// At the levels `auto` and `balanced`, a P2 is shown first from this confidence on.
    pub show_confidence: f64,
    pub checklists: Vec<Checklist>,
    /// Axes that a build system must record for the head commit. Each is a gate.
    pub required_axes: Vec<String>,
    /// Whether a folder's own policy may exclude files, or set a level below this one.
    pub folders_may_weaken: bool,
    pub visual: Visual,
    pub ultra: Ultra,
    #[serde(skip_serializing_if = "PullRequests::is_default")]
    pub pull_requests: PullRequests,
    /// The folders' own policies, which no file can set here. Of a folder that the change does not touch, only the
    /// exclusions are kept.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(skip)]
    pub folders: BTreeMap<String, FolderPolicy>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            level: Level::Auto,
            depth: None,
            language: None,
            verifier_model: None,
            reviewers: Vec::new(),
            exclude: Vec::new(),
            always_read: Vec::new(),
            data_tokens: 50_000,
            critical_paths: Vec::new(),
            chunk_tokens: None,
            block_confidence: 0.7,
            show_confidence: 0.7,
            checklists: Vec::new(),
            required_axes: Vec::new(),
            folders_may_weaken: true,
            visual: Visual::default(),
            ultra: Ultra::default(),
            pull_requests: PullRequests::default(),
            folders: BTreeMap::new(),
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Light,
    #[default]
    Auto,
    Balanced,
    Thorough,
}

/// Things to check in the files that a list includes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Checklist {
    pub include: Vec<String>,
    pub items: Vec<String>,
}

/// Snapshot images, whose change needs a person's approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Visual {
    pub include: Vec<String>,
    /// The share of an image's pixels that may differ.
    pub tolerance: f64,
}

/// A further, independent review of high-risk changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ultra {
    /// Lets the label `review:ultra` start the tier.
    pub enabled: bool,
    /// With `enabled`, also starts it when the blast radius is high.
    pub auto: bool,
    /// The blast radius is high when this many files depend on changed code, or a critical path changes.
    pub min_dependants: u32,
    /// A finding of the tier blocks from this confidence on. Below it, it is advice.
    pub block_confidence: f64,
}

impl Default for Ultra {
    fn default() -> Self {
        Self { enabled: false, auto: false, min_dependants: 50, block_confidence: 0.8 }
    }
}

impl Level {
    /// Those who read every chunk.
    pub fn reviewers(self) -> &'static [&'static str] {
        const ALL: &[&str] = &["engineer", "qa", "architect", "security", "performance"];
        match self {
            Self::Light => &ALL[..1],
            Self::Auto => &["generalist"],
            Self::Balanced => &ALL[..3],
            Self::Thorough => ALL,
        }
    }
}

impl Policy {
    /// Reads a policy file, and returns only the keys that it sets. `source` names it in errors.
    pub fn keys_in(source: &str, file: &str) -> Result<toml::Table> {
        file::keys(file, true).map_err(|mistake| Error::config(mistake.in_file(source)))
    }

    /// The keys that differ from the defaults. A key that a later version adds leaves these as they are.
    pub fn departures(&self) -> toml::Table {
        let [mut own, usual] = [self, &Self::default()].map(|policy| toml::Table::try_from(policy).unwrap_or_default());
        own.retain(|key, value| usual.get(key) != Some(value));
        own
    }

    /// This policy with the given keys set.
    pub fn overlaid(&self, keys: toml::Table) -> Result<Self> {
        let mut table = toml::Table::try_from(self).map_err(Error::config)?;
        overlay(&mut table, keys);
        let policy: Self = table.try_into().map_err(Error::config)?;
        policy.check()?;
        Ok(policy)
    }

    pub fn check(&self) -> Result<()> {
        let share = |value: f64| (0.0..=1.0).contains(&value);
        let checklist_bytes: usize = self.checklists.iter().flat_map(|list| &list.items).map(String::len).sum();
        let limits = [
            (self.depth.is_none_or(|depth| (1..=3).contains(&depth)), "`depth` must be 1, 2 or 3"),
            (
                self.language.as_deref().is_none_or(is_name_of_a_language),
                "`language` must be the name of a language, such as \"Japanese\"",
            ),
            (
                self.chunk_tokens.is_none_or(|tokens| (200..=32_000).contains(&tokens)),
                "`chunk_tokens` must be between 200 and 32000",
            ),
            (share(self.block_confidence), "`block_confidence` must be between 0 and 1"),
            (share(self.show_confidence), "`show_confidence` must be between 0 and 1"),
            (share(self.visual.tolerance), "`visual.tolerance` must be between 0 and 1"),
            (share(self.ultra.block_confidence), "`ultra.block_confidence` must be between 0 and 1"),
            (checklist_bytes <= 16_000, "`checklists` may hold 16,000 bytes of items; move some into a custom agent"),
        ];
        if let Some((_, problem)) = limits.iter().find(|(holds, _)| !holds) {
            return Err(Error::config(problem));
        }
        let required = self.required_axes.iter().try_for_each(|name| crate::axis::check_recordable(name));
        required.map_err(|error| Error::config(format!("`required_axes` is invalid: {error}")))?;
        self.pull_requests.check()?;
        Globs::new("visual.include", &self.visual.include)?;
        Globs::new("exclude", &self.exclude)?;
        Globs::new("always_read", &self.always_read)?;
        Globs::new("critical_paths", &self.critical_paths)?;
        self.checklists.iter().try_for_each(|list| Globs::new("checklists.include", &list.include).map(drop))
    }

    /// The nearest folder above a file that sets a level, with that level.
    pub fn folder_level<'p>(&self, path: &'p str) -> Option<(&'p str, Level)> {
        paths::folders_above(path).find_map(|folder| Some((folder, self.folders.get(folder)?.level?)))
    }

    pub fn level_of(&self, path: &str) -> Level {
        self.folder_level(path).map_or(self.level, |(_, level)| level)
    }

    pub fn depth_at(&self, level: Level) -> u8 {
        self.depth.unwrap_or(if level == Level::Auto { 1 } else { 2 })
    }

    /// Whether a built-in reviewer or a custom agent runs.
    pub fn picks(&self, name: &str, by_default: bool) -> bool {
        if self.reviewers.is_empty() { by_default } else { self.reviewers.iter().any(|picked| picked == name) }
    }

    /// Whether the level of its file shows such a finding first, or folds it away.
    pub fn shows(&self, path: &str, priority: Priority, confidence: f64) -> bool {
        match (self.level_of(path), priority) {
            (Level::Thorough, _) | (_, Priority::P0 | Priority::P1) => true,
            (Level::Auto | Level::Balanced, Priority::P2) => confidence >= self.show_confidence,
            _ => false,
        }
    }
}

/// It goes into the instructions of every prompt, so it must be no more than a name.
fn is_name_of_a_language(name: &str) -> bool {
    let is_plain = |c: char| !c.is_control() && (!c.is_ascii() || c.is_ascii_alphanumeric() || " -_()".contains(c));
    !name.trim().is_empty() && name.chars().count() <= 40 && name.chars().all(is_plain)
}

fn overlay(table: &mut toml::Table, keys: toml::Table) {
    for (key, value) in keys {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(keys)) => overlay(inner, keys),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_sets_only_its_own_keys() {
        let operator =
            Policy { depth: Some(3), ultra: Ultra { enabled: true, ..Ultra::default() }, ..Policy::default() };
        let keys = Policy::keys_in(POLICY_FILE, "\u{feff}level = 'light'  \r\n[ultra]\r\nauto = true\r\n").unwrap();
        let policy = operator.overlaid(keys).unwrap();
        assert_eq!(
            (policy.level, policy.depth, policy.ultra.enabled, policy.ultra.auto),
            (Level::Light, Some(3), true, true)
        );
    }

    #[test]
    fn a_mistake_names_the_file_and_the_key() {
        let cases = [
            ("exlude = []", "exlude"),
            ("depth = 4", "`depth`"),
            ("level = 'deep'", "thorough"),
            ("exclude = ['[']", "`exclude`"),
            ("max_cost = 9000", "max_cost"),
            ("[model]\nbase_url = 'http://example.invalid'", "model"),
        ];
        for (file, named) in cases {
            let message = Policy::keys_in(POLICY_FILE, file).unwrap_err().message;
            assert!(message.starts_with(POLICY_FILE) && message.contains(named), "{message}");
        }
    }
}
