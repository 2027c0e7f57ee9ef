//! One delivery: lease the job, run its passes, store the partial, and only then acknowledge.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use reviewfleet_backend::retry::Pauses;
use reviewfleet_backend::{Delivery, Settlement, Topic};
use reviewfleet_domain::job::{Briefing, Job};
use reviewfleet_domain::partial::Partial;
use reviewfleet_domain::report::{Degradation, Stop};
use reviewfleet_domain::{Error, ErrorKind, Result, text};
use reviewfleet_metrics as metrics;
use reviewfleet_review::{passes, prompt};
use reviewfleet_state::{ReviewInfo, ReviewRef, Wake, mark_failed, messaging_system, persist};
use tokio::time::Instant;
use tracing::{Instrument, Span};

use crate::Worker;
use crate::call::OnFailure;
use crate::job_calls::JobCalls;

/// The broker redelivers at once, and perhaps to this worker.
const PAUSE_BEFORE_REQUEUE: Duration = Duration::from_millis(500);

const UPLOAD_ONLY: &str = "Reviewers could look up only what was uploaded, not the repository. Review with `--full` \
    and wait in a checkout, or have the coordinator mirror the repository.";

pub async fn handle(worker: Arc<Worker>, delivery: Delivery) {
    let Ok(wake @ Wake { job: Some(job), .. }) = Wake::read(&delivery.message) else {
        tracing::warn!("a message that names no job goes to the dead-letter queue");
        return delivery.receipt.settle(Settlement::DeadLetter).await;
    };
    let (span, started) = (wake.process_span(Topic::Jobs, &delivery.message), Instant::now());
    let work = async {
        let worked = work(&worker, &wake.review, job).await;
        let failure = worked.as_ref().err().map(|error| error.kind.to_string());
        failure.iter().for_each(|kind| mark_failed(&Span::current(), kind));
        metrics::message_processed(messaging_system(), Topic::Jobs.name(), started.elapsed(), failure.as_deref());
        let settlement = worked.unwrap_or_else(|error| {
            // The job is still queued in the store, so the merger publishes it again.
            tracing::warn!("cannot start a job: {error}");
            Settlement::Done
        });
        delivery.receipt.settle(settlement).await;
    };
    work.instrument(span).await;
}

async fn work(worker: &Arc<Worker>, at: &ReviewRef, number: u32) -> Result<Settlement> {
    let state = &worker.state;
    // The job is read under the lease: before it, a late delivery could see the job of an earlier run.
    let lease = worker.lease();
    let Some(ticket) = persist("lease a job", || state.lease(at, number, &lease)).await else {
        return Ok(Settlement::Done);
    };
    let ticket = &ticket;
    let hand_back = |has_answers| persist("hand a job back", move || state.hand_back(at, number, ticket, has_answers));
    let (info, briefing, job) = match load(worker, at, number).await {
        Ok(Some(loaded)) => loaded,
        Ok(None) => {
            persist("give a lost job up", || state.give_up_lost_job(at, number, ticket)).await;
            state.wake_merger(at).await;
            return Ok(Settlement::Done);
        }
        Err(error) => {
            hand_back(false).await;
            return Err(error);
        }
    };

    let needed: Vec<String> = briefing.models_for(&job).map(|model| model.identity()).collect();
    if briefing.prompt_version > prompt::VERSION
        || needed.iter().any(|model| !worker.options.models.contains_key(model))
    {
        let model = needed.join("`, `");
        hand_back(false).await;
        tracing::warn!("this worker lacks `{model}` or prompt version {}, and leaves the job", briefing.prompt_version);
        let workers = state.workers().await?;
        if !workers.values().any(|other| needed.iter().all(|model| other.offers(model, briefing.prompt_version))) {
            return Ok(Settlement::Done);
        }
        worker.drain.run_until_cancelled(tokio::time::sleep(PAUSE_BEFORE_REQUEUE)).await;
        return Ok(Settlement::Requeue);
    }

    let (started, queued_ms) = (Instant::now(), (state.clock.now_ms() - ticket.dispatched_ms).max(0).unsigned_abs());
    metrics::job_waited(&at.tenant, Duration::from_millis(queued_ms));
    briefing.models_for(&job).for_each(|model| metrics::expect_calls(&at.tenant, &model.id()));
    // The ultra tier is an addition, so trouble with a model of its own must not stop the review.
    let is_optional =
        briefing.lane_of(&job).is_some_and(|lane| lane.is_ultra() && Some(&lane.model) != briefing.model.as_ref());
    let on_failure = if is_optional { OnFailure::FailCall } else { OnFailure::StopReview };
    let calls = JobCalls::new(Arc::clone(worker), at.clone(), &info, on_failure);
    let partial = match AssertUnwindSafe(passes::run(&calls, &briefing, &job)).catch_unwind().await {
        Ok(partial) => partial,
        Err(_) => {
            mark_failed(&Span::current(), ErrorKind::Internal);
            let stop =
                Stop::from(Error::new(ErrorKind::Internal, "a bug in reviewfleet stopped the review; see the log"));
            persist("stop a review", || state.stop(at, &stop)).await;
            job.failed("it met a bug")
        }
    };
    let summary = calls.close().await;
    if summary.postponed {
        hand_back(!summary.models.is_empty()).await;
        return Ok(Settlement::Requeue);
    }
    let flight_ms = started.elapsed().as_millis() as u64;
    let mut partial = Partial { queued_ms, flight_ms, models: summary.models.into_iter().collect(), ..partial };
    partial.degradations.extend(summary.handovers.into_iter().map(|((fallback, why), calls)| {
        let (calls, subject) = (text::counted(calls, "call"), job.subject());
        Degradation::new("fallback", format!("`{fallback}` answered {calls} for {subject}, since {why}."))
    }));
    partial.degradations.extend(summary.lacked_repository.then(|| Degradation::new("lookups", UPLOAD_ONLY)));
    persist("store a partial", || state.finish_job(at, number, ticket, &partial, &summary.discarded, summary.replayed))
        .await;
    tracing::debug!(job = number, queued_ms, flight_ms, "finished a job");
    state.wake_merger(at).await;
    Ok(Settlement::Done)
}

/// Waits out an outage, but not a drain.
async fn load(worker: &Worker, at: &ReviewRef, number: u32) -> Result<Option<(ReviewInfo, Briefing, Job)>> {
    let mut pauses = Pauses::for_outage();
    loop {
        match futures::try_join!(worker.state.snapshot(at), worker.state.job(at, number)) {
            Ok((review, job)) => {
                return Ok(review.zip(job).map(|(review, (briefing, job))| (review.info, briefing, job)));
            }
            Err(error) if error.retryable && !worker.drain.is_cancelled() => pauses.wait().await,
            Err(error) => return Err(error),
        }
    }
}
