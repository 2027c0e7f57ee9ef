//! Where else a finding applies, and whose it is.

use std::collections::{BTreeMap, HashMap, HashSet};

use reviewfleet_diff::LineKind;
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::outcome::TrackedFinding;
use reviewfleet_domain::owners::{Forge, Owners};
use reviewfleet_domain::plan::{Occurrence, PlannedFile, Repeat};
use reviewfleet_domain::report::{Delta, Place};

/// The repeated edits, by the files that have them.
pub struct Copies<'a>(HashMap<&'a str, Vec<(&'a Repeat, &'a Occurrence)>>);

impl<'a> Copies<'a> {
    pub fn of(repeats: &'a [Repeat]) -> Self {
        let mut copies: HashMap<&str, Vec<_>> = HashMap::new();
        for repeat in repeats {
            repeat.copies.iter().for_each(|copy| copies.entry(&copy.path).or_default().push((repeat, copy)));
        }
        Self(copies)
    }

    /// The copy that a finding is in, and the same line in the others. A check has looked at every copy by itself.
    fn holding(&self, finding: &Finding) -> Option<(&'a Repeat, &'a Occurrence, Vec<Place>)> {
        let (copies, anchor) =
            (self.0.get(finding.path.as_str())?, finding.anchor.as_ref().filter(|_| !finding.is_check())?);
        copies.iter().find_map(|&(repeat, copy)| Some((repeat, copy, repeat.other_places(copy, anchor)?)))
    }

    /// Which copy is read can change between rounds, and a finding must stay one finding.
    pub fn move_to_first(&self, finding: &mut Finding) {
        let Some((repeat, copy, _)) = self.holding(finding) else { return };
        let (first, Some(anchor)) = (&repeat.copies[0], &mut finding.anchor) else { return };
        let shift = |number: &mut u32, kind| {
            let (from, to) =
                if kind == LineKind::Removed { (copy.start.0, first.start.0) } else { (copy.start.1, first.start.1) };
            *number = number.saturating_add(to).saturating_sub(from);
        };
        shift(&mut anchor.line, anchor.kind);
        shift(&mut anchor.end_line, anchor.kind);
        anchor.excerpt.iter_mut().for_each(|line| shift(&mut line.number, line.kind));
        finding.path.clone_from(&first.path);
    }
}

pub fn locate(
    findings: &mut [TrackedFinding],
    files: &[PlannedFile],
    copies: &Copies,
    owners_file: &BTreeMap<String, String>,
    forge: Option<Forge>,
) {
    if findings.is_empty() {
        return;
    }
    let files: HashMap<&str, &PlannedFile> =
        files.iter().map(|planned| (planned.file.path.as_str(), planned)).collect();
    let owners = Owners::of_base(owners_file, forge);

    for tracked in findings {
        let (finding, is_current) = (&tracked.finding, !tracked.awaits_reading && tracked.delta != Delta::Resolved);
        let (path, anchor) = (finding.path.as_str(), finding.anchor.as_ref().filter(|_| is_current));
        if let Some(anchor) = anchor {
            let is_shown =
                files.get(path).is_some_and(|file| file.shown.iter().any(|lines| lines.contains(&anchor.line)));
            tracked.outside_hunks = anchor.kind == LineKind::Context && !is_shown;
        }
        tracked.also_at = copies.holding(finding).filter(|_| is_current).map(|(.., places)| places).unwrap_or_default();
        let others = finding.other_places.iter().filter(|_| is_current);
        tracked.also_at.extend(others.map(|place| Place { path: place.path.clone(), line: place.anchor.line }));

        let elsewhere = tracked.also_at.iter().filter_map(|place| files.get(place.path.as_str()));
        let mut seen = HashSet::new();
        tracked.owners =
            owners.of(path).into_iter().chain(elsewhere.flat_map(|planned| planned.file.owners.clone())).collect();
        tracked.owners.retain(|owner| seen.insert(owner.clone()));
    }
}
