//! Refuses a submission that the fleet has no room for, before it costs anything.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use reviewfleet_metrics::{Refusal, refused};
use reviewfleet_review::{Error, ErrorKind, Result};
use reviewfleet_state::Place;
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Coordinator;
use crate::access::Caller;

/// Rate and backlog count for each tenant, so that one cannot shut out another.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub patch_bytes: usize,
    pub submissions_per_minute: u32,
    pub backlog_jobs: u64,
    /// A share of Redis's `maxmemory`. The rest is left for the reviews that are running.
    pub store_memory: f64,
}

impl Default for Limits {
    fn default() -> Self {
        let patch_bytes = reviewfleet_diff::MAX_BYTES;
        Self { patch_bytes, submissions_per_minute: 600, backlog_jobs: 100_000, store_memory: 0.9 }
    }
}

impl Limits {
    pub fn check(&self) -> Result<()> {
        if !(1..=reviewfleet_diff::MAX_BYTES).contains(&self.patch_bytes) {
            Err(Error::config(format!("`limits.patch_bytes` must be from 1 to {}", reviewfleet_diff::MAX_BYTES)))
        } else if !(0.0..=1.0).contains(&self.store_memory) {
            Err(Error::config("`limits.store_memory` must be a share of Redis's `maxmemory`, from 0 to 1"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_patch(&self, bytes: usize) -> Result<()> {
        if bytes <= self.patch_bytes {
            return Ok(());
        }
        let message = format!("the diff is larger than {} bytes (`limits.patch_bytes`)", self.patch_bytes);
        Err(past(Refusal::Size, format!("{message}; review the change in parts")))
    }

    /// A patch at its limit, and as much again or more for all that goes with it.
    fn submission_bytes(&self) -> usize {
        self.patch_bytes + self.patch_bytes.max(16 << 20)
    }
}

/// The bytes of each tenant's submissions that this coordinator has in memory.
#[derive(Default)]
pub struct Intake(Mutex<HashMap<String, Arc<Semaphore>>>);

/// One submission's part of that, until it is dropped.
pub struct Upload {
    limits: Limits,
    room: Arc<Semaphore>,
    held: Vec<OwnedSemaphorePermit>,
    bytes: usize,
}

impl Upload {
    pub fn receive(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > self.limits.submission_bytes() {
            let message = format!("the submission is larger than {} bytes in all", self.limits.submission_bytes());
            return Err(past(Refusal::Size, format!("{message}; review the change in parts")));
        }
        let busy = |_| for_now(Refusal::Rate, "the tenant is uploading too much at once; try again in a moment".into());
        self.held.push(Arc::clone(&self.room).try_acquire_many_owned(bytes as u32).map_err(busy)?);
        Ok(())
    }
}

impl Coordinator {
    /// The limits that can be checked before a byte of the submission is read.
    pub(crate) async fn begin_upload(&self, caller: &Caller) -> Result<Upload> {
        if let Some(Limits { submissions_per_minute: most, store_memory, .. }) = self.options.limits {
            if let Some(used) = self.state.fullness().await?.filter(|&used| used > store_memory) {
                let message = format!("Redis is {:.0}% full (`limits.store_memory`)", used * 100.0);
                return Err(for_now(Refusal::Memory, format!("{message}; its operator should give it more memory")));
            }
            if !self.state.count_submission(&caller.tenant, most).await? {
                let message = format!("the tenant has made {most} submissions this minute");
                return Err(for_now(Refusal::Rate, format!("{message} (`limits.submissions_per_minute`); try again")));
            }
        }
        let limits = self.options.limits.unwrap_or_default();
        let mut rooms = self.intake.0.lock().unwrap_or_else(PoisonError::into_inner);
        let room =
            rooms.entry(caller.tenant.clone()).or_insert_with(|| Semaphore::new(limits.submission_bytes()).into());
        Ok(Upload { limits, room: Arc::clone(room), held: Vec::new(), bytes: 0 })
    }

    /// Room for a run of that many jobs, if the backlog has a limit.
    pub(crate) async fn place_in_backlog(&self, tenant: &str, jobs: u64) -> Result<Option<Place>> {
        let Some(limit) = self.options.limits.map(|limits| limits.backlog_jobs).filter(|_| jobs > 0) else {
            return Ok(None);
        };
        if jobs > limit {
            let message = format!("the review has {jobs} jobs, and {limit} may wait (`limits.backlog_jobs`)");
            return Err(past(Refusal::Backlog, format!("{message}; review the change in parts")));
        }
        let waiting = self.state.waiting(tenant).await?;
        let message = format!(
            "the tenant has {} jobs waiting, and {jobs} more would pass {limit} (`limits.backlog_jobs`); try again later",
            waiting.jobs
        );
        waiting.place_for(jobs, limit).map(Some).ok_or_else(|| for_now(Refusal::Backlog, message))
    }

    /// Tells the workers of the caller's daily cap, all of which must be able to keep it.
    pub(crate) async fn impose_daily_cap(&self, caller: &Caller) -> Result<()> {
        let cap = caller.daily_cap.alone();
        if cap.is_some() && self.state.workers().await?.values().any(|worker| !worker.keeps_daily_caps) {
            let message = "a worker is too old to keep the tenant's daily cap; finish upgrading the workers";
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        self.state.set_daily_cap(&caller.tenant, cap).await
    }
}

fn past(reason: Refusal, message: String) -> Error {
    refused(reason);
    Error::new(ErrorKind::Limit, message)
}

fn for_now(reason: Refusal, message: String) -> Error {
    Error { retryable: true, ..past(reason, message) }
}
