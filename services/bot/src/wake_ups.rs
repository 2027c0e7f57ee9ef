//! Makes a visit for each wake-up that is due, and tries again after a failure.

use std::collections::HashMap;
use std::time::Duration;

use reviewfleet_domain::{ErrorKind, Result};
use reviewfleet_state::{Subject, Turn, persist};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::Bot;

const VISITS_AT_ONCE: usize = 32;
/// How long a subject is left alone while another process has its turn, or the store fails.
const PAUSE: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(10 * 60);
/// That is about a day of tries. The sweep brings back a pull request that is still open.
const MAX_FAILURES: u32 = 150;
/// A pull request that has been deleted does not come back. Any other refusal ends when someone mends its cause.
const MAX_NOT_FOUND: u32 = 3;
const GRACE: Duration = Duration::from_secs(8);

impl Bot {
    pub(crate) async fn serve_wake_ups(&self, stop: &CancellationToken) {
        let mut listener = self.state.listen_to_wake_ups();
        let (mut visits, mut visiting) = (JoinSet::new(), HashMap::new());
        let mut paused: HashMap<String, Instant> = HashMap::new();
        loop {
            let read = stop.run_until_cancelled(persist("read the bot's wake-ups", || self.state.wake_ups()));
            let Some(mut wake_ups) = read.await else { break };
            wake_ups.sort_by_key(|wake_up| wake_up.due_ms);
            paused.retain(|_, until| *until > Instant::now());
            let mut nap = if paused.is_empty() { LONGEST_RETRY } else { PAUSE };
            for wake_up in wake_ups {
                let (url, wait_ms) = (wake_up.subject.url().to_owned(), wake_up.due_ms - self.state.clock.now_ms());
                if wait_ms > 0 {
                    nap = nap.min(Duration::from_millis(wait_ms.unsigned_abs()));
                } else if visiting.len() < VISITS_AT_ONCE
                    && !paused.contains_key(&url)
                    && visiting.values().all(|other| *other != url)
                {
                    let span = tracing::info_span!("visit", url);
                    visiting.insert(visits.spawn(self.clone().take_up(wake_up.subject).instrument(span)).id(), url);
                }
            }
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(ended) = visits.join_next_with_id() => {
                    let (id, is_settled) = ended.unwrap_or_else(|bug| (bug.id(), false));
                    paused.extend(visiting.remove(&id).filter(|_| !is_settled).map(|url| (url, Instant::now() + PAUSE)));
                }
                () = listener.changed() => {}
                () = sleep(nap) => {}
            }
        }
        // A visit that is cut off keeps its turn until that lapses.
        let _ = timeout(GRACE, async { while visits.join_next().await.is_some() {} }).await;
    }

    /// Says whether this process had the turn, and has settled the wake-up.
    async fn take_up(self, subject: Subject) -> bool {
        let visited = self.state.try_in_turn(&Turn::to_visit(&subject), self.visit_if_due(&subject)).await;
        visited
            .inspect_err(|error| tracing::warn!("cannot take up {}: {error}", subject.url()))
            .is_ok_and(|turn| turn.is_some())
    }

    async fn visit_if_due(&self, subject: &Subject) -> Result<()> {
        // Another process may have made the visit just before this one got the turn.
        let due = self.state.wake_up(subject).await?.filter(|wake_up| wake_up.due_ms <= self.state.clock.now_ms());
        let Some(wake_up) = due else { return Ok(()) };
        let visited = match subject {
            Subject::PullRequest(url) => self.visit(url).await,
            Subject::Rerun(url) => self.ask_for_review(url).await.map(|()| None),
            Subject::MergeQueue(url) => self.visit_merge_queue(url).await,
        };
        let again = match visited {
            Ok(wait) => wait.map(|wait| (wait, 0)),
            Err(error) => {
                tracing::warn!("the bot's visit of {} failed: {error}", subject.url());
                let wait = FIRST_RETRY.saturating_mul(2_u32.saturating_pow(wake_up.failures)).min(LONGEST_RETRY);
                let most = if error.kind == ErrorKind::NotFound { MAX_NOT_FOUND } else { MAX_FAILURES };
                (wake_up.failures < most).then_some((wait, wake_up.failures + 1))
            }
        };
        let due_ms = |wait: Duration| self.state.clock.now_ms() + wait.as_millis() as i64;
        self.state.settle_wake_up(&wake_up, again.map(|(wait, failures)| (due_ms(wait), failures))).await
    }

    /// A visit that waits for a review also comes back by itself, so an ending that is missed costs only time.
    pub(crate) async fn follow_endings(&self) {
        let mut endings = self.state.follow_endings();
        loop {
            let woken = async {
                let Some(review) = self.state.snapshot(&endings.next().await?).await? else { return Ok(()) };
                let url = review.info.pull_request;
                if url.is_empty() || self.state.followed(&url).await?.is_none() {
                    return Ok(());
                }
                self.state.wake_bot(&Subject::PullRequest(url)).await
            };
            if let Err(error) = woken.await {
                tracing::debug!("cannot follow the reviews that end: {error}");
                sleep(FIRST_RETRY).await;
            }
        }
    }
}
