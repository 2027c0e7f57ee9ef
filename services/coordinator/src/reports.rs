//! Reports, which are worked out for each request from the outcome and the triage log.

use reviewfleet_domain::cost::Spend;
use reviewfleet_domain::outcome::{Feedback, Outcome};
use reviewfleet_domain::report::{Report, ReviewState, Stop, Usage};
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_review::judge;
use reviewfleet_state::{ReviewInfo, Snapshot, UsageCounts, compute};

use crate::Coordinator;
use crate::access::Caller;

const LOST: &str = "some of what it stored is damaged or has expired; run it again, which reuses all that is intact";

impl Coordinator {
    pub(crate) async fn report(&self, review: &Snapshot) -> Result<Report> {
        self.report_with_triage(review).await.map(|(report, _)| report)
    }

    /// What the review has come to: for good if it has ended, and otherwise so far. `None` if that is lost.
    pub(crate) async fn outcome(&self, review: &Snapshot) -> Result<Option<Outcome>> {
        if !review.progress.ended
            && let Some((plan, partials)) = self.state.results(&review.at, review.progress.jobs).await?
        {
            return Ok(Some(compute(|| judge::merge_partials(plan, partials))));
        }
        self.state.last_outcome(&review.at).await
    }

    /// Also says how many triage events the report takes in.
    pub(crate) async fn report_with_triage(&self, review: &Snapshot) -> Result<(Report, usize)> {
        let (state, scope) = (&self.state, &review.info.scope);
        let (outcome, feedback) =
            futures::try_join!(self.outcome(review), state.feedback(scope, &review.info.origin.head))?;
        let header = header(review.at.id.clone(), review.state(), &review.info, &review.usage, *review.caps);
        let stop = review.stop.clone().filter(|stop| review.progress.ended || !stop.message.is_empty());
        let mut header = Report { stop, ..header };
        // With nothing to show, it would pass for an empty change, and ship.
        if review.progress.ended && is_damaged(review, outcome.as_ref()) && header.stop.is_none() {
            let stop = Stop::from(Error::new(ErrorKind::Storage, LOST));
            header = Report { state: stop.state(), stop: Some(stop), ..header };
        }
        Ok((compute(|| judged(header, &review.info, outcome.unwrap_or_default(), &feedback)), feedback.triage.len()))
    }

    /// The report of the change's latest round, if that is not the review `id`.
    pub(crate) async fn later_round(&self, caller: &Caller, id: &str) -> Result<Option<Report>> {
        let review = self.find(caller, id).await?;
        let Some(latest) = self.state.latest_round(&review.info.scope).await?.filter(|latest| latest.id != id) else {
            return Ok(None);
        };
        match self.snapshot(&caller.tenant, &latest.id).await? {
            Some(latest) => self.report(&latest).await.map(Some),
            None => Ok(None),
        }
    }

    /// A page of reports, and the token of the next page, which names only a review that the caller sees.
    pub(crate) async fn list(&self, caller: &Caller, size: usize, token: &str) -> Result<(Vec<Report>, String)> {
        let mut before = match token
            .split_once('-')
            .and_then(|(time_ms, id)| Some((time_ms.parse().ok()?, id.to_owned())))
        {
            None if !token.is_empty() => return Err(Error::input("`page_token` is not one that an earlier page gave")),
            before => before,
        };
        let (mut reports, mut batch) = (Vec::new(), size);
        loop {
            let listed = self.state.listing(&caller.tenant, before, batch).await?;
            for (time_ms, id) in &listed {
                let review = self.snapshot(&caller.tenant, id).await?;
                if let Some(review) = review.filter(|review| caller.reaches(&review.info.origin.repository)) {
                    reports.push(Report { findings: Vec::new(), files: Vec::new(), ..self.report(&review).await? });
                }
                if reports.len() == size {
                    return Ok((reports, format!("{time_ms}-{id}")));
                }
            }
            if listed.len() < batch {
                return Ok((reports, String::new()));
            }
            // Each listing reads whole days, so a token that sees few reviews must not need many.
            (before, batch) = (listed.last().cloned(), batch * 4);
        }
    }
}

/// Whether a review that has ended lacks results that resuming it would not bring back.
pub fn is_damaged(review: &Snapshot, outcome: Option<&Outcome>) -> bool {
    outcome.is_none_or(|outcome| review.is_finished() && !outcome.has_every_chunk())
}

pub fn judged(header: Report, info: &ReviewInfo, mut outcome: Outcome, feedback: &Feedback) -> Report {
    outcome.degradations.extend(info.degradations.iter().cloned());
    judge::report(header, outcome, &info.policy, feedback)
}

pub fn header(id: String, state: ReviewState, info: &ReviewInfo, usage: &UsageCounts, caps: Spend) -> Report {
    Report {
        id,
        state,
        repository: info.origin.repository.clone(),
        change: info.origin.change.clone(),
        pull_request: Some(info.pull_request.clone()).filter(|url| !url.is_empty()),
        title: info.title.clone(),
        base: info.origin.base.clone(),
        head: info.origin.head.clone(),
        round: info.round,
        created_ms: info.created_ms,
        model: info.model.clone(),
        usage: reported_usage(info, usage, caps),
        ..Report::default()
    }
}

pub fn reported_usage(info: &ReviewInfo, usage: &UsageCounts, caps: Spend) -> Usage {
    let count = |count: i64| count.max(0).unsigned_abs();
    Usage {
        calls: count(usage.calls),
        replayed_calls: count(usage.replayed_calls),
        unmetered_calls: count(usage.unmetered_calls),
        input_tokens: count(usage.input_tokens),
        cached_tokens: count(usage.cached_tokens),
        output_tokens: count(usage.output_tokens),
        charged_tokens: count(usage.spent.tokens),
        cost_usd: info.priced.then(|| usage.spent.cost.dollars()),
        prices_assumed: info.prices_assumed,
        max_cost_usd: info.priced.then(|| caps.cost.dollars()),
        max_tokens: count(caps.tokens),
    }
}
