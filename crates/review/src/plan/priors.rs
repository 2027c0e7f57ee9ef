//! Finds the last round's findings in this round's diff.

use std::collections::{BTreeSet, HashMap};

use reviewfleet_diff::{Anchor, Change, FileDiff, LineKind, Lines};
use serde::{Deserialize, Serialize};

use super::PlannedFile;
use crate::change::{Gathered, Passage};
use crate::finding::Finding;
use crate::judge::{Outcome, Tracked};
use crate::report::ChunkState;
use crate::status::Status;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    /// At its present path, and at its present line if it is intact.
    pub tracked: Tracked,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Intact,
    CodeChanged,
    FileLeft,
}

/// This round's code: the diff, and the related code around it.
pub struct Code<'a> {
    change: &'a Gathered,
    by_path: HashMap<&'a str, &'a FileDiff>,
    lines: HashMap<&'a str, Lines<'a>>,
    passages: HashMap<&'a str, Vec<&'a Passage>>,
}

impl<'a> Code<'a> {
    pub fn of(change: &'a Gathered) -> Self {
        let mut passages: HashMap<&str, Vec<&Passage>> = HashMap::new();
        for related in change.facts.iter().flat_map(|facts| &facts.context) {
            passages.entry(&related.passage.path).or_default().push(&related.passage);
        }
        let by_path = change.files.iter().map(|file| (file.path.as_str(), file)).collect();
        Self { change, by_path, lines: HashMap::new(), passages }
    }

    /// The findings of a covered piece, at their present lines.
    pub fn reuse(&self, mut findings: Vec<Finding>, piece: &FileDiff, fixed: &BTreeSet<String>) -> Vec<Finding> {
        let lines = (!findings.is_empty()).then(|| Lines::of(piece));
        findings.retain_mut(|finding| {
            if fixed.contains(&finding.mark()) {
                false
            } else if finding.anchor.is_some() && self.by_path.contains_key(finding.path.as_str()) {
                // The piece cannot vouch for a finding on other changed code. That one is carried as a prior.
                finding.path == piece.path && lines.as_ref().is_some_and(|lines| follow(finding, lines))
            } else {
                self.follow_outside(finding);
                true
            }
        });
        findings
    }

    /// Moves a finding with its code, and says whether that code is still there.
    fn follow(&mut self, tracked: &mut Tracked, file: &'a FileDiff) -> bool {
        let lines = self.lines.entry(&file.path).or_insert_with(|| Lines::of(file));
        if follow(&mut tracked.finding, lines) {
            return true;
        }
        // Code outside the hunks is absent from the diff for as long as nobody touches it.
        let removed = tracked.finding.anchor.clone().map(|anchor| Anchor { kind: LineKind::Removed, ..anchor });
        let is_untouched = tracked.outside_hunks && removed.is_some_and(|removed| lines.follow(&removed).is_none());
        if is_untouched {
            self.follow_outside(&mut tracked.finding);
        }
        is_untouched
    }

    fn follow_outside(&self, finding: &mut Finding) {
        let passages = self.passages.get(finding.path.as_str()).into_iter().flatten();
        let hunks = passages.flat_map(|passage| passage.as_diff("", |_| true).hunks).collect();
        follow(finding, &Lines::of(&FileDiff { hunks, ..FileDiff::default() }));
    }
}

pub fn relocate(earlier: Outcome, code: &mut Code) -> Vec<Prior> {
    let (files, by_path) = (&code.change.files, code.by_path.clone());
    let renamed = files.iter().filter(|file| file.change == Change::Renamed);
    let by_old_path: HashMap<&str, &FileDiff> =
        renamed.filter_map(|file| Some((file.old_path.as_deref()?, file))).collect();
    let earlier_files: HashMap<&str, _> = earlier
        .files
        .iter()
        .zip(&earlier.patch_hashes)
        .map(|(file, hash)| (file.path.as_str(), (file, hash)))
        .collect();
    // A file that the change adds and later renames is, against the base, simply a new file.
    let arrivals = files.iter().filter(|file| file.change == Change::Added && !earlier_files.contains_key(&*file.path));
    let arrivals: HashMap<String, &FileDiff> = arrivals.map(|file| (file.patch_hash(), file)).collect();

    let mut priors = Vec::new();
    for mut tracked in earlier.findings {
        let finding = &mut tracked.finding;
        if finding.unstructured || finding.standing.status() == Status::Resolved {
            continue;
        }
        let was = earlier_files.get(finding.path.as_str());
        let base_path = was.and_then(|(file, _)| file.old_path.as_deref()).unwrap_or(&finding.path);
        let now = (by_path.get(finding.path.as_str()).or_else(|| by_old_path.get(base_path)))
            .or_else(|| by_path.get(base_path))
            .or_else(|| arrivals.get(was?.1));
        let fate = match now {
            None => {
                code.follow_outside(finding);
                Fate::FileLeft
            }
            Some(file) => {
                finding.path.clone_from(&file.path);
                let intact = if finding.anchor.is_some() {
                    code.follow(&mut tracked, file)
                } else {
                    was.is_some_and(|(_, hash)| **hash == file.patch_hash()) && !tracked.awaits_reading
                };
                if intact { Fate::Intact } else { Fate::CodeChanged }
            }
        };
        priors.push(Prior { tracked, fate });
    }
    priors
}

/// For each file, whether it is as the last round left it. A round with unfinished work vouches for no file, since the
/// search for a fix may be what it left undone.
pub fn unchanged_files(earlier: &Outcome, files: &[PlannedFile]) -> Vec<bool> {
    let finished = earlier.chunks.iter().all(|chunk| chunk.state == ChunkState::Done)
        && earlier.degradations.iter().all(|degradation| degradation.pass != "verification");
    let hashes: HashMap<&String, &String> =
        earlier.files.iter().map(|file| &file.path).zip(&earlier.patch_hashes).collect();
    files.iter().map(|now| finished && hashes.get(&now.file.path) == Some(&&now.patch_hash)).collect()
}

fn follow(finding: &mut Finding, lines: &Lines) -> bool {
    let moved = finding.anchor.as_ref().and_then(|anchor| lines.follow(anchor));
    let found = moved.is_some();
    finding.anchor = moved.or(finding.anchor.take());
    found
}
