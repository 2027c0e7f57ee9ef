//! One set-up's review of one case, through the ordinary client and service.
//!
//! Each pair of a case and a set-up is a change of its own, whose first submission is `full`. So it shares no answer,
//! round or coverage with any other review, and its bill is what the set-up costs. Later submissions find it again.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use reviewfleet_api::{Submission, submission_parts, v1};
use reviewfleet_client::{Client, say};
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::report::{FileStatus, Report, StopCause};
use reviewfleet_domain::{Error, ErrorKind, Result, digest_of};
use reviewfleet_gather::Checkout;

use crate::commits::CaseCommits;
use crate::matching::match_findings;
use crate::runner::{INTERRUPTED, run_blocking};
use crate::timing::Timing;
use crate::{Case, Run, Runner, Setup, Status, no_model};

const AT_CAP: &str = "the next call could pass this run's `--max-cost` or `--max-tokens`, or a fleet's daily cap";
/// How long an interrupted run waits for an embedded merger, and for a fleet's calls in flight.
const LAST_MERGE: Duration = Duration::from_secs(3);
const LAST_CALLS: Duration = Duration::from_secs(120);

/// A review that is ready to be submitted.
struct Prepared {
    client: Client,
    submission: Submission,
    timing_file: PathBuf,
    /// The plan of what earlier runs have left to do.
    plan: Report,
    /// The review as an earlier run on this machine left it, and its time.
    earlier: Option<(Report, Option<f64>)>,
}

impl Runner {
    /// Finished reviews return so fast that a run can reach a fleet's limit on submissions. It then waits a minute.
    pub async fn review(&mut self, case: &Case, found: &CaseCommits, setup: &Arc<dyn Setup>) -> Result<Run> {
        match self.try_once(case, found, setup).await {
            Err(error) if error.kind == ErrorKind::Limit && error.retryable => {
                say(&format!("Trying again in a minute: {error}"));
                self.stop.run_until_cancelled(tokio::time::sleep(Duration::from_secs(60))).await;
                self.try_once(case, found, setup).await
            }
            run => run,
        }
    }

    async fn try_once(&mut self, case: &Case, found: &CaseCommits, setup: &Arc<dyn Setup>) -> Result<Run> {
        let Some(prepared) = self.stop.run_until_cancelled(self.prepare(found, setup)).await else {
            return Ok(Run::without_review(Status::NotRun, INTERRUPTED));
        };
        let prepared = prepared?;
        let complete = prepared.earlier.clone().filter(|(report, _)| report.complete);
        let is_done = prepared.plan.estimate.calls == 0 || complete.is_some();
        if self.dry_run {
            return Ok(planned(&prepared.plan, is_done));
        }
        if self.budget.is_spent && !is_done {
            return Ok(Run::without_review(Status::NotRun, AT_CAP));
        }
        let (report, seconds) = match complete {
            // Submitting it again would pay to retry a degraded pass.
            Some(earlier) => earlier,
            None => self.perform(prepared).await?,
        };
        if let Some(error) = report.stop.as_ref().and_then(|stop| stop.error.clone()) {
            return Err(error);
        }
        Ok(self.scored_run(case, &report, seconds))
    }

    async fn prepare(&self, found: &CaseCommits, setup: &Arc<dyn Setup>) -> Result<Prepared> {
        // The change names no repository, which keeps it apart from every repository's dismissals, triage and results.
        let (checkout, change) = Checkout::of_comparison(found.repository.clone(), found.comparison.clone());
        let (setup, use_cache) = (Arc::clone(setup), found.staged.is_none());
        // The set-up is checked already, so an error here is a fault of the case.
        let gathered = run_blocking(move || setup.gather(checkout, change, use_cache)).await;
        let (mut submission, connect) = gathered.map_err(Error::input)?;
        let mut connection = connect()?;

        submission.change.origin.change = "eval".into();
        let afresh = connection.client.plan(&parts(&submission, self.budget.asked, true)).await?;
        afresh.model.as_ref().ok_or_else(no_model)?;
        // The name differs whenever the review could. The plan reflects a fleet's model and prompts, which a client
        // cannot see.
        let Report { base, head, model, level, depth, estimate, .. } = afresh;
        let planned = (base, head, model, level, depth, estimate.planned_input_tokens);
        let digest = digest_of(&(planned, &submission.policy, &connection.own_models, self.trial));
        submission.change.origin.change = format!("eval/{digest:.16}");
        let plan = connection.client.plan(&parts(&submission, self.budget.asked, false)).await?;
        let timing_file = Timing::path(&connection, &submission.change.origin.change)?;
        let mut client = connection.client;
        let earlier = match Timing::read(&timing_file) {
            Some(timing) => match client.report(&timing.review).await {
                Err(error) if error.kind == ErrorKind::NotFound => None,
                report => Some((report?, timing.seconds)),
            },
            None => None,
        };
        Ok(Prepared { client, submission, timing_file, plan, earlier })
    }

