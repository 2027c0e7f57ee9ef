//! Finds the last round's findings in this round's diff.

use std::collections::HashMap;

use reviewfleet_diff::{Change, FileDiff, Lines};
use serde::{Deserialize, Serialize};

use super::PlannedFile;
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

pub fn relocate(earlier: Outcome, files: &[FileDiff]) -> Vec<Prior> {
    let by_path: HashMap<&str, &FileDiff> = files.iter().map(|file| (file.path.as_str(), file)).collect();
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

    let mut lines: HashMap<&str, Lines> = HashMap::new();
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
            None => Fate::FileLeft,
            Some(file) => {
                finding.path.clone_from(&file.path);
                let intact = if finding.anchor.is_some() {
                    follow(finding, lines.entry(&file.path).or_insert_with(|| Lines::of(file)))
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

/// Moves a finding with its code, and says whether that code is still there.
pub fn follow(finding: &mut Finding, lines: &Lines) -> bool {
    let moved = finding.anchor.as_ref().and_then(|anchor| lines.follow(anchor));
    let found = moved.is_some();
    finding.anchor = moved.or(finding.anchor.take());
    found
}
