//! Counts what the whole fleet has to do, and has to do it with.

use std::time::Duration;

use futures::future::join_all;
use reviewfleet_domain::Result;
use reviewfleet_metrics::Census;

use crate::State;

/// A broker that hangs must not hide what the store knows.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(2);
const READ_AT_ONCE: usize = 32;

impl State {
    /// Reads the record of every running review.
    pub async fn census(&self) -> Result<Census> {
        let dead_letters = tokio::time::timeout(QUEUE_TIMEOUT, self.queue.dead_letters());
        let (census, dead_letters) = tokio::join!(self.census_of_the_store(), dead_letters);
        Ok(Census { dead_letters: dead_letters.ok().and_then(|count| count.ok()), ..census? })
    }

    async fn census_of_the_store(&self) -> Result<Census> {
        let (active, workers, store_memory_ratio) = tokio::try_join!(self.active(), self.workers(), self.fullness())?;
        let mut census = Census {
            workers: workers.len() as u64,
            worker_slots: workers.values().map(|worker| u64::from(worker.slots)).sum(),
            store_memory_ratio,
            ..Census::default()
        };
        for batch in active.chunks(READ_AT_ONCE) {
            for review in join_all(batch.iter().map(|at| self.snapshot(at))).await {
                let review = match review {
                    Ok(Some(review)) if !review.progress.ended => review,
                    Err(error) if error.retryable => return Err(error),
                    // One record that cannot be read must not hide all others. Its merger warns of it.
                    _ => continue,
                };
                let (tenant, backlog) = (census.tenants.entry(review.at.tenant.clone()).or_default(), review.backlog());
                tenant.reviews += 1;
                tenant.running += backlog.running;
                tenant.queued += backlog.queued;
                tenant.undispatched += backlog.undispatched;
            }
        }
        for (name, tenant) in &mut census.tenants {
            tenant.daily_cap_ratio = self.daily_cap_ratio(name).await?;
        }
        Ok(census)
    }
}
