//! Groups the changed files that are best read together.

use std::collections::BTreeMap;

use crate::kinds::{self, Risk};
use crate::{digest, report};

/// What grouping needs to know of a file.
pub struct Member<'a> {
    pub path: &'a str,
    pub package: &'a str,
    pub risk: Risk,
}

pub struct Cohort {
    pub key: String,
    pub name: String,
    /// Positions among the members, in reading order.
    pub files: Vec<usize>,
}

/// The riskiest cohort comes first.
pub fn group(members: &[Member]) -> Vec<Cohort> {
    let mut by_home: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, member) in members.iter().enumerate() {
        let home = if member.package.is_empty() { kinds::folder(member.path) } else { member.package };
        by_home.entry(home).or_default().push(position);
    }
    let cohorts = by_home.into_iter().map(|(home, mut files)| {
        files.sort_by_key(|&file| (members[file].risk.max(Risk::Source), members[file].path));
        let name = if home.is_empty() { "top level" } else { home };
        Cohort { key: digest(["paths", home])[..12].to_owned(), name: name.to_owned(), files }
    });
    let mut cohorts: Vec<Cohort> = cohorts.collect();
    cohorts.sort_by_cached_key(|cohort| cohort.files.iter().map(|&file| members[file].risk).min());
    cohorts
}

impl Cohort {
    pub fn reported(&self, members: &[Member]) -> report::Cohort {
        report::Cohort {
            key: self.key.clone(),
            name: self.name.clone(),
            from_paths: true,
            files: self.files.iter().map(|&file| members[file].path.to_owned()).collect(),
            insight: None,
        }
    }
}
