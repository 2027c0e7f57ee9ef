//! Which findings a round posts.

use std::collections::{HashMap, HashSet};

use reviewfleet_domain::publication::Selection;
use reviewfleet_domain::report::{Report, ReportedFinding};
use reviewfleet_domain::status::Status;

use crate::Options;
use crate::own_posts::OwnPosts;

/// The findings that stand on the forge.
pub(super) struct Posted<'a>(HashMap<&'a str, Posting>);

struct Posting {
    is_in_summary: bool,
    is_from_earlier_commit: bool,
}

impl<'a> Posted<'a> {
    pub fn on(own_posts: &'a OwnPosts, report: &Report, options: &Options) -> Self {
        let mut posted = HashMap::new();
        for (marker, part, _) in own_posts.summary(&options.filter) {
            for id in &marker.findings {
                let is_from_earlier_commit = marker.head != report.head || !part.new.contains(id);
                posted.insert(id.as_str(), Posting { is_in_summary: true, is_from_earlier_commit });
            }
        }
        for (id, marker, _) in own_posts.on_lines() {
            posted.insert(id, Posting { is_in_summary: false, is_from_earlier_commit: marker.head != report.head });
        }
        Self(posted)
    }

    pub fn has(&self, finding: &str) -> bool {
        self.0.contains_key(finding)
    }

    pub fn is_in_summary(&self, finding: &str) -> bool {
        self.0.get(finding).is_some_and(|posting| posting.is_in_summary)
    }

    pub fn is_from_earlier_commit(&self, finding: &str) -> bool {
        self.0.get(finding).is_some_and(|posting| posting.is_from_earlier_commit)
    }
}

/// One finding for each group of live duplicates, the most serious first.
#[derive(Default)]
pub(super) struct Selected<'a> {
    pub waiting: Vec<&'a ReportedFinding>,
    pub posted: Vec<&'a ReportedFinding>,
    /// Groups that the selection holds back.
    pub unconfirmed: usize,
}

impl<'a> Selected<'a> {
    pub fn new(report: &'a Report, selection: Selection, posted: &Posted) -> Self {
        let group = |finding: &'a ReportedFinding| finding.duplicate_of.as_deref().unwrap_or(&finding.id);
        let is_selected = |finding: &ReportedFinding| {
            selection == Selection::AllOpen || finding.status == Status::Confirmed || finding.advice
        };
        let mut live: Vec<_> = report.findings.iter().filter(|finding| finding.status.is_live()).collect();
        live.sort_by_key(|finding| (finding.folded, finding.advice, finding.priority, finding.duplicate_of.is_some()));

        // A group counts as posted if any of its findings was, because its leader can change between rounds.
        let (mut selected, mut groups) = (Self::default(), HashSet::new());
        selected.posted.extend(live.iter().filter(|finding| posted.has(&finding.id) && groups.insert(group(finding))));
        selected.waiting.extend(live.iter().filter(|finding| is_selected(finding) && groups.insert(group(finding))));
        selected.unconfirmed = live.iter().filter(|finding| groups.insert(group(finding))).count();
        selected
    }
}
