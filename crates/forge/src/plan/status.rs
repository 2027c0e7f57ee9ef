//! The status that a report gives its commit.

use reviewfleet_domain::publication::{CommitStatus, StatusState};
use reviewfleet_domain::report::{Report, Verdict};

use crate::Options;

/// `None` for a review that may have seen less than the pull request holds.
pub(super) fn wanted(report: &Report, options: &Options) -> Option<CommitStatus> {
    let (state, word) = match report.verdict {
        Verdict::Ship => (StatusState::Success, "Ship"),
        // Only a build's result is missing, and it may yet come.
        Verdict::Hold if !report.failing => (StatusState::Pending, "Hold"),
        Verdict::Hold => (StatusState::Failure, "Hold"),
        Verdict::Block => (StatusState::Failure, "Block"),
        Verdict::Incomplete => (StatusState::Error, "Incomplete"),
    };
    let by_verdict = CommitStatus::new(state, &format!("{word}: {}", report.reasons.join("; ")));
    let status = match &options.overridden {
        Some(overridden) => overridden.status(),
        None if options.is_advisory => by_verdict.as_advisory(),
        None => by_verdict,
    };
    options.decides_status.then(|| CommitStatus { url: options.page_url.clone(), ..portable(&status) })
}

/// GitHub refuses a description with a character of four bytes, such as an emoji.
pub(crate) fn portable(status: &CommitStatus) -> CommitStatus {
    CommitStatus { description: status.description.replace(|c: char| c.len_utf8() == 4, "\u{fffd}"), ..status.clone() }
}

/// Some forges have one state for a failure and an error, or add a link of their own to a status without one.
pub(crate) fn is_shown(wanted: &CommitStatus, shown: Option<&CommitStatus>) -> bool {
    let state = |status: &CommitStatus| status.state.min(StatusState::Failure);
    shown.is_some_and(|shown| {
        state(shown) == state(wanted)
            && shown.description == wanted.description
            && (wanted.url.is_empty() || shown.url == wanted.url)
    })
}
