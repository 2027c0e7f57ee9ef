//! Decides whether a round withdraws our earlier approval or request for changes.

use reviewfleet_domain::report::{Report, Verdict};

use super::PullState;
use crate::Options;

pub(super) struct Withdrawals {
    pub request: bool,
    pub approval: bool,
    /// The approval is out of date, but the pull request is closed, where forges refuse to change a review.
    pub leaves_approval: bool,
}

impl Withdrawals {
    pub fn new(report: &Report, options: &Options, state: &PullState) -> Self {
        let PullState { own_posts, details, kind, .. } = state;
        let approval_is_outdated = report.verdict != Verdict::Ship
            && !own_posts.approvals.is_empty()
            && !own_posts.has_round_after(report.created_ms);
        // What blocked may be in the part that this round has not read.
        let is_cleared = report.verdict != Verdict::Block && report.complete && !options.is_filtered;
        let requests = own_posts.requests_until(report.created_ms);
        let request = is_cleared && requests.iter().any(|request| !(request.replaces_approval && approval_is_outdated));
        // An approval that a request overrides might count again once that request is gone.
        let approval = approval_is_outdated && (request || own_posts.approval_counts(*kind));
        Self { request, approval: approval && details.is_open, leaves_approval: approval && !details.is_open }
    }
}
