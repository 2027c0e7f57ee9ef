//! What the services keep in the Store and say through the Queue, written once for both backends.
//!
//! Every write is one guarded transaction, and may be repeated when its answer was lost. A call tries once;
//! [`persist`] repeats it through an outage.

mod accounts;
mod admission;
mod audit;
mod census;
mod changes;
mod clock;
mod codec;
mod damage;
mod gates;
mod journal;
mod keys;
mod lookups;
mod pictures;
mod presence;
mod publishing;
mod reviews;
mod terms;
mod tickets;
mod trace;
mod wake;
mod work;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reviewfleet_backend::retry::Pauses;
use reviewfleet_backend::{Cell, Commit, Key, Queue, Record, Store};
use reviewfleet_domain::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::codec::Txn;
pub use accounts::DayOfUse;
pub use admission::{BacklogReservation, Waiting};
pub use audit::AuditEntry;
pub use changes::{Arrival, Latest, RoundHistory};
pub use clock::Clock;
pub use codec::{FORMAT_VERSION, Stored};
pub use journal::{Bill, Claim, Entry, Limits, Obstacle};
pub use lookups::LookupRequest;
pub use presence::Presence;
pub use publishing::PUBLISHING_TURN;
pub use reviews::{Backlog, Progress, ReviewInfo, ReviewRef, Run, Snapshot, Source, UsageCounts, no_such_review};
pub use terms::Inherited;
pub use tickets::{Advance, JobResult, Lease, Phase, Ticket};
pub use trace::{Carrier, continue_trace, current_trace, mark_failed};
pub use wake::{Wake, messaging_system, name_messaging_system};
pub use work::Work;

/// Cells read in one request, so that no request keeps a server busy for long.
const READ_BATCH: usize = 1_000;
/// A refused write is recent for this long. Whoever holds an answer tries again sooner.
const REFUSAL_MEMORY: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct State {
    store: Arc<dyn Store>,
    pub queue: Arc<dyn Queue>,
    pub clock: Clock,
    local: Arc<Local>,
}

/// What the services of one process tell each other directly.
#[derive(Default)]
struct Local {
    refusal: Mutex<Option<(Instant, Error)>>,
    advanced: Notify,
    inquired: Notify,
}

impl State {
    pub fn new(store: Arc<dyn Store>, queue: Arc<dyn Queue>, clock: Clock) -> Self {
        Self { store, queue, clock, local: Arc::default() }
    }

    /// Fails if the store is away, or refuses writes.
    pub async fn check_writable(&self) -> Result<()> {
        // A nearly full disk may still take a write as small as this one.
        let refusal = self.local.refusal.lock().clone();
        match refusal {
            Some((at, error)) if at.elapsed() < REFUSAL_MEMORY => Err(error),
            _ => self.pulse().await,
        }
    }

    /// A write that means nothing, and shows that writes work.
    pub async fn pulse(&self) -> Result<()> {
        self.commit(Txn::new().put(keys::pulse(), &self.clock.now_ms())).await.map(drop)
    }

    pub async fn check_queue(&self) -> Result<()> {
        self.queue.ping().await.map_err(user_error)
    }

    /// Resolves when a merger in this process next moves any review on.
    pub fn advanced(&self) -> impl Future<Output = ()> {
        self.local.advanced.notified()
    }

    async fn get(&self, cells: &[Cell]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut values = Vec::with_capacity(cells.len());
        for batch in cells.chunks(READ_BATCH) {
            values.extend(self.store.get(batch).await.map_err(user_error)?);
        }
        Ok(values)
    }

    async fn bytes(&self, cell: &Cell) -> Result<Option<Vec<u8>>> {
        Ok(self.get(std::slice::from_ref(cell)).await?.pop().flatten())
    }

    /// `None` if it is absent or damaged.
    async fn read<T: DeserializeOwned>(&self, cell: Cell) -> Result<Option<T>> {
        damage::intact_if_any(&cell, self.bytes(&cell).await?.as_ref())
    }

    async fn stored<T: Serialize + DeserializeOwned>(&self, cell: Cell) -> Result<Option<Stored<T>>> {
        self.bytes(&cell).await?.map_or(Ok(None), |bytes| Stored::read(&cell, bytes))
    }

    /// Every field of a record that is not damaged.
    async fn fields<T: DeserializeOwned>(&self, key: Key) -> Result<Vec<(String, T)>> {
        damage::intact_fields(&key, self.record(&key).await?)
    }

    async fn record(&self, key: &Key) -> Result<Record> {
        self.store.record(key).await.map_err(user_error)
    }

    async fn commit(&self, transaction: Txn) -> Result<Commit> {
        let mut result = self.store.commit(&transaction.0).await.map_err(user_error);
        // One counter that holds no number would have every transaction on it refused, for good.
        let is_refused = result.as_ref().is_err_and(|error| error.kind == ErrorKind::Storage);
        if is_refused && self.repair_counters(&transaction.0).await == Ok(true) {
            result = self.store.commit(&transaction.0).await.map_err(user_error);
        }
        result.inspect_err(|error| {
            if error.kind == ErrorKind::Storage {
                *self.local.refusal.lock() = Some((Instant::now(), error.clone()));
            }
        })
    }

    async fn applies(&self, transaction: Txn) -> Result<bool> {
        Ok(self.commit(transaction).await? == Commit::Applied)
    }
}

pub fn user_error(error: reviewfleet_backend::Error) -> Error {
    match error {
        reviewfleet_backend::Error::Unavailable(message) => Error::new(ErrorKind::Unavailable, message),
        reviewfleet_backend::Error::Refused(message) => Error::new(ErrorKind::Storage, message),
    }
}

/// Tries until the store takes it, however long the store is away or full.
pub async fn persist<T, F: Future<Output = Result<T>>>(what: &str, mut attempt: impl FnMut() -> F) -> T {
    let mut pauses = Pauses::for_outage();
    let mut last_message = String::new();
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(error) if error.message != last_message => {
                tracing::warn!("cannot {what}, and will keep trying: {error}");
                last_message = error.message;
            }
            Err(_) => {}
        }
        pauses.wait().await;
    }
}

/// Waits out an outage, but gives up with any other error for which `gives_up` holds. What the store has refused has
/// certainly not been written.
pub async fn persist_unless<T, F: Future<Output = Result<T>>>(
    what: &str,
    gives_up: impl Fn() -> bool,
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    let gives_up = &gives_up;
    persist(what, || {
        let attempted = attempt();
        async move {
            match attempted.await {
                Err(error) if error.retryable || !gives_up() => Err(error),
                settled => Ok(settled),
            }
        }
    })
    .await
}

/// Runs work that takes long on a huge change, without holding up heartbeats and other reviews.
pub fn compute<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}
