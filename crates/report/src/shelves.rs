//! Sorts a report's findings by how much of the reader's attention each deserves.

use std::collections::{HashMap, HashSet};

use reviewfleet_domain::report::{Delta, ReportedFinding};
use reviewfleet_domain::status::Status;

type Shelf<'a> = Vec<&'a ReportedFinding>;

/// Every finding is on exactly one shelf.
#[derive(Default)]
pub struct Shelves<'a> {
    pub main: Shelf<'a>,
    pub advice: Shelf<'a>,
    pub just_resolved: Shelf<'a>,
    pub folded: Shelf<'a>,
    pub duplicates: Shelf<'a>,
    pub refuted: Shelf<'a>,
    pub dismissed: Shelf<'a>,
    /// Resolved by a person's word.
    pub marked_resolved: Shelf<'a>,
    by_leader: HashMap<&'a str, Shelf<'a>>,
}

impl<'a> Shelves<'a> {
    pub fn of(findings: &'a [ReportedFinding]) -> Self {
        let ids: HashSet<&str> = findings.iter().map(|finding| finding.id.as_str()).collect();
        let mut sorted: Shelf = findings.iter().collect();
        sorted.sort_by_key(|finding| (finding.priority, finding.delta));

        let mut shelves = Self::default();
        for finding in sorted {
            // Without its leader, a duplicate must speak for itself.
            let leader = finding.duplicate_of.as_deref().filter(|leader| ids.contains(leader));
            if let Some(leader) = leader.filter(|_| finding.status.is_live()) {
                shelves.by_leader.entry(leader).or_default().push(finding);
            }
            let shelf = match finding.status {
                Status::Refuted => &mut shelves.refuted,
                Status::Dismissed => &mut shelves.dismissed,
                _ if leader.is_some() => &mut shelves.duplicates,
                Status::Resolved if finding.delta == Delta::Resolved => &mut shelves.just_resolved,
                Status::Resolved => &mut shelves.marked_resolved,
                _ if finding.folded => &mut shelves.folded,
                _ if finding.advice => &mut shelves.advice,
                _ => &mut shelves.main,
            };
            shelf.push(finding);
        }
        shelves
    }

    /// Those that are printed in full without being asked for.
    pub fn shown(&self) -> impl Iterator<Item = &'a ReportedFinding> {
        self.main.iter().chain(&self.advice).copied()
    }

    /// Those that ask for no attention, by their titles.
    pub fn set_aside(&self) -> [(&'static str, &Shelf<'a>); 4] {
        [
            ("Folded", &self.folded),
            ("Refuted", &self.refuted),
            ("Dismissed", &self.dismissed),
            ("Marked as resolved", &self.marked_resolved),
        ]
    }

    /// The live ones.
    pub fn duplicates_of(&self, leader: &ReportedFinding) -> &[&'a ReportedFinding] {
        self.by_leader.get(leader.id.as_str()).map_or(&[], Vec::as_slice)
    }
}
