//! `reviewfleet review`: gather, submit, watch and report.

use std::time::Duration;

use reviewfleet_api::{submission_parts, v1};
use reviewfleet_client::{Client, Observer};
use reviewfleet_domain::report::{FileStatus, Report, StopCause};
use reviewfleet_domain::{Error, ErrorKind, Result};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::args::{Format, Review};
use crate::gather::{self, Gatherer};
use crate::output::{self, Exit};
use crate::progress::Progress;
use crate::settings::Sources;
use crate::{connect, signals};

/// After this, the user is told what a submission may be waiting for.
const SLOW_SUBMISSION: Duration = Duration::from_secs(20);
/// How long an interrupted command waits for the merger, once its own calls are stored.
const LAST_MERGE: Duration = Duration::from_secs(3);
/// How long it keeps trying to store answers that a full disk refuses.
const LAST_WRITES: Duration = Duration::from_secs(20);

pub async fn run(review: Review, sources: Sources, format: Format) -> Result<Exit> {
    let stop = signals::stop_token()?.child_token();
    if let Some(timeout) = review.timeout {
        let stop = stop.clone();
        tokio::spawn(async move {
            tokio::time::sleep(timeout).await;
            stop.cancel();
        });
    }
    let report = perform(&review, &sources, &stop, &mut Progress::new()).await?;
    if review.detach {
        return output::print_as(format, &report, || format!("{}\n", report.id)).map(|()| Exit::Success);
    }
    let pictures = match format {
        Format::Html if !review.dry_run => connect::for_reading(&sources.resolve()?)?.pictures(&report).await?,
        _ => Vec::new(),
    };
    output::print_report(&report, &pictures, format, &review.flags)?;
    let is_as_asked = review.no_model && !report.awaits_a_gate() && report.stop.is_none() && !report.state.is_running();
    Ok(match Exit::of(&report, review.flags.fail_on) {
        _ if review.dry_run => Exit::Success,
        Exit::Incomplete if is_as_asked => Exit::Success,
        exit => exit,
    })
}

/// Gathers, submits and follows a review. After `stop`, it returns what there is.
pub async fn perform(
    review: &Review,
    sources: &Sources,
    stop: &CancellationToken,
    observer: &mut dyn Observer,
) -> Result<Report> {
    let settings = sources.resolve()?;
    if review.detach && settings.server.is_none() {
        return Err(Error::input("`--detach` needs `--server`: an embedded review runs only while this command does"));
    }
    let (first, second) = Gatherer::choose(review, &settings)?;
    match (perform_from(first, review, sources, stop, observer).await, second) {
        (Err(error), Some(second)) if error.kind == ErrorKind::Config => {
            observer.note(&format!("Uploading the change from this checkout, since {error}"));
            perform_from(second, review, sources, stop, observer).await
        }
        (report, _) => report,
    }
}

async fn perform_from(
    gatherer: Gatherer,
    review: &Review,
    sources: &Sources,
    stop: &CancellationToken,
    observer: &mut dyn Observer,
) -> Result<Report> {
    let gathered = stop.run_until_cancelled(gather::gather(gatherer, review.clone(), sources.clone())).await;
    let (submission, settings, tree) = gathered.ok_or_else(stopped_early)??;
    let parts = submission_parts(submission.into());

    let mut client = connect::for_reviewing(&settings, tree.filter(|_| !review.detach))?;
    if review.dry_run {
        return stop.run_until_cancelled(client.plan(&parts)).await.ok_or_else(stopped_early)?;
    }
    if review.detach {
        let id = submit(&mut client, &parts, stop, observer).await?.review_id;
        return client.report(&id).await;
    }
    if let Some(embedded) = client.embedded.as_mut().filter(|_| !review.no_model) {
        embedded.start_worker()?;
    }

    let report = follow(&mut client, &parts, stop, observer).instrument(tracing::info_span!("review")).await;
    if let Some(embedded) = &mut client.embedded {
        let is_full = report.as_ref().is_err_and(|error| error.kind == ErrorKind::Storage);
        let _ = tokio::time::timeout(if is_full { LAST_WRITES } else { Duration::MAX }, embedded.drain()).await;
    }
    error_if_unread(report?)
}

async fn submit(
    client: &mut Client,
    parts: &[v1::Submission],
    stop: &CancellationToken,
    observer: &mut dyn Observer,
) -> Result<v1::UploadReviewResponse> {
    let mut submitting = std::pin::pin!(stop.run_until_cancelled(client.submit(parts)));
    let accepted = match tokio::time::timeout(SLOW_SUBMISSION, &mut submitting).await {
        Ok(accepted) => accepted,
        Err(_) => {
            observer
                .note("Still submitting. If an earlier round is running, the chunks that it has begun finish first.");
            submitting.await
        }
    };
    let accepted = accepted.ok_or_else(stopped_early)??;
    accepted.notices.iter().for_each(|notice| observer.note(notice));
    Ok(accepted)
}

async fn follow(
    client: &mut Client,
    parts: &[v1::Submission],
    stop: &CancellationToken,
    observer: &mut dyn Observer,
) -> Result<Report> {
    loop {
        let accepted = submit(client, parts, stop, observer).await?;
        let id = &accepted.review_id;
        if accepted.finished {
            observer.note(&format!("The review {id} is of the same change, so no call is made. `--full` asks afresh."));
            return client.report(id).await;
        }
        if client.embedded.is_none() {
            observer.note(&format!("review {id}"));
        }
        match stop.run_until_cancelled(client.watch(id, |event| observer.show(event))).await {
            Some(watched) => watched?,
            None => return stop_following(client, id, observer).await,
        }
        let report = client.report(id).await?;
        // Someone else's signal or lower cap is no reason for this command to stop.
        let goes_on = match report.stop.as_ref().map(|stop| stop.cause) {
            Some(StopCause::Interrupted) => true,
            Some(StopCause::CostCap | StopCause::TokenCap) => accepted.attached,
            _ => report.state.is_running(),
        };
        if !goes_on || stop.is_cancelled() {
            return Ok(report);
        }
    }
}

/// A fleet's review runs on. An embedded one finishes its calls in flight.
async fn stop_following(client: &mut Client, id: &str, observer: &mut dyn Observer) -> Result<Report> {
    if client.embedded.is_none() {
        observer.note(&format!(
            "The review runs on. `reviewfleet show {id} --wait` follows it, and `reviewfleet cancel {id}` stops it."
        ));
        return client.report(id).await;
    }
    client.cancel(id, true).await?;
    observer.note("Finishing the calls in flight, so that they are not paid for twice. A second Ctrl-C gives them up.");
    if let Some(embedded) = &mut client.embedded {
        embedded.drain().await;
    }
    let _ = tokio::time::timeout(LAST_MERGE, client.watch(id, |_| {})).await;
    client.report(id).await
}

/// A review that failed before any file was read is reported as an error.
fn error_if_unread(report: Report) -> Result<Report> {
    let has_read = report.files.iter().any(|file| matches!(file.status, FileStatus::Reviewed | FileStatus::Reused));
    match report.stop.as_ref().and_then(|stop| stop.error.clone()) {
        Some(error) if !has_read => Err(error),
        _ => Ok(report),
    }
}

fn stopped_early() -> Error {
    Error::new(ErrorKind::Unavailable, "a signal or `--timeout` came before the review had begun; run it again")
}
