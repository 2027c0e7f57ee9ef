//! Sorts a report's findings by how much of the reader's attention each deserves.

use std::collections::{HashMap, HashSet};

use reviewfleet_domain::report::{Delta, ReportedFinding};
use reviewfleet_domain::status::Status;

type List<'a> = Vec<&'a ReportedFinding>;

/// Every finding is in exactly one of the public lists.
#[derive(Default)]
pub struct SortedFindings<'a> {
    pub main: List<'a>,
    pub advice: List<'a>,
    pub just_resolved: List<'a>,
    pub folded: List<'a>,
    pub duplicates: List<'a>,
    pub refuted: List<'a>,
    pub dismissed: List<'a>,
    /// A person marked these as resolved.
    pub marked_resolved: List<'a>,
    by_leader: HashMap<&'a str, List<'a>>,
}

impl<'a> SortedFindings<'a> {
    pub fn of(findings: &'a [ReportedFinding]) -> Self {
        let ids: HashSet<&str> = findings.iter().map(|finding| finding.id.as_str()).collect();
        let mut by_priority: List = findings.iter().collect();
        by_priority.sort_by_key(|finding| (finding.priority, finding.delta));

        let mut sorted = Self::default();
        for finding in by_priority {
            // A duplicate whose leader is not in the report is shown as a finding of its own.
            let leader = finding.duplicate_of.as_deref().filter(|leader| ids.contains(leader));
            if let Some(leader) = leader.filter(|_| finding.status.is_live()) {
                sorted.by_leader.entry(leader).or_default().push(finding);
            }
            let list = match finding.status {
                Status::Refuted => &mut sorted.refuted,
                Status::Dismissed => &mut sorted.dismissed,
                _ if leader.is_some() => &mut sorted.duplicates,
                Status::Resolved if finding.delta == Delta::Resolved => &mut sorted.just_resolved,
                Status::Resolved => &mut sorted.marked_resolved,
                _ if finding.folded => &mut sorted.folded,
                _ if finding.advice => &mut sorted.advice,
                _ => &mut sorted.main,
            };
            list.push(finding);
        }
        sorted
    }

    /// The findings that are shown in full by default.
    pub fn shown(&self) -> impl Iterator<Item = &'a ReportedFinding> {
        self.main.iter().chain(&self.advice).copied()
    }

    /// The lists that are shown only on request, with their titles.
    pub fn collapsed(&self) -> [(&'static str, &List<'a>); 4] {
        [
            ("Folded", &self.folded),
            ("Refuted", &self.refuted),
            ("Dismissed", &self.dismissed),
            ("Marked as resolved", &self.marked_resolved),
        ]
    }

    /// The leader's duplicates that are still open or confirmed.
    pub fn duplicates_of(&self, leader: &ReportedFinding) -> &[&'a ReportedFinding] {
        self.by_leader.get(leader.id.as_str()).map_or(&[], Vec::as_slice)
    }
}
