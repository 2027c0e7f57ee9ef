//! What follows when a call fails.

use std::time::Duration;

use reviewfleet_backend::retry::Pauses;
use reviewfleet_domain::{Error, ErrorKind};
use reviewfleet_model::{Charge, Failure, FailureKind};
use tokio::time::Instant;

const FOR_ERRORS: Duration = Duration::from_secs(40);
const FOR_RATE_LIMITS: Duration = Duration::from_secs(10 * 60);
/// The shorter times that apply when a fallback can take the call.
const FOR_ERRORS_BEFORE_FALLBACK: Duration = Duration::from_secs(5);
const FOR_RATE_LIMITS_BEFORE_FALLBACK: Duration = Duration::from_secs(60);
/// How many failures that may have been billed a call can have.
const MAX_CHARGED_FAILURES: u32 = 4;
const DEFAULT_COOLDOWN: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Retry(Duration),
    /// The chunk stays unreviewed, and the others go on.
    GiveUp(String),
    /// Every other call would meet the same.
    StopReview(Error),
}

pub struct RetryPolicy {
    pauses: Pauses,
    /// When the call first met an error, and when it first met a rate limit.
    since: [Option<Instant>; 2],
    /// How long it is retried after each of those two.
    longest: [Duration; 2],
    charged: u32,
}

impl RetryPolicy {
    pub fn new() -> Self {
        Self {
            pauses: Pauses::new(Duration::from_millis(400), Duration::from_secs(12)),
            since: [None; 2],
            longest: [FOR_ERRORS, FOR_RATE_LIMITS],
            charged: 0,
        }
    }

    pub fn short() -> Self {
        Self { longest: [FOR_ERRORS_BEFORE_FALLBACK, FOR_RATE_LIMITS_BEFORE_FALLBACK], ..Self::new() }
    }

    /// Counts a wait for another call's rate limit as a wait for its own, and says whether that has gone on too long.
    pub fn has_waited_too_long(&mut self) -> bool {
        self.since[1].get_or_insert_with(Instant::now).elapsed() > self.longest[1]
    }

    /// The error, if no call can succeed until someone acts.
    pub fn fatal_error(failure: &Failure) -> Option<Error> {
        let kind = match failure.kind {
            FailureKind::Auth => ErrorKind::Auth,
            FailureKind::Credit => ErrorKind::Credit,
            FailureKind::Config => ErrorKind::Config,
            _ => return None,
        };
        Some(Error::new(kind, &failure.message))
    }

    pub fn cooldown(failure: &Failure) -> Duration {
        failure.retry_after.unwrap_or(DEFAULT_COOLDOWN).min(FOR_RATE_LIMITS)
    }

    /// Awaits something that is not the provider's fault, such as an outage of the store, with the retry clock stopped.
    pub async fn not_counting<T>(&mut self, wait: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let value = wait.await;
        self.since.iter_mut().flatten().for_each(|since| *since += start.elapsed());
        value
    }

    pub fn after(&mut self, failure: &Failure) -> Next {
        if let Some(error) = Self::fatal_error(failure) {
            return Next::StopReview(error);
        }
        let limited = failure.kind == FailureKind::RateLimited;
        let waited = self.since[usize::from(limited)].get_or_insert_with(Instant::now).elapsed();
        let pause = self.pauses.next_pause().max(failure.retry_after.unwrap_or_default());
        let in_time = waited.saturating_add(pause) <= self.longest[usize::from(limited)];
        self.charged += u32::from(failure.charge != Charge::Nothing);
        match failure.kind {
            FailureKind::RateLimited | FailureKind::Unreachable if !in_time => {
                Next::StopReview(Error::new(ErrorKind::Unavailable, &failure.message))
            }
            FailureKind::RateLimited | FailureKind::Unreachable => Next::Retry(pause),
            FailureKind::Transient if in_time && self.charged < MAX_CHARGED_FAILURES => Next::Retry(pause),
            _ => Next::GiveUp(failure.message.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many tries a call gets, for how many seconds, and whether it then stops the review.
    async fn run_out(kind: FailureKind, charge: Charge, retry_after: Option<u64>) -> (u32, u64, bool) {
        let failure =
            Failure { kind, charge, message: String::new(), retry_after: retry_after.map(Duration::from_secs) };
        let (mut retries, start, mut tries) = (RetryPolicy::new(), Instant::now(), 1);
        loop {
            match retries.after(&failure) {
                Next::Retry(pause) => tokio::time::advance(pause).await,
                last => return (tries, start.elapsed().as_secs(), matches!(last, Next::StopReview(_))),
            }
            tries += 1;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn each_kind_of_failure_is_retried_for_its_own_time() {
        use {Charge::*, FailureKind::*};
        for kind in [Auth, Credit, Config] {
            assert_eq!(run_out(kind, Nothing, None).await, (1, 0, true));
        }
        assert_eq!(run_out(Rejected, Nothing, None).await, (1, 0, false));
        assert!(matches!(run_out(Transient, Nothing, None).await, (6.., 25..=40, false)));
        assert!(matches!(run_out(Transient, Unknown, None).await, (4, _, false)));
        assert!(matches!(run_out(Transient, Metered(Default::default()), None).await, (4, _, false)));
        assert!(matches!(run_out(Unreachable, Nothing, None).await, (6.., 25..=40, true)));
        assert_eq!(run_out(RateLimited, Nothing, Some(60)).await, (11, 600, true));
    }
}
