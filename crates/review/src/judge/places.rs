//! Where else a finding applies, and whose it is.

use std::collections::{BTreeMap, HashMap, HashSet};

use reviewfleet_diff::LineKind;

use super::Tracked;
use crate::owners::Owners;
use crate::plan::{PlannedFile, Repeat};
use crate::report::Delta;

pub fn locate(
    findings: &mut [Tracked],
    files: &[PlannedFile],
    repeats: &[Repeat],
    owners_file: &BTreeMap<String, String>,
) {
    if findings.is_empty() {
        return;
    }
    let files: HashMap<&str, &PlannedFile> =
        files.iter().map(|planned| (planned.file.path.as_str(), planned)).collect();
    let mut copies: HashMap<&str, Vec<_>> = HashMap::new();
    for repeat in repeats {
        repeat.copies.iter().for_each(|copy| copies.entry(&copy.path).or_default().push((repeat, copy)));
    }
    let owners = Owners::of_base(owners_file);

    for tracked in findings {
        let (finding, is_current) = (&tracked.finding, !tracked.awaits_reading && tracked.delta != Delta::Resolved);
        let (path, anchor) = (finding.path.as_str(), finding.anchor.as_ref().filter(|_| is_current));
        if let Some(anchor) = anchor {
            let is_shown =
                files.get(path).is_some_and(|file| file.shown.iter().any(|lines| lines.contains(&anchor.line)));
            tracked.outside_hunks = anchor.kind == LineKind::Context && !is_shown;
        }
        // A check has looked at every copy by itself.
        let mut copies = copies.get(path).into_iter().flatten().filter(|_| !finding.is_check());
        tracked.also_at = copies.find_map(|(repeat, copy)| repeat.other_places(copy, anchor?)).unwrap_or_default();

        let elsewhere = tracked.also_at.iter().filter_map(|place| files.get(place.path.as_str()));
        let mut seen = HashSet::new();
        tracked.owners =
            owners.of(path).into_iter().chain(elsewhere.flat_map(|planned| planned.file.owners.clone())).collect();
        tracked.owners.retain(|owner| seen.insert(owner.clone()));
    }
}
