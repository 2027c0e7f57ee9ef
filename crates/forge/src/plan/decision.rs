//! Decides whether an approval or a request for changes of ours should stand.

use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::{FileStatus, Report, Verdict};

use super::PullState;
use crate::{Kind, Options};

const CLOSED: &str = "the pull request is not open";

pub(super) struct Decided {
    /// What stands afterwards.
    pub event: Event,
    /// The event has still to be posted.
    pub is_new: bool,
    /// A person has taken the event away, so it does not stand after all.
    pub was_dismissed: bool,
    pub withdraws_request: bool,
    pub withdraws_approval: bool,
    pub notes: Vec<String>,
}

impl Decided {
    pub fn new(report: &Report, options: &Options, state: &PullState) -> Self {
        let PullState { own_posts, details, kind, .. } = state;
        let (wanted, reason) = wanted(report, options, state);
        let mut notes: Vec<String> =
            reason.iter().map(|reason| format!("the review only comments, because {reason}")).collect();

        let approval_is_outdated = report.verdict != Verdict::Ship
            && !own_posts.approvals.is_empty()
            && !own_posts.has_round_after(report.created_ms);
        // What blocked may be in the part that this round has not read.
        let is_cleared = lets_everything_pass(options)
            || (report.verdict != Verdict::Block && report.complete && options.filter.is_empty());
        let requests = own_posts.requests_until(report.created_ms);
        let withdraws_request =
            is_cleared && requests.iter().any(|(decision, _)| !(decision.replaces_approval && approval_is_outdated));
        // An approval that a request overrides might count again once that request is gone.
        let must_withdraw_approval = approval_is_outdated && (withdraws_request || own_posts.approval_counts(*kind));
        // Forges refuse to change a review on a closed pull request.
        if must_withdraw_approval && !details.is_open {
            notes.push(format!("the earlier approval stays, because {CLOSED}"));
        }
        let withdraws_approval = must_withdraw_approval && details.is_open;

        let standing = if own_posts.approval_counts(*kind) && !withdraws_approval {
            Event::Approve
        } else if !withdraws_request && requests.iter().any(|(decision, _)| !decision.replaces_approval) {
            Event::RequestChanges
        } else {
            Event::Comment
        };
        // If this round's decision stood when the summary was written and does not now, a person has dismissed it.
        let summary = own_posts.summary(&options.filter);
        let has_stood =
            summary.first().is_some_and(|(marker, part, _)| marker.round == report.id && part.event == wanted);
        // A forge can let an approval lapse with a push, so each round gives its own. GitLab's has no marker, and is
        // gone once it has lapsed.
        let counts = wanted != Event::Approve || *kind == Kind::Gitlab || own_posts.has_decided(&report.id, wanted);
        let (was_posted, stands) = (has_stood && counts, standing == wanted && counts);
        let was_dismissed = wanted != Event::Comment && was_posted && standing != wanted;
        if was_dismissed {
            notes.push(format!("someone has dismissed this round's `{wanted}`, so it is not posted again"));
        }
        Self {
            event: if wanted == Event::Comment { standing } else { wanted },
            is_new: wanted != Event::Comment && !was_posted && !stands,
            was_dismissed,
            withdraws_request,
            withdraws_approval,
            notes,
        }
    }
}

fn lets_everything_pass(options: &Options) -> bool {
    options.is_advisory || options.overridden.is_some()
}

/// If the event is weaker than the verdict and the options ask for, the reason comes with it.
fn wanted(report: &Report, options: &Options, state: &PullState) -> (Event, Option<&'static str>) {
    let wanted = match report.verdict {
        Verdict::Block if !options.has_bot && !lets_everything_pass(options) => Event::RequestChanges,
        Verdict::Ship if options.approve_on_ship => Event::Approve,
        Verdict::Ship | Verdict::Hold | Verdict::Incomplete | Verdict::Block => return (Event::Comment, None),
    };
    let PullState { details, identity, kind, own_posts, .. } = state;
    let approves = wanted == Event::Approve;
    // Anyone may open a thread on GitLab.
    let is_own_pull_request = details.author.name.eq_ignore_ascii_case(identity) && (approves || *kind != Kind::Gitlab);
    let was_read = report.files.iter().any(|file| matches!(file.status, FileStatus::Reviewed | FileStatus::Reused));
    let reasons_to_only_comment = [
        (!details.is_open, CLOSED),
        // Reviews of different paths run side by side, and each may block.
        (own_posts.has_round_after(report.created_ms) && options.filter.is_empty(), "a later round has been published"),
        (is_own_pull_request, "the pull request is by the account that publishes"),
        (approves && !options.may_approve, "the change was uploaded, or its review was narrowed by the caller"),
        (approves && details.head_commit != report.head, "the reviewed commit is not the head"),
        (approves && !(report.model.is_some() && was_read), "no model read any of the change"),
        (approves && report.files.iter().any(|file| file.set_aside.is_some()), "some files were set aside unread"),
    ];
    match reasons_to_only_comment.into_iter().find(|(applies, _)| *applies) {
        Some((_, reason)) => (Event::Comment, Some(reason)),
        None => (wanted, None),
    }
}
