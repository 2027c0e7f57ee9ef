//! The counts behind a tenant's limits on submissions. All coordinators share them.

use reviewfleet_backend::{Guard, Memory};
use reviewfleet_domain::Result;

use crate::codec::{self, Txn};
use crate::{Progress, ReviewRef, State, keys, user_error};

/// How many of a tenant's jobs were waiting to be dispatched, at one moment.
pub struct Waiting {
    pub jobs: u64,
    tenant: String,
    /// All the jobs that had ever been let in by then.
    admitted: i64,
}

/// Room in the backlog. The reservation lapses if other submissions fill the backlog first.
pub struct BacklogReservation {
    tenant: String,
    jobs: i64,
    highest_count: Option<i64>,
}

impl Waiting {
    pub fn reservation_for(self, jobs: u64, limit: u64) -> Option<BacklogReservation> {
        let spare = limit.checked_sub(self.jobs + jobs)?.min(u32::MAX.into());
        let highest_count = Some(self.admitted + spare as i64);
        Some(BacklogReservation { tenant: self.tenant, jobs: jobs as i64, highest_count })
    }
}

impl BacklogReservation {
    /// A reservation that does not lapse.
    pub fn promised(tenant: &str, jobs: u64) -> Self {
        Self { tenant: tenant.to_owned(), jobs: jobs as i64, highest_count: None }
    }

    pub(crate) fn taken(reservation: Option<&Self>, transaction: Txn) -> Txn {
        let Some(Self { tenant, jobs, highest_count }) = reservation else { return transaction };
        let guard = highest_count.map(|count| Guard::AtMost(keys::admitted(tenant), count));
        guard.into_iter().fold(transaction, Txn::guard).add(keys::admitted(tenant), *jobs)
    }
}

impl State {
    /// Counts a submission, unless this minute of the clock has had `limit` already.
    pub async fn count_submission(&self, tenant: &str, limit: u32) -> Result<bool> {
        let cell = keys::submissions(tenant, keys::minute_of(self.clock.now_ms()));
        self.applies(Txn::new().guard(Guard::AtMost(cell.clone(), i64::from(limit) - 1)).add(cell, 1)).await
    }

    pub async fn waiting(&self, tenant: &str, except: Option<&ReviewRef>) -> Result<Waiting> {
        // Read first, so that a review which begins in between counts twice and not never.
        let admitted = codec::counter(self.bytes(&keys::admitted(tenant)).await?.as_ref());
        let running = self.active().await?.into_iter().filter(|at| at.tenant == tenant && Some(at) != except);
        let cells: Vec<_> = running.map(|at| keys::review(&at).cell("progress")).collect();
        let progresses = self.get(&cells).await?.into_iter().flatten();
        let jobs = progresses.filter_map(|bytes| codec::decode(&bytes).ok()).map(|all: Progress| all.waiting()).sum();
        Ok(Waiting { jobs, tenant: tenant.to_owned(), admitted })
    }

    /// The share of its memory that the store uses, if it has a limit.
    pub async fn fullness(&self) -> Result<Option<f64>> {
        Ok(self.store_memory().await?.map(Memory::fullness))
    }

    pub async fn store_memory(&self) -> Result<Option<Memory>> {
        self.store.memory().await.map_err(user_error)
    }
}
