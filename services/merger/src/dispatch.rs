//! Decides how many jobs each review may dispatch, so that all get their fair share of the workers.
//!
//! The queue is served in order, so it is kept short: a job is dispatched only when it is its review's turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use reviewfleet_state::{Demand, ReviewRef, Shares};
use tokio::sync::Notify;

/// With fewer slots than this, one is too much to keep free.
const SLOTS_TO_SPARE_ONE: usize = 8;

/// How many jobs may be out at once: enough to fill the slots, and a quarter more to wait in the queue.
pub fn capacity(slots: usize) -> usize {
    slots + (slots / 4).max(1)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// In jobs. A review holds those that are queued or running.
    pub demand: Demand,
    /// Whether its jobs make several calls at once.
    pub has_many_calls: bool,
}

/// The reviews of one merger.
#[derive(Clone)]
pub struct Dispatcher(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    slots: usize,
    shares: Shares,
    reviews: BTreeMap<ReviewRef, Entry>,
}

#[derive(Default)]
struct Entry {
    load: Load,
    granted: usize,
    has_room: Arc<Notify>,
}

/// Keeps a review among those that share the workers, until it is dropped.
pub struct Registration {
    dispatcher: Dispatcher,
    at: ReviewRef,
    has_room: Arc<Notify>,
}

impl Dispatcher {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Table { shares: Shares::ignoring_arrival(), ..Table::default() })))
    }

    pub fn register(&self, at: &ReviewRef) -> Registration {
        let has_room = Arc::clone(&self.0.lock().reviews.entry(at.clone()).or_default().has_room);
        Registration { dispatcher: self.clone(), at: at.clone(), has_room }
    }
}

impl Registration {
    /// Returns how many jobs the review may dispatch now. They count as held until its next call.
    pub fn take(&self, slots: usize, load: Load) -> usize {
        let table = &mut *self.dispatcher.0.lock();
        if table.set_load(&self.at, load) || table.slots != slots {
            table.slots = slots;
            table.grant(&self.at);
        }
        let granted = table.reviews.get_mut(&self.at).map_or(0, |entry| std::mem::take(&mut entry.granted));
        let demand = Demand { held: load.demand.held + granted, wanted: load.demand.wanted - granted };
        table.set_load(&self.at, Load { demand, ..load });
        granted
    }

    /// Leaves the review's share to the others, while it cannot move.
    pub fn release(&self) {
        let table = &mut *self.dispatcher.0.lock();
        table.set_load(&self.at, Load::default());
        table.grant(&self.at);
    }

    /// Returns when the end of another review's job has made room for this one.
    pub async fn room(&self) {
        self.has_room.notified().await;
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.release();
        self.dispatcher.0.lock().reviews.remove(&self.at);
    }
}

impl Table {
    /// Says whether the load has changed. If it has, what the review was granted before no longer holds.
    fn set_load(&mut self, at: &ReviewRef, load: Load) -> bool {
        let entry = self.reviews.entry(at.clone()).or_default();
        let has_changed = std::mem::replace(&mut entry.load, load) != load;
        if has_changed {
            entry.granted = 0;
            self.shares.set(at, load.demand);
        }
        has_changed
    }

    /// Jobs of many calls keep the workers busy without a queue, and take so long that a new review must not wait for
    /// one to end. So while there are plenty of them, one slot is kept free.
    fn capacity(&self) -> usize {
        let loads = self.reviews.values().map(|entry| entry.load).filter(|load| load.has_many_calls);
        let is_crowded = loads.map(|load| load.demand.held + load.demand.wanted).sum::<usize>() > self.slots;
        if is_crowded && self.slots >= SLOTS_TO_SPARE_ONE { self.slots - 1 } else { capacity(self.slots) }
    }

    /// Works out every review's grant, and wakes those that had none, except for the one that is asking.
    fn grant(&mut self, asking: &ReviewRef) {
        for (at, granted) in self.shares.shortfalls(self.capacity()) {
            let Some(entry) = self.reviews.get_mut(at) else { continue };
            if std::mem::replace(&mut entry.granted, granted) == 0 && granted > 0 && at != asking {
                entry.has_room.notify_one();
            }
        }
    }
}
