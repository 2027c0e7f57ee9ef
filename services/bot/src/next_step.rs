//! What a visit does about the review of an open pull request, as a pure function of what it has read.

use std::time::Duration;

use reviewfleet_domain::policy::PullRequests;
use reviewfleet_domain::publication::{CommitStatus, StatusState};
use reviewfleet_domain::report::{Report, ReviewState, StopCause};
use reviewfleet_forge::Details;
use reviewfleet_state::{FollowedPull, Submitted};

/// A review that fails for a passing reason is resumed this often, and this long after it was last submitted.
const MAX_RETRIES: u32 = 3;
const RETRY_AFTER_MS: i64 = 60_000;
/// The end of a review wakes the bot. This is for when that is missed, or the pull request closes unnoticed.
pub const RECHECK: Duration = Duration::from_secs(60);

pub struct Situation<'a> {
    pub details: &'a Details,
    pub policy: &'a PullRequests,
    pub followed: &'a FollowedPull,
    /// That of `followed.review`, without its lists. `None` if there is none, or it has expired.
    pub review: Option<&'a Report>,
    pub author_may_write: bool,
    pub quiet_ms: i64,
    pub now_ms: i64,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Nothing,
    /// The head gets no review until something changes.
    Hold(CommitStatus),
    Wait(CommitStatus, Duration),
    Submit,
    /// Submits the same review again.
    Resume,
    Publish,
}

pub fn pending(description: &str) -> CommitStatus {
    CommitStatus::new(StatusState::Pending, description)
}

pub fn reviewing() -> CommitStatus {
    pending("Reviewing")
}

impl Situation<'_> {
    pub fn next_step(&self) -> Step {
        let Self { details, policy, followed, .. } = self;
        if followed.asked.is_some() {
            return Step::Submit;
        }
        if let Some(refused) = followed.not_started.as_ref().filter(|it| it.base_commit == details.base_commit) {
            return Step::Hold(refused.status.clone());
        }
        let is_current = |it: &&Submitted| {
            (&it.head, &it.base_branch, it.is_advisory) == (&details.head_commit, &details.base_branch, policy.advisory)
        };
        if let Some(submitted) = followed.review.as_ref().filter(is_current) {
            let expired = || pending("The review has expired. Comment /reviewfleet review");
            let last_shown = || Step::Hold(submitted.status.clone().unwrap_or_else(expired));
            return self.review.map_or_else(last_shown, |review| self.for_review(review, submitted));
        }
        // A status belongs to the commit, so one from here could pass for that of a pull request into another branch.
        if followed.backlog.is_some() || policy.skips_branch(&details.base_branch) {
            return Step::Nothing;
        }
        let passes =
            |why: &str| CommitStatus::new(StatusState::Success, &format!("Not reviewed: policy leaves out {why}"));
        let quiet_for_ms = followed.pushed_ms + self.quiet_ms - self.now_ms;
        if policy.skips_author(&details.author.name) {
            Step::Hold(passes("its author"))
        } else if details.labels.iter().any(|label| policy.skips_label(label)) {
            Step::Hold(passes("one of its labels"))
        } else if details.is_draft && policy.skip_drafts {
            Step::Hold(pending("Waiting until it is no longer a draft"))
        } else if followed.is_paused {
            Step::Hold(pending("Paused until someone comments /reviewfleet review"))
        } else if !self.author_may_write {
            Step::Hold(pending("Waiting for a maintainer to comment /reviewfleet review"))
        } else if quiet_for_ms > 0 {
            Step::Wait(
                pending("Waiting a moment for further pushes"),
                Duration::from_millis(quiet_for_ms.unsigned_abs()),
            )
        } else {
            Step::Submit
        }
    }

    fn for_review(&self, review: &Report, submitted: &Submitted) -> Step {
        let may_pass = review.stop.as_ref().is_some_and(|stop| match stop.cause {
            StopCause::Interrupted | StopCause::Superseded => true,
            StopCause::Error => stop.error.as_ref().is_some_and(|error| error.retryable),
            StopCause::Cancelled | StopCause::CostCap | StopCause::TokenCap => false,
        });
        let wait_ms = submitted.submitted_ms + RETRY_AFTER_MS - self.now_ms;
        match review.state {
            state if state.is_running() => Step::Wait(reviewing(), RECHECK),
            ReviewState::Superseded if submitted.retries >= MAX_RETRIES => {
                Step::Hold(CommitStatus::new(StatusState::Error, "Other reviews keep replacing this one"))
            }
            _ if !may_pass || submitted.retries >= MAX_RETRIES => Step::Publish,
            ReviewState::Failed if wait_ms > 0 => Step::Wait(
                pending("The review failed, and will be tried again"),
                Duration::from_millis(wait_ms.unsigned_abs()),
            ),
            _ => Step::Resume,
        }
    }
}

