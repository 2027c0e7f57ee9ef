//! One set-up's review of one case, through the ordinary client and service.
//!
//! Each pair of a case and a set-up is a change of its own, whose first submission is `full`. So it shares no answer,
//! round or coverage with any other review, and its bill is what the set-up costs. Later submissions find it again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reviewfleet_api::{Submission, submission_parts, v1};
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::report::{FileStatus, Report, StopCause};
use reviewfleet_domain::{Error, ErrorKind, Result, digest_of};
use reviewfleet_eval::{Case, Run, Status, mark};
use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::changes::Found;
use super::receipt::Receipt;
use super::setup::{Setup, no_model};
use super::{INTERRUPTED, off_thread};
use crate::client::Client;
use crate::output;
use crate::settings::{ModelSettings, Settings};

const AT_CAP: &str = "the next call could pass this run's `--max-cost` or `--max-tokens`, or a fleet's daily cap";
/// How long an interrupted run waits for an embedded merger, and for a fleet's calls in flight.
const LAST_MERGE: Duration = Duration::from_secs(3);
const LAST_CALLS: Duration = Duration::from_secs(120);

pub struct Reviewer {
    pub budget: Budget,
    pub leave: CancellationToken,
    pub dry_run: bool,
    pub trial: u32,
}

/// A review that is ready to be submitted.
struct Prepared {
    client: Client,
    settings: Settings,
    change: Gathered,
    /// Of what earlier runs have left to do.
    plan: Report,
    /// The review as an earlier run on this machine left it, and its time.
    earlier: Option<(Report, Option<f64>)>,
}

impl Reviewer {
    /// Reviews that are done already go by fast enough to meet a fleet's limit on submissions, so that is waited out.
    pub async fn review(&mut self, case: &Case, found: &Arc<Found>, setup: &Setup) -> Result<Run> {
        match self.try_once(case, found, setup).await {
            Err(error) if error.kind == ErrorKind::Limit && error.retryable => {
                output::say(&format!("Trying again in a minute: {error}"));
                self.leave.run_until_cancelled(tokio::time::sleep(Duration::from_secs(60))).await;
                self.try_once(case, found, setup).await
            }
            run => run,
        }
    }

    async fn try_once(&mut self, case: &Case, found: &Arc<Found>, setup: &Setup) -> Result<Run> {
        let Some(prepared) = self.leave.run_until_cancelled(self.prepare(found, setup)).await else {
            return Ok(Run::without_review(Status::NotRun, INTERRUPTED));
        };
        let prepared = prepared?;
        let is_done = prepared.plan.estimate.calls == 0 || prepared.was_complete();
        if self.dry_run {
            return Ok(planned(&prepared.plan, is_done));
        }
        if self.budget.is_spent && !is_done {
            return Ok(Run::without_review(Status::NotRun, AT_CAP));
        }
        let (report, seconds) = match prepared.earlier.clone().filter(|(report, _)| report.complete) {
            // Submitting it again would pay to retry a degraded pass.
            Some(earlier) => earlier,
            None => self.perform(prepared).await?,
        };
        if let Some(error) = report.stop.as_ref().and_then(|stop| stop.error.clone()) {
            return Err(error);
        }
        Ok(self.marked(case, &report, seconds))
    }

    async fn prepare(&self, found: &Arc<Found>, setup: &Setup) -> Result<Prepared> {
        let (found, sources) = (Arc::clone(found), setup.sources.clone());
        // The set-up is checked already, so whatever goes wrong here is the case's.
        let (mut change, settings, tree) = off_thread(move || found.gather(sources)).await.map_err(Error::input)?;
        let options = || Ok((settings.coordinator_options()?, settings.sources(Some(tree))?));
        let mut client = Client::connect(&settings, options)?;

        change.origin.change = "eval".into();
        let afresh = client.plan(&parts(&change, &settings, self.budget.asked, true)).await?;
        afresh.model.as_ref().ok_or_else(no_model)?;
        change.origin.change = self.change_name(&afresh, &settings)?;
        let plan = client.plan(&parts(&change, &settings, self.budget.asked, false)).await?;
        let earlier = match Receipt::read(&Receipt::path(&settings, &change.origin.change)?) {
            Some(receipt) => match client.report(&receipt.review).await {
                Err(error) if error.kind == ErrorKind::NotFound => None,
                report => Some((report?, receipt.seconds)),
            },
            None => None,
        };
        Ok(Prepared { client, settings, change, plan, earlier })
    }

