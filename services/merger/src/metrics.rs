//! The metrics of a run that has ended.

use std::collections::HashSet;

use reviewfleet_domain::outcome::{Outcome, TrackedFinding};
use reviewfleet_domain::report::{Delta, ReviewState, Stop};
use reviewfleet_metrics::FindingOutcome;
use reviewfleet_state::{Advance, Snapshot};

/// `earlier` is what the review's last run came to, whose findings are counted already.
pub fn count_ending(review: &Snapshot, advance: &Advance, earlier: Option<&Outcome>) {
    let tenant = &review.at.tenant;
    let state = advance.stop.as_ref().map_or(ReviewState::AwaitingApproval, Stop::state);
    reviewfleet_metrics::review_ended(tenant, &state.to_string());

    let count = |outcome: Option<&Outcome>, is: &dyn Fn(&TrackedFinding) -> bool| {
        let findings = outcome.into_iter().flat_map(|outcome| &outcome.findings);
        findings.filter(|tracked| is(tracked)).map(|tracked| tracked.group).collect::<HashSet<_>>().len()
    };
    let added =
        |is: &dyn Fn(&TrackedFinding) -> bool| count(advance.outcome.as_ref(), is).saturating_sub(count(earlier, is));
    let reported = added(&|tracked| tracked.delta == Delta::New && tracked.finding.is_live());
    let fixed = added(&|tracked| tracked.delta == Delta::Resolved && tracked.resolved_ms == review.info.created_ms);
    reviewfleet_metrics::findings(tenant, FindingOutcome::Reported, reported);
    reviewfleet_metrics::findings(tenant, FindingOutcome::Fixed, fixed);
}