#[cfg(test)]
mod tests {
    use reviewfleet_domain::report::Stop;
    use reviewfleet_domain::{Error, ErrorKind};
    use reviewfleet_state::{Asked, InBacklog, NotStarted};

    use super::*;

    #[derive(Default)]
    struct Case {
        details: Details,
        policy: PullRequests,
        followed: FollowedPull,
        review: Option<Report>,
        is_outsider: bool,
    }

    impl Case {
        fn reviewed(&mut self, state: ReviewState, stop: Option<Stop>) -> &mut Submitted {
            self.review = Some(Report { state, stop, ..Report::default() });
            self.followed.review.insert(Submitted::default())
        }

        fn failed(&mut self, kind: ErrorKind) -> &mut Submitted {
            self.reviewed(ReviewState::Failed, Some(Error::new(kind, "").into()))
        }

        fn step(&self) -> String {
            let (Self { details, policy, followed, .. }, review) = (self, self.review.as_ref());
            let author_may_write = !self.is_outsider;
            match (Situation { details, policy, followed, review, author_may_write, quiet_ms: 10_000, now_ms: 100_000 })
                .next_step()
            {
                Step::Hold(status) => format!("{} {}", status.state, status.description),
                Step::Wait(status, wait) => format!("{} for {wait:?}", status.state),
                step => format!("{step:?}"),
            }
        }
    }

    #[test]
    fn each_situation_has_its_step() {
        use ReviewState::*;
        type Change = fn(&mut Case);
        let cases: [(Change, &str); 26] = [
            (|_| {}, "Submit"),
            (|case| case.followed.pushed_ms = 96_000, "pending for 6s"),
            (|case| case.details.is_draft = true, "pending Waiting until it is no longer a draft"),
            (|case| (case.details.is_draft, case.policy.skip_drafts) = (true, false), "Submit"),
            (|case| case.followed.is_paused = true, "pending Paused"),
            (|case| case.is_outsider = true, "pending Waiting for a maintainer"),
            (|case| (case.is_outsider, case.followed.asked) = (true, Some(Asked::default())), "Submit"),
            (|case| case.followed.backlog = Some(InBacklog { was_draft: false }), "Nothing"),
            (|case| (case.details.author.name, case.policy.skip_authors) = ("a".into(), vec!["@A".into()]), "success"),
            (|case| (case.details.labels, case.policy.skip_labels) = (vec!["a".into()], vec!["A".into()]), "success"),
            (
                |case| (case.details.base_branch, case.policy.skip_branches) = ("a/1".into(), vec!["a/*".into()]),
                "Nothing",
            ),
            (|case| _ = case.reviewed(InProgress, None), "pending for 60s"),
            (|case| _ = case.reviewed(AwaitingApproval, None), "Publish"),
            (|case| case.reviewed(Completed, None).head = "earlier".into(), "Submit"),
            (|case| case.reviewed(Completed, None).base_branch = "parent".into(), "Submit"),
            (|case| case.reviewed(Completed, None).is_advisory = true, "Submit"),
            (|case| case.followed.not_started = Some(NotStarted::default()), "pending"),
            (|case| case.followed.not_started.insert(NotStarted::default()).base_commit = "earlier".into(), "Submit"),
            (|case| case.followed.review = Some(Submitted::default()), "pending The review has expired"),
            (|case| case.followed.review.insert(Submitted::default()).status = Some(reviewing()), "pending Reviewing"),
            (|case| _ = case.reviewed(Stopped, Some(Stop::new(StopCause::CostCap, ""))), "Publish"),
            (|case| _ = case.reviewed(Stopped, Some(Stop::new(StopCause::Interrupted, ""))), "Resume"),
            (|case| _ = case.failed(ErrorKind::Auth), "Publish"),
            (|case| _ = case.failed(ErrorKind::Unavailable), "Resume"),
            (|case| case.failed(ErrorKind::Unavailable).submitted_ms = 90_000, "pending for 50s"),
            (|case| case.failed(ErrorKind::Unavailable).retries = MAX_RETRIES, "Publish"),
        ];
        for (index, (change, expected)) in cases.into_iter().enumerate() {
            let mut case = Case::default();
            change(&mut case);
            assert!(case.step().starts_with(expected), "{index}: {}", case.step());
        }
    }
}
