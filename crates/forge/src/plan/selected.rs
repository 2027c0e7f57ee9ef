//! Which findings a round posts.

use std::collections::HashSet;

use reviewfleet_domain::publication::Selection;
use reviewfleet_domain::report::{Report, ReportedFinding};
use reviewfleet_domain::status::Status;

use crate::own_posts::OwnPosts;

/// One finding for each group of live duplicates, the most serious first.
#[derive(Default)]
pub(super) struct Selected<'a> {
    pub waiting: Vec<&'a ReportedFinding>,
    pub posted: Vec<&'a ReportedFinding>,
    /// Groups that the selection holds back.
    pub unconfirmed: usize,
}

impl<'a> Selected<'a> {
    pub fn new(report: &'a Report, selection: Selection, own_posts: &OwnPosts) -> Self {
        let group = |finding: &'a ReportedFinding| finding.duplicate_of.as_deref().unwrap_or(&finding.id);
        let is_selected = |finding: &ReportedFinding| {
            selection == Selection::AllOpen || finding.status == Status::Confirmed || finding.advice
        };
        let mut live: Vec<_> = report.findings.iter().filter(|finding| finding.status.is_live()).collect();
        live.sort_by_key(|finding| (finding.folded, finding.advice, finding.priority, finding.duplicate_of.is_some()));

        // A group counts as posted if any of its findings was, because its leader can change between rounds.
        let (mut selected, mut groups) = (Self::default(), HashSet::new());
        selected
            .posted
            .extend(live.iter().filter(|finding| own_posts.has(&finding.id) && groups.insert(group(finding))));
        selected.waiting.extend(live.iter().filter(|finding| is_selected(finding) && groups.insert(group(finding))));
        selected.unconfirmed = live.iter().filter(|finding| groups.insert(group(finding))).count();
        selected
    }
}
