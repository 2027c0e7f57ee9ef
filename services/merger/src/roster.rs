//! The workers that are alive, and each review's share of them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use reviewfleet_review::Result;
use reviewfleet_state::{ReviewRef, State};

use crate::TICK;

/// A worker is dead when its heartbeat stands still through this many of the merger's own writes. Counting those, and
/// not seconds, keeps an outage of the store from killing anyone.
const TICKS_TO_DEATH: u32 = 12;
/// Its slots stop counting sooner.
const TICKS_TO_DOUBT: u32 = 3;

#[derive(Default)]
pub struct Roster(Mutex<Known>);

#[derive(Default)]
struct Known {
    workers: BTreeMap<String, Seen>,
    loads: HashMap<ReviewRef, Load>,
}

#[derive(Clone, Copy)]
struct Seen {
    beat: u64,
    slots: u32,
    silent_ticks: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub running: usize,
    /// It has jobs that no worker has taken yet.
    pub hungry: bool,
}

impl Roster {
    /// Watches the heartbeats, and frees the calls of workers that have died.
    pub async fn keep(&self, state: &State) {
        loop {
            if let Err(error) = self.tick(state).await {
                tracing::debug!("cannot check the workers: {error}");
                self.known().workers.values_mut().for_each(|seen| seen.silent_ticks = 0);
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn tick(&self, state: &State) -> Result<()> {
        state.pulse().await?;
        let before = self.known().workers.clone();
        let mut now = BTreeMap::new();
        for (name, presence) in state.workers().await? {
            let silent = before.get(&name).filter(|seen| seen.beat == presence.beat);
            let silent_ticks = silent.map_or(0, |seen| seen.silent_ticks + 1);
            if silent_ticks >= TICKS_TO_DEATH && state.evict(&name, &presence).await? {
                tracing::info!("the worker {name} is gone, and its jobs go to others");
            } else {
                now.insert(name, Seen { beat: presence.beat, slots: presence.slots, silent_ticks });
            }
        }
        self.known().workers = now;
        state.reap_claims(|worker| self.has(worker)).await
    }

    /// Learns of workers that have only just started, so that a review need not wait for the next tick.
    pub async fn meet_newcomers(&self, state: &State) -> Result<()> {
        for (name, presence) in state.workers().await? {
            self.known().workers.entry(name).or_insert(Seen {
                beat: presence.beat,
                slots: presence.slots,
                silent_ticks: 0,
            });
        }
        Ok(())
    }

    pub fn has(&self, worker: &str) -> bool {
        self.known().workers.contains_key(worker)
    }

    pub fn slots(&self) -> usize {
        let known = self.known();
        known.workers.values().filter(|seen| seen.silent_ticks < TICKS_TO_DOUBT).map(|seen| seen.slots as usize).sum()
    }

    /// How many jobs the review may have waiting in the queue.
    ///
    /// The queue holds just enough to fill the free slots and a quarter more, in equal shares. It is served in order,
    /// so a small review waits behind a few jobs of a large one and not behind all of them.
    pub fn share(&self, at: &ReviewRef, load: Load) -> usize {
        let slots = self.slots();
        let loads = &mut self.known().loads;
        loads.insert(at.clone(), load);
        let running: usize = loads.values().map(|load| load.running).sum();
        let hungry = loads.values().filter(|load| load.hungry).count().max(1);
        (slots.saturating_sub(running) + slots / 4).div_ceil(hungry).max(1)
    }

    pub fn forget(&self, at: &ReviewRef) {
        self.known().loads.remove(at);
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
