//! Which workers are alive. One heartbeat renews all of a worker's leases and claims.

use std::collections::BTreeMap;

use reviewfleet_domain::Result;
use serde::{Deserialize, Serialize};

use crate::codec::Txn;
use crate::{State, Stored, keys};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Presence {
    /// A counter that rises while the worker lives. It is not a time, so clocks need not agree.
    pub beat: u64,
    /// How many jobs it takes at once: none while it drains.
    pub slots: u32,
    /// The identities of the models that it can call.
    pub models: Vec<String>,
    pub prompt_version: u32,
}

impl Presence {
    pub fn offers(&self, model: &str, prompt_version: u32) -> bool {
        self.slots > 0 && self.prompt_version >= prompt_version && self.models.iter().any(|offered| offered == model)
    }
}

impl State {
    pub async fn beat(&self, worker: &str, presence: &Presence) -> Result<()> {
        self.write(Txn::new().put(keys::presence().cell(worker), presence)).await
    }

    pub async fn workers(&self) -> Result<BTreeMap<String, Stored<Presence>>> {
        let record = self.record(&keys::presence()).await?;
        let read = |(worker, bytes): (String, Vec<u8>)| {
            Stored::read(&keys::presence().cell(&worker), bytes).ok().flatten().map(|presence| (worker, presence))
        };
        Ok(record.into_iter().filter_map(read).collect())
    }

    pub async fn leave(&self, worker: &str) -> Result<()> {
        self.write(Txn::new().remove(keys::presence().cell(worker))).await
    }

    /// Declares a worker dead, unless it has sent a heartbeat since `last_seen`.
    pub async fn evict(&self, worker: &str, last_seen: &Stored<Presence>) -> Result<bool> {
        let cell = keys::presence().cell(worker);
        self.applies(Txn::new().if_still(cell.clone(), last_seen).remove(cell)).await
    }
}
