//! Decides which CODEOWNERS file counts, and whose syntax it has.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::gitlab;
use crate::change::Gathered;

/// Every place where a forge looks.
pub const OWNERS_FILES: [&str; 5] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS"];

/// What follows the repository in the URL of a pull request.
const PULL_PATHS: [(&str, Forge); 3] =
    [("merge_requests", Forge::Gitlab), ("pulls", Forge::Gitea), ("pull", Forge::Github)];
/// Words that tell the forge when they are part of a host's name.
const HOST_WORDS: [(&str, Forge); 6] = [
    ("github", Forge::Github),
    ("ghe", Forge::Github),
    ("gitlab", Forge::Gitlab),
    ("gitea", Forge::Gitea),
    ("forgejo", Forge::Gitea),
    ("codeberg", Forge::Gitea),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Forge {
    Github,
    Gitlab,
    Gitea,
}

impl Forge {
    /// By the URL of the pull request, or else by the host of the repository.
    pub fn of(change: &Gathered) -> Option<Self> {
        let host = change.origin.repository.split('/').next().unwrap_or_default();
        let named = |table: &[(&str, Self)], word: &str| table.iter().find(|row| row.0 == word).map(|row| row.1);
        let by_pull = change.pull_request.rsplit('/').find_map(|part| named(&PULL_PATHS, part));
        by_pull.or_else(|| host.split(|c: char| !c.is_ascii_alphabetic()).find_map(|word| named(&HOST_WORDS, word)))
    }

    /// In the order in which the forge looks.
    fn places(self) -> [&'static str; 3] {
        match self {
            Self::Github => [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"],
            Self::Gitlab => ["CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"],
            Self::Gitea => ["CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"],
        }
    }

    /// The forge that a file is written for. A mirror has its file where only the original's forge looks.
    pub(super) fn reading(path: &str, lines: &[&str], host: Option<Self>) -> Self {
        let has_gitlab_syntax =
            |line: &&str| gitlab::section(line).is_some() || (line.starts_with('!') && !line.contains('@'));
        match (path, host) {
            (".github/CODEOWNERS", _) => Self::Github,
            (".gitlab/CODEOWNERS", _) => Self::Gitlab,
            (".gitea/CODEOWNERS", _) => Self::Gitea,
            (_, Some(host)) => host,
            _ if lines.iter().any(has_gitlab_syntax) => Self::Gitlab,
            _ if lines.iter().any(|line| line.contains(r"\\.")) => Self::Gitea,
            _ => Self::Github,
        }
    }
}

/// The path and the text of the file that the forge would use, or else of the first that any forge would.
pub fn file_in_force(base_files: &BTreeMap<String, String>, forge: Option<Forge>) -> Option<(&String, &String)> {
    forge.into_iter().flat_map(Forge::places).chain(OWNERS_FILES).find_map(|path| base_files.get_key_value(path))
}
