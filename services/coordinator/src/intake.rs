//! Bounds what one tenant's submissions take of this coordinator's memory.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use reviewfleet_domain::Result;
use reviewfleet_metrics::Refusal;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits::{for_now, past};

/// The size of a change in a mirror is not known until it has been gathered.
const GATHERS_AT_ONCE: usize = 4;

#[derive(Default)]
pub struct Intake(Mutex<HashMap<String, Room>>);

/// How much one tenant may be uploading at a time.
#[derive(Clone)]
struct Room {
    bytes: Arc<Semaphore>,
    gathers: Arc<Semaphore>,
}

/// One submission's part of its tenant's room, until it is dropped.
pub struct Upload {
    most_bytes: usize,
    room: Room,
    held: Option<OwnedSemaphorePermit>,
}

impl Intake {
    /// `most_bytes` is for one submission, and also for all of the tenant's together.
    pub fn begin(&self, tenant: &str, most_bytes: usize) -> Upload {
        let empty =
            || Room { bytes: Semaphore::new(most_bytes).into(), gathers: Semaphore::new(GATHERS_AT_ONCE).into() };
        let mut rooms = self.0.lock();
        Upload { most_bytes, room: rooms.entry(tenant.to_owned()).or_insert_with(empty).clone(), held: None }
    }
}

impl Upload {
    pub fn receive(&mut self, bytes: usize) -> Result<()> {
        if bytes + self.held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits) > self.most_bytes {
            let message = format!("the submission is larger than {} bytes in all", self.most_bytes);
            return Err(past(Refusal::Size, format!("{message}; review the change in parts")));
        }
        let busy =
            |_| for_now(Refusal::Rate, "the tenant is submitting too much at once; try again in a moment".into());
        let more = Arc::clone(&self.room.bytes).try_acquire_many_owned(bytes as u32).map_err(busy)?;
        match &mut self.held {
            Some(held) => held.merge(more),
            None => self.held = Some(more),
        }
        Ok(())
    }

    pub async fn turn_to_gather(&self) -> OwnedSemaphorePermit {
        Arc::clone(&self.room.gathers).acquire_owned().await.expect("the semaphore is never closed")
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_tenants_submissions_share_its_bytes() {
        let intake = Intake::default();
        let [mut first, mut second, mut other] = ["shop", "shop", "bank"].map(|tenant| intake.begin(tenant, 100));
        [30, 0, 30].into_iter().for_each(|bytes| first.receive(bytes).unwrap());
        assert!(!first.receive(41).unwrap_err().retryable);
        assert!(second.receive(41).unwrap_err().retryable);
        other.receive(100).unwrap();
        drop(first);
        second.receive(100).unwrap();
    }

    #[test]
    fn only_a_few_of_a_tenants_gathers_run_at_once() {
        let intake = Intake::default();
        let turn = |tenant| intake.begin(tenant, 100).turn_to_gather().now_or_never();
        let mut turns: Vec<_> = (0..GATHERS_AT_ONCE).map(|_| turn("shop").unwrap()).collect();
        assert!(turn("shop").is_none() && turn("bank").is_some());
        turns.pop();
        assert!(turn("shop").is_some());
    }
}
