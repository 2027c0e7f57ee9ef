//! Appends a person's word on a finding to the change's log.

use reviewfleet_domain::report::{Report, ReportedFinding};
use reviewfleet_domain::status::Status;
use reviewfleet_domain::triage::{Action, Dismissal, Event};
use reviewfleet_domain::{Error, ErrorKind, Result, text};
use reviewfleet_metrics::FindingOutcome;

use crate::Coordinator;
use crate::access::Caller;

const MAX_REASON_BYTES: usize = 2_000;

impl Coordinator {
    /// Saying the same thing twice changes nothing, so a retry is safe.
    pub(crate) async fn triage(
        &self,
        caller: &Caller,
        review: &str,
        id: &str,
        action: Action,
        reason: &str,
    ) -> Result<Report> {
        if action == Action::Dismiss && reason.trim().is_empty() {
            return Err(Error::input("a dismissal needs a reason, which later reviews of the repository are shown"));
        }
        let reason = checked_reason(reason)?;
        let review = self.find(caller, review).await?;
        loop {
            let (report, seen) = self.report_with_triage(&review).await?;
            let finding = find(&report, id)?;
            if !is_needed(action, finding, &caller.name)? {
                self.state.wake_bot_at(&report.repository, &report.head).await?;
                return Ok(report);
            }
            let (by, at_ms) = (caller.name.clone(), self.state.clock.now_ms());
            let event = Event {
                findings: affected(&report, finding),
                action,
                priority: finding.priority,
                confidence: Some(finding.confidence),
                by: by.clone(),
                reason: reason.clone(),
                at_ms,
            };
            let dismissal = (action == Action::Dismiss).then(|| Dismissal {
                id: finding.id.clone(),
                path: finding.path.clone(),
                title: finding.title.clone(),
                body: text::clip(&finding.body, 600),
                by,
                reason: reason.clone(),
                at_ms,
            });
            let forgotten = if action == Action::Reopen { &event.findings[..] } else { &[] };
            if self.state.append_triage(&review.info.scope, seen, &event, dismissal.as_ref(), forgotten).await? {
                count(&caller.tenant, action);
                self.audit(caller, &action.to_string(), &review.at.id, format!("{id} {reason}")).await?;
                self.state.wake_bot_at(&report.repository, &report.head).await?;
                return self.report(&review).await;
            }
        }
    }
}

fn count(tenant: &str, action: Action) {
    let outcome = match action {
        Action::Confirm => FindingOutcome::Confirmed,
        Action::Dismiss => FindingOutcome::Dismissed,
        Action::Resolve => FindingOutcome::Fixed,
        Action::Reopen => return,
    };
    reviewfleet_metrics::findings(tenant, outcome, 1);
}

pub fn checked_reason(reason: &str) -> Result<String> {
    if reason.len() > MAX_REASON_BYTES {
        return Err(Error::input(format!("a reason may have {MAX_REASON_BYTES} bytes")));
    }
    Ok(reviewfleet_redact::redact_text(reason.trim()))
}

pub fn find<'a>(report: &'a Report, id: &str) -> Result<&'a ReportedFinding> {
    report.findings.iter().find(|finding| finding.id == id).ok_or_else(|| {
        let (id, review) = (text::one_line(id, 64), &report.id);
        Error::new(
            ErrorKind::NotFound,
            format!("there is no finding `{id}`; `reviewfleet show {review} --all` lists them"),
        )
    })
}

fn is_needed(action: Action, finding: &ReportedFinding, by: &str) -> Result<bool> {
    let by_same_person = finding.history.last().is_some_and(|step| step.by == by);
    match (action, finding.status) {
        (Action::Dismiss, Status::Dismissed) | (Action::Resolve, Status::Resolved) => Ok(false),
        (Action::Confirm, Status::Confirmed) => Ok(!by_same_person),
        (Action::Reopen, status) => Ok(!status.is_live()),
        (_, status) if status.is_live() => Ok(true),
        (_, status) => Err(Error::input(format!("the finding is already {status}; reopen it first"))),
    }
}

/// The finding and those of its group that stand as it does: reopening a dismissal leaves a refutation alone.
fn affected(report: &Report, finding: &ReportedFinding) -> Vec<String> {
    let leader = |finding: &ReportedFinding| finding.duplicate_of.clone().unwrap_or_else(|| finding.id.clone());
    let stands_alike = |other: &ReportedFinding| {
        other.status == finding.status || (other.status.is_live() && finding.status.is_live())
    };
    // Grouping can be wrong, so a word on a lesser duplicate does not reach a more serious finding.
    let is_reached = |other: &ReportedFinding| stands_alike(other) && other.priority >= finding.priority;
    let group = leader(finding);
    let others =
        report.findings.iter().filter(|other| other.id != finding.id && leader(other) == group && is_reached(other));
    [finding].into_iter().chain(others).map(|one| one.id.clone()).collect()
}
