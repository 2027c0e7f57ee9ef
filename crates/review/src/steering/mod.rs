//! The files that steer a review: a policy file and agent files, at the root or in any folder.

mod base;
mod changed;
mod salvage;

use std::collections::HashSet;

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::paths;
use reviewfleet_domain::policy::POLICY_FILE;

use crate::agent::AGENT_FOLDER;
pub use base::{Settled, check_all, root_keys, settle};
pub use changed::mistakes;

/// The folder that a policy file or an agent file governs. `None` for any other file.
pub fn governed_by(path: &str) -> Option<&str> {
    let (folder, name) = (paths::folder(path), paths::file_name(path));
    if name == POLICY_FILE {
        return Some(folder);
    }
    let is_brief = name.ends_with(".md") && !name.eq_ignore_ascii_case("README.md");
    match folder.strip_suffix(AGENT_FOLDER).filter(|_| is_brief)? {
        "" => Some(""),
        above => above.strip_suffix('/'),
    }
}

pub fn is_policy_file(path: &str) -> bool {
    paths::file_name(path) == POLICY_FILE
}

pub fn policy_file_of(folder: &str) -> String {
    if folder.is_empty() { POLICY_FILE.to_owned() } else { format!("{folder}/{POLICY_FILE}") }
}

/// The root, and every folder above a changed file.
pub(crate) fn touched_folders(change: &Gathered) -> HashSet<&str> {
    change.files.iter().flat_map(FileDiff::paths).flat_map(|path| paths::folders_above(path)).chain([""]).collect()
}
