//! The finding for a change that breaks a policy file or an agent file. It needs no model.

use std::collections::BTreeMap;

use reviewfleet_diff::{Anchor, Change, FileDiff, LineKind, Lines};
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::finding::{Author, Category, Finding, Opinion, Priority, Role};
use reviewfleet_domain::mistake::Mistake;
use reviewfleet_domain::text;

use crate::selection::Selection;
use crate::steering;

pub fn findings(change: &Gathered, selection: &Selection) -> Vec<Finding> {
    let mistakes: BTreeMap<String, Mistake> = if change.facts.is_empty() {
        steering::mistakes(change, &new_files(change))
    } else {
        change.facts.iter().filter_map(|facts| Some((facts.path.clone(), facts.mistake.clone()?))).collect()
    };
    // A file that is merely excluded still steers reviews. One in a folder that is excluded whole steers nothing.
    let steers = |file: &&FileDiff| {
        steering::governed_by(&file.path)
            .is_none_or(|folder| folder.is_empty() || !selection.excludes(&format!("{folder}/")))
    };
    let files = change.files.iter().filter(|file| mistakes.contains_key(&file.path) && selection.is_wanted(file));
    files.filter(steers).filter_map(|file| Some(finding(file, mistakes.get(&file.path)?))).collect()
}

/// Without a repository, these are the only files that are known whole.
fn new_files(change: &Gathered) -> BTreeMap<String, String> {
    let added = change.files.iter().filter(|file| file.change == Change::Added);
    let text = |file: &FileDiff| file.numbered().flat_map(|line| [line.text, "\n"]).collect();
    added
        .filter(|file| steering::governed_by(&file.path).is_some())
        .map(|file| (file.path.clone(), text(file)))
        .collect()
}

fn finding(file: &FileDiff, &Mistake { line, ref problem }: &Mistake) -> Finding {
    let lines = Lines::of(file);
    let anchor = if file.change == Change::Deleted {
        file.numbered().find(|old| old.old == line).and_then(|old| lines.find(old.text, Some(line)))
    } else {
        let beyond_the_hunks =
            Anchor { line, end_line: line, kind: LineKind::Context, excerpt: Vec::new(), has_crlf: false };
        Some(lines.at(line).unwrap_or(beyond_the_hunks))
    };
    let opinion = Opinion {
        author: Author::new("policy", Role::Check),
        priority: Priority::P1,
        confidence: 1.0,
        ..Opinion::default()
    };
    let kind = if steering::is_policy_file(&file.path) { "policy" } else { "agent" };
    Finding {
        opinion,
        category: Category::Stability,
        path: file.path.clone(),
        quote: anchor.iter().flat_map(|anchor| anchor.quoted()).collect(),
        anchor,
        title: format!("The change leaves a mistake in this {kind} file"),
        body: format!("The mistake: {}.", text::one_line(problem, 600)),
        failure_scenario: "Once it is merged, later reviews that depend on this file stop, or do not do what it says."
            .into(),
        ..Finding::default()
    }
}
