//! Bounds the deliveries that a subscription has yielded and that are not yet settled.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) struct Prefetch {
    pub(crate) limit: u16,
    free: Arc<Semaphore>,
}

/// Held by a receipt for as long as its delivery is unsettled.
pub(crate) struct Slot {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Prefetch {
    /// Zero counts as one: it would stall a subscription here, and means "no limit" to a broker.
    pub(crate) fn new(limit: u16) -> Self {
        let limit = limit.max(1);
        Self { limit, free: Arc::new(Semaphore::new(limit.into())) }
    }

    pub(crate) fn slots_taken(&self) -> usize {
        usize::from(self.limit) - self.free.available_permits()
    }

    pub(crate) async fn slot(&self) -> Slot {
        // Acquiring fails only on a closed semaphore, and nothing closes this one.
        Slot { _permit: self.free.clone().acquire_owned().await.ok() }
    }
}