    async fn perform(&mut self, prepared: Prepared) -> Result<(Report, Option<f64>)> {
        // `full` would begin a finished review anew. One that was begun as `full` stays so when it is resumed.
        let is_known = has_reused_files(&prepared.plan);
        let Prepared { mut client, submission, timing_file, plan, earlier } = prepared;
        let used = earlier.as_ref().map(|(report, _)| report.usage.clone()).unwrap_or_default();
        // If the earlier review's work has expired, a new one begins at zero, so its cap must not be raised.
        let may_resume = earlier.as_ref().is_some_and(|(report, _)| is_recent(report));
        let credit = if may_resume { used.clone() } else { Default::default() };
        let caps = self.budget.caps(&credit, submission.caps, plan.estimate.cost_usd.is_some());
        if let Some(embedded) = &mut client.embedded {
            embedded.start_worker()?;
        }

        let started = Instant::now();
        let followed = async {
            let accepted = client.submit(&parts(&submission, caps, !is_known)).await?;
            if !accepted.finished {
                Timing { review: accepted.review_id.clone(), seconds: None }.write(&timing_file)?;
                self.follow(&mut client, &accepted.review_id).await.inspect_err(|_| self.budget.mark_unknown())?;
            }
            let elapsed = started.elapsed().as_secs_f64();
            let report = client.report(&accepted.review_id).await.inspect_err(|_| self.budget.mark_unknown())?;
            Ok::<_, Error>((accepted, elapsed, report))
        };
        let followed = followed.await;
        if let Some(embedded) = &mut client.embedded {
            embedded.drain().await;
        }
        let (accepted, elapsed, report) = followed?;

        let earlier = earlier.filter(|(earlier, _)| earlier.id == report.id);
        let is_new = !is_known && report.usage.replayed_calls == 0;
        let seconds_before = earlier.as_ref().map_or(is_new.then_some(0.0), |(_, seconds)| *seconds);
        if accepted.finished {
            return Ok((report, earlier.and(seconds_before)));
        }
        self.budget.charge(&earlier.map(|_| used).unwrap_or_default(), &report);
        let was_watched = !accepted.attached && !report.state.is_running();
        let seconds = seconds_before.filter(|_| was_watched).map(|before| before + elapsed);
        Timing { review: report.id.clone(), seconds }.write(&timing_file)?;
        Ok((report, seconds))
    }

    /// A signal stops a fleet's review too, since nobody else waits for it.
    async fn follow(&self, client: &mut Client, id: &str) -> Result<()> {
        if let Some(watched) = self.stop.run_until_cancelled(client.watch(id, |_| {})).await {
            return watched;
        }
        client.cancel(id, true).await?;
        say("Finishing the calls in flight, so that they are not paid for twice. A second Ctrl-C does not wait.");
        let mut wait = LAST_CALLS;
        if let Some(embedded) = &mut client.embedded {
            embedded.drain().await;
            wait = LAST_MERGE;
        }
        let _ = tokio::time::timeout(wait, client.watch(id, |_| {})).await;
        Ok(())
    }

    fn scored_run(&self, case: &Case, report: &Report, seconds: Option<f64>) -> Run {
        let usage = &report.usage;
        let mut notes: Vec<String> = match &report.stop {
            _ if report.complete => report.degradations.iter().map(|worse| worse.message.clone()).collect(),
            Some(_) if self.budget.is_spent => vec![AT_CAP.into()],
            Some(stop) if stop.cause == StopCause::Interrupted => vec![INTERRUPTED.into()],
            Some(stop) => vec![stop.message.clone()],
            None => {
                let unread = report.files.iter().filter(|file| file.status == FileStatus::Unreviewed).take(3);
                unread
                    .map(|file| format!("{}: {}", file.path, file.reason.as_deref().unwrap_or("unreviewed")))
                    .collect()
            }
        };
        let is_read =
            |path: &str| report.files.iter().any(|file| file.path == path && file.status != FileStatus::Skipped);
        let unread = case.labels.iter().filter(|label| !label.places.iter().any(|place| is_read(&place.path)));
        let unread = unread.filter_map(|label| label.places.first());
        notes.extend(unread.map(|place| format!("the label at {place} is in a file that is skipped or unchanged")));
        // Only a review that takes over from an expired one has answers that are not on its own bill.
        let is_cost_known = !has_reused_files(report);
        if !is_cost_known {
            notes.push("its cost is unknown, since it took over from an expired review; try another `--trial`".into());
        }
        Run {
            status: if report.complete { Status::Complete } else { Status::Incomplete },
            notes,
            review: Some(report.id.clone()),
            model: report.model.clone(),
            calls: usage.calls,
            unmetered_calls: usage.unmetered_calls,
            tokens: is_cost_known.then_some(usage.charged_tokens),
            cost_usd: usage.cost_usd.filter(|_| is_cost_known),
            seconds,
            matches: if report.complete { match_findings(&case.labels, &report.findings) } else { Default::default() },
        }
    }
}

fn parts(submission: &Submission, caps: AskedCaps, full: bool) -> Vec<v1::Submission> {
    submission_parts(Submission { caps, full, range: None, ..submission.clone() }.into())
}

fn has_reused_files(report: &Report) -> bool {
    report.files.iter().any(|file| file.status == FileStatus::Reused)
}

/// Whether it is well within the 7 days for which unfinished work is kept.
fn is_recent(report: &Report) -> bool {
    let created = UNIX_EPOCH + Duration::from_millis(report.created_ms.unsigned_abs());
    created.elapsed().unwrap_or_default() < Duration::from_secs(6 * 24 * 60 * 60)
}

fn planned(plan: &Report, is_done: bool) -> Run {
    let (model, estimate) = (plan.model.clone(), &plan.estimate);
    if is_done {
        return Run { status: Status::Complete, model, ..Run::default() };
    }
    let tokens = Some(estimate.input_tokens + estimate.output_tokens);
    Run { status: Status::Planned, model, calls: estimate.calls, tokens, cost_usd: estimate.cost_usd, ..Run::default() }
}