    /// Differs whenever the review could. The plan speaks for what a client cannot see: a fleet's model and prompts.
    fn change_name(&self, plan: &Report, settings: &Settings) -> Result<String> {
        let own_models = match settings.server {
            Some(_) => None,
            None => {
                let models = [&settings.model].into_iter().chain(settings.models.values());
                let places: Vec<_> = models.map(ModelSettings::behaviour).collect();
                Some((settings.coordinator_options()?.models, places, settings.concurrency))
            }
        };
        let planned = (&plan.base, &plan.head, &plan.model, plan.level, plan.depth, &plan.estimate);
        Ok(format!("eval/{:.16}", digest_of(&(planned, settings.policy_keys.to_string(), own_models, self.trial))))
    }

    async fn perform(&mut self, prepared: Prepared) -> Result<(Report, Option<f64>)> {
        // `full` would begin a finished review anew. One that was begun as `full` stays so when it is resumed.
        let is_known = has_reused_files(&prepared.plan);
        let Prepared { mut client, settings, change, plan, earlier } = prepared;
        let receipt = Receipt::path(&settings, &change.origin.change)?;
        let used = earlier.as_ref().map(|(report, _)| report.usage.clone()).unwrap_or_default();
        // If the earlier review's work has expired, a new one begins from zero, and must not get its room.
        let may_resume = earlier.as_ref().is_some_and(|(report, _)| is_recent(report));
        let credit = if may_resume { used.clone() } else { Default::default() };
        let caps = self.budget.caps(&credit, settings.caps(), plan.estimate.cost_usd.is_some());
        if let Some(embedded) = &mut client.embedded {
            embedded.start_worker(&settings)?;
        }

        let started = Instant::now();
        let followed = async {
            let accepted = client.submit(&parts(&change, &settings, caps, !is_known)).await?;
            if !accepted.finished {
                Receipt { review: accepted.review_id.clone(), seconds: None }.write(&receipt)?;
                self.follow(&mut client, &accepted.review_id).await.inspect_err(|_| self.budget.give_up())?;
            }
            let elapsed = started.elapsed().as_secs_f64();
            let report = client.report(&accepted.review_id).await.inspect_err(|_| self.budget.give_up())?;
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
        Receipt { review: report.id.clone(), seconds }.write(&receipt)?;
        Ok((report, seconds))
    }

    /// A signal stops a fleet's review too, since nobody else waits for it.
    async fn follow(&self, client: &mut Client, id: &str) -> Result<()> {
        if let Some(watched) = self.leave.run_until_cancelled(client.watch(id, |_| {})).await {
            return watched;
        }
        client.cancel(id, true).await?;
        output::say(
            "Finishing the calls in flight, so that they are not paid for twice. A second Ctrl-C does not wait.",
        );
        let mut patience = LAST_CALLS;
        if let Some(embedded) = &mut client.embedded {
            embedded.drain().await;
            patience = LAST_MERGE;
        }
        let _ = tokio::time::timeout(patience, client.watch(id, |_| {})).await;
        Ok(())
    }

    fn marked(&self, case: &Case, report: &Report, seconds: Option<f64>) -> Run {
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
        let is_own_bill = !has_reused_files(report);
        if !is_own_bill {
            notes.push("its cost is unknown, since it took over from an expired review; try another `--trial`".into());
        }
        Run {
            status: if report.complete { Status::Complete } else { Status::Incomplete },
            notes,
            review: Some(report.id.clone()),
            model: report.model.clone(),
            calls: usage.calls,
            unmetered_calls: usage.unmetered_calls,
            tokens: is_own_bill.then_some(usage.charged_tokens),
            cost_usd: usage.cost_usd.filter(|_| is_own_bill),
            seconds,
            marks: if report.complete { mark(&case.labels, &report.findings) } else { Default::default() },
        }
    }
}

impl Prepared {
    fn was_complete(&self) -> bool {
        self.earlier.as_ref().is_some_and(|(report, _)| report.complete)
    }
}

fn parts(change: &Gathered, settings: &Settings, caps: AskedCaps, full: bool) -> Vec<v1::Submission> {
    let (policy, keep_folder_levels) = (settings.policy_keys.to_string(), !settings.is_level_chosen);
    submission_parts(
        Submission { change: change.clone(), policy, keep_folder_levels, caps, full, ..Submission::default() }.into(),
    )
}

fn has_reused_files(report: &Report) -> bool {
    report.files.iter().any(|file| file.status == FileStatus::Reused)
}

/// Well within the 7 days for which unfinished work is kept.
fn is_recent(report: &Report) -> bool {
    reviewfleet_state::Clock::system().now_ms() - report.created_ms < 6 * 24 * 60 * 60 * 1000
}

fn planned(plan: &Report, is_done: bool) -> Run {
    let (model, estimate) = (plan.model.clone(), &plan.estimate);
    if is_done {
        return Run { status: Status::Complete, model, ..Run::default() };
    }
    let tokens = Some(estimate.input_tokens + estimate.output_tokens);
    Run { status: Status::Planned, model, calls: estimate.calls, tokens, cost_usd: estimate.cost_usd, ..Run::default() }
}
