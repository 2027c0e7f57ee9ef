//! Growing pauses between tries. This is the only module that uses the `backoff` crate.

use std::time::Duration;

use backoff::backoff::Backoff;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};

/// Pauses that double, with jitter, up to about `longest`. When to give up is the caller's decision.
pub struct Pauses(ExponentialBackoff);

impl Pauses {
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self(
            ExponentialBackoffBuilder::new()
                .with_initial_interval(first)
                .with_multiplier(2.0)
                .with_randomization_factor(0.0)
                .with_max_interval(longest)
                .with_max_elapsed_time(None)
                .build(),
        )
    }

    /// For a server that is away. The pauses stay short, since a process that is silent for long is taken for dead.
    pub fn for_outage() -> Self {
        Self::new(Duration::from_millis(50), Duration::from_secs(1))
    }

    pub fn next_pause(&mut self) -> Duration {
        // The crate's own jitter cannot be seeded, and a simulation must be able to repeat a run.
        self.0.next_backoff().unwrap_or(self.0.max_interval).mul_f64(0.75 + fastrand::f64() / 2.0)
    }

    pub async fn wait(&mut self) {
        tokio::time::sleep(self.next_pause()).await;
    }
}
