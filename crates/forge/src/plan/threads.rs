//! Keeps the comment of each posted finding true: it says when the finding is closed, and stops saying so if it reopens.

use std::collections::HashMap;

use reviewfleet_domain::report::{Delta, Report, ReportedFinding};
use reviewfleet_domain::status::Status;
use reviewfleet_report::markdown::pull_request::{self, short_commit};

use super::PullState;
use crate::Options;
use crate::marker::{self, Closing, Marker};
use crate::own_posts::Post;

/// What closing can add to a comment.
pub(super) const MAX_CLOSING_BYTES: usize = 1_500;

pub(crate) struct ThreadEdit {
    pub finding: String,
    pub post: Post,
    pub closes: bool,
    pub body: String,
}

pub(super) fn closing(finding: &ReportedFinding) -> Option<Closing> {
    match finding.status {
        Status::Open | Status::Confirmed => None,
        Status::Resolved if finding.delta == Delta::Resolved => Some(Closing::Fixed),
        Status::Resolved => Some(Closing::MarkedResolved),
        Status::Dismissed => Some(Closing::Dismissed),
        Status::Refuted => Some(Closing::Refuted),
    }
}

pub(super) fn edits(report: &Report, options: &Options, state: &PullState) -> Vec<ThreadEdit> {
    let PullState { own_posts, details, .. } = state;
    // Reviews of all path filters share the threads, and one of an earlier commit would undo a later one's word.
    if details.head_commit != report.head && own_posts.has_round_after(report.created_ms) {
        return Vec::new();
    }
    let findings: HashMap<&str, &ReportedFinding> =
        report.findings.iter().map(|finding| (&*finding.id, finding)).collect();
    let has_seen_everything = options.decides_status && report.complete;
    let edit = |(id, marker, post): (&str, &Marker, &Post)| {
        let (was, finding) = (marker.closed, findings.get(id).copied());
        let is = match finding {
            Some(finding) => closing(finding),
            None => was.or(has_seen_everything.then_some(Closing::Gone)),
        };
        if is == was {
            return None;
        }
        let (text, commit) = (marker::visible(&post.body), short_commit(&report.head));
        let original =
            if was.is_some() { text.split_once('\n').map_or("", |(_, rest)| rest.trim_start()) } else { text };
        let first_line = is.map(|how| match finding {
            Some(finding) if how != Closing::Fixed => pull_request::closing(finding),
            Some(_) => format!("**Fixed** as of {commit}."),
            None => format!("**No longer reported** as of {commit}."),
        });
        let text = first_line.map_or_else(|| original.to_owned(), |line| format!("{line}\n\n{original}"));
        let marker = Marker { closed: is, ..marker.clone() };
        Some(ThreadEdit { finding: id.to_owned(), post: post.clone(), closes: is.is_some(), body: marker.above(&text) })
    };
    own_posts.on_lines().filter_map(edit).collect()
}
