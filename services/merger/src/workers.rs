//! The workers that are alive.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use reviewfleet_domain::Result;
use reviewfleet_state::{Presence, State};

use crate::TICK;

/// A worker is dead when its heartbeat stands still through this many of the merger's own writes. Counting those, and
/// not seconds, keeps an outage of the store from killing anyone.
const TICKS_TO_DEATH: u32 = 12;
/// After this many, a silent worker's slots are no longer counted.
const TICKS_TO_IGNORE_SLOTS: u32 = 3;

#[derive(Default)]
pub struct LiveWorkers(Mutex<BTreeMap<String, Seen>>);

/// What a review's plan asks of workers.
#[derive(Default)]
pub struct Needs {
    pub models: Vec<String>,
    pub prompt_version: u32,
}

#[derive(Clone)]
struct Seen {
    presence: Presence,
    silent_ticks: u32,
}

impl Seen {
    fn is_heard(&self) -> bool {
        self.silent_ticks < TICKS_TO_IGNORE_SLOTS
    }
}

impl LiveWorkers {
    /// Watches the heartbeats, and frees the calls of workers that have died.
    pub async fn watch_heartbeats(&self, state: &State) {
        loop {
            if let Err(error) = self.tick(state).await {
                tracing::debug!("cannot check the workers: {error}");
                self.0.lock().values_mut().for_each(|seen| seen.silent_ticks = 0);
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn tick(&self, state: &State) -> Result<()> {
        state.probe_write().await?;
        let before = self.0.lock().clone();
        let mut now = BTreeMap::new();
        for (name, presence) in state.workers().await? {
            let silent = before.get(&name).filter(|seen| seen.presence.beat == presence.beat);
            let silent_ticks = silent.map_or(0, |seen| seen.silent_ticks + 1);
            if silent_ticks >= TICKS_TO_DEATH && state.evict(&name, &presence).await? {
                tracing::info!("the worker {name} is gone, and its jobs go to others");
            } else {
                now.insert(name, Seen { presence: Presence::clone(&presence), silent_ticks });
            }
        }
        *self.0.lock() = now;
        state.reap_claims(|worker| self.has(worker)).await
    }

    /// Learns of workers that have only just started, so that a review need not wait for the next tick.
    pub async fn add_new_workers(&self, state: &State) -> Result<()> {
        for (name, presence) in state.workers().await? {
            self.0.lock().entry(name).or_insert(Seen { presence: Presence::clone(&presence), silent_ticks: 0 });
        }
        Ok(())
    }

    pub fn has(&self, worker: &str) -> bool {
        self.0.lock().contains_key(worker)
    }

    pub fn slots(&self) -> usize {
        self.0.lock().values().filter(|seen| seen.is_heard()).map(|seen| seen.presence.slots as usize).sum()
    }

    /// Whether one worker has every model of a plan, so that no job of it can lack a worker.
    pub fn can_serve(&self, needs: &Needs) -> bool {
        needs.models.is_empty() || self.offers(&needs.models, needs.prompt_version)
    }

    /// A job runs on one worker, which needs all of its models.
    pub fn offers(&self, models: &[String], prompt_version: u32) -> bool {
        let has_all = |seen: &Seen| models.iter().all(|model| seen.presence.offers(model, prompt_version));
        self.0.lock().values().any(|seen| seen.is_heard() && has_all(seen))
    }
}
