//! A set of labelled changes, whatever it was read from.

use std::collections::HashSet;
use std::fmt;

use reviewfleet_domain::{Error, Result, text};

use crate::{InlineFiles, Subject, aacr, file};

#[derive(Clone, Debug, PartialEq)]
pub struct Set {
    pub name: String,
    /// Who or what made the labels. Every result repeats it.
    pub labelled: String,
    /// Whether the labels are meant to cover every defect. If not, an extra finding may well be right.
    pub exhaustive: bool,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub id: String,
    pub title: String,
    pub change: Change,
    /// A case with none is clean.
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Inline(InlineFiles),
    Commits { repository: Address, base: String, head: String },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// Relative to the set's file.
    Folder(String),
    Url(String),
}

/// One defect.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// A finding at any of them counts.
    pub places: Vec<LineSpan>,
    pub note: String,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineSpan {
    pub path: String,
    pub first: u32,
    pub last: u32,
    /// The numbers are those of the old file.
    pub removed: bool,
}

impl Set {
    /// Reads this project's TOML, or AACR-Bench's JSON.
    pub fn parse(name: &str, content: &str) -> Result<Self> {
        let content = text::as_typed(content);
        let list = content.trim_start().strip_prefix('[').map(str::trim_start);
        let is_json = name.ends_with(".json") || list.is_some_and(|rest| rest.starts_with('{'));
        let set = if is_json { aacr::parse(name, &content) } else { file::parse(name, &content) };
        set.and_then(Self::checked).map_err(|problem| Error::input(format!("{name}: {problem}")))
    }

    fn checked(self) -> std::result::Result<Self, String> {
        let mut ids = HashSet::new();
        match self.cases.iter().find(|case| !ids.insert(&case.id)) {
            Some(case) => Err(format!("two cases are called `{}`; give each its own id", case.id)),
            None if self.cases.is_empty() => {
                Err("it has no case; docs/repository/eval.md shows how to write one".into())
            }
            None => Ok(self),
        }
    }

    /// Keeps the first `limit` cases whose ids start with one of `prefixes`, if any are given.
    pub fn narrow(&mut self, prefixes: &[String], limit: usize) -> Result<()> {
        if let Some(unknown) = prefixes.iter().find(|start| !self.cases.iter().any(|case| case.id.starts_with(*start)))
        {
            let examples: Vec<&str> = self.cases.iter().take(3).map(|case| case.id.as_str()).collect();
            return Err(Error::input(format!(
                "no case's id starts with `{unknown}`; ids are like {}",
                examples.join(", ")
            )));
        }
        self.cases.retain(|case| prefixes.is_empty() || prefixes.iter().any(|start| case.id.starts_with(start)));
        self.cases.truncate(limit);
        Ok(())
    }
}

impl Change {
    /// A set may come from anyone, and these texts reach git. So they must be commit ids, and a folder or a plain URL.
    pub(crate) fn between(repository: &str, base: &str, head: &str) -> std::result::Result<Self, String> {
        let is_id = |id: &&str| matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(other) = [base, head].into_iter().find(|id| !is_id(id)) {
            return Err(format!("`{}` is not a full commit id", text::one_line(other, 80)));
        }
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty()
                && !part.starts_with('-')
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
        };
        let repository = match repository.strip_prefix("https://") {
            Some(rest) if rest.contains('/') && rest.split('/').all(is_plain) => Address::Url(repository.into()),
            None if !repository.is_empty() && !repository.contains(':') => Address::Folder(repository.into()),
            _ => return Err("the repository must be a folder, or https://HOST/PATH without credentials".into()),
        };
        Ok(Self::Commits { repository, base: base.to_ascii_lowercase(), head: head.to_ascii_lowercase() })
    }
}

impl fmt::Display for LineSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = if self.last > self.first { format!("-{}", self.last) } else { String::new() };
        write!(f, "{}:{}{end}{}", self.path, self.first, if self.removed { " (old)" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_addresses_and_commit_ids_reach_git() {
        let id = "a".repeat(40);
        for repository in ["https://git.example:8443/shop/app.git", "../app", "/srv/app"] {
            assert!(Change::between(repository, &id, &id).is_ok(), "{repository}");
        }
        let refused = [
            "ext::sh -c id",
            "file:///srv/app",
            "git@git.example:shop/app",
            "http://git.example/shop/app",
            "https://me:word@git.example/shop/app",
            "https://git.example/../app",
            "https://git.example/shop/app?x=1",
            "",
        ];
        for repository in refused {
            assert!(Change::between(repository, &id, &id).is_err(), "{repository}");
        }
        for commit in ["main", "abc1234", &format!("--{}", &id[2..])] {
            assert!(Change::between(".", &id, commit).is_err() && Change::between(".", commit, &id).is_err());
        }
    }
}
