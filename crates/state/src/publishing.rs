//! The turn that one publisher of a pull request takes.

use std::time::Duration;

use reviewfleet_domain::{Result, digest};
use serde::{Deserialize, Serialize};

use crate::codec::Txn;
use crate::{Listener, ReviewRef, State, Stored, keys};

/// A publisher renews its turn well within this. One that has died blocks others for no longer.
pub const PUBLISHING_TURN: Duration = Duration::from_secs(20);

/// Who is publishing to a pull request, and what was last published there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    holder: String,
    until_ms: i64,
    /// When the newest round that has been published there began.
    pub newest_round_ms: i64,
}

impl State {
    /// Takes or renews the turn. `None` while someone else has it.
    pub async fn take_turn(&self, tenant: &str, pull_request: &str, holder: &str) -> Result<Option<Turn>> {
        let until_ms = self.clock.now_ms() + PUBLISHING_TURN.as_millis() as i64;
        self.change_turn(tenant, pull_request, holder, |turn| Turn { holder: holder.to_owned(), until_ms, ..turn })
            .await
    }

    pub fn listen_to_turn(&self, tenant: &str, pull_request: &str) -> Listener {
        self.store.listen(&[keys::publishing(tenant, &digest([pull_request])).key])
    }

    /// Ends the turn. `round_ms` is when the round that it posted began, if it posted one.
    pub async fn end_turn(&self, tenant: &str, pull_request: &str, holder: &str, round_ms: Option<i64>) -> Result<()> {
        let ended =
            |turn: Turn| Turn { newest_round_ms: turn.newest_round_ms.max(round_ms.unwrap_or(0)), ..Turn::default() };
        self.change_turn(tenant, pull_request, holder, ended).await.map(drop)
    }

    async fn change_turn(
        &self,
        tenant: &str,
        pull_request: &str,
        holder: &str,
        change: impl FnOnce(Turn) -> Turn,
    ) -> Result<Option<Turn>> {
        let cell = keys::publishing(tenant, &digest([pull_request]));
        let stored: Option<Stored<Turn>> =
            self.bytes(&cell).await?.map(|bytes| Stored::read_or_default(&cell, bytes)).transpose()?;
        let turn = stored.as_deref().cloned().unwrap_or_default();
        if turn.holder != holder && turn.until_ms > self.clock.now_ms() {
            return Ok(None);
        }
        let changed = change(turn);
        let transaction = Txn::new().if_still(cell.clone(), stored.as_ref()).put(cell, &changed);
        Ok(self.applies(transaction).await?.then_some(changed))
    }

    pub async fn mark_published(&self, at: &ReviewRef, run: u32) -> Result<()> {
        self.write(Txn::new().put(keys::review(at).cell("published_run"), &run)).await
    }
}
