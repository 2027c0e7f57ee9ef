//! The audit log, and the turn that one publisher of a pull request takes.

use std::time::Duration;

use reviewfleet_review::{Result, digest, digest_of};
use serde::{Deserialize, Serialize};

use crate::codec::{self, Txn};
use crate::{ReviewRef, State, Stored, keys};

/// A publisher renews its turn well within this. One that has died blocks others for no longer.
pub const PUBLISHING_TURN: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditEntry {
    pub at_ms: i64,
    pub by: String,
    pub action: String,
    pub subject: String,
    pub detail: String,
}

impl AuditEntry {
    /// The action of starting or resuming a review.
    pub const SUBMIT: &str = "submit";
}

/// Who is publishing to a pull request, and what was last published there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    holder: String,
    until_ms: i64,
    /// When the newest round that has been published there began.
    pub newest_round_ms: i64,
}

impl State {
    pub async fn audit(&self, tenant: &str, entry: &AuditEntry) -> Result<()> {
        let log = if entry.action == AuditEntry::SUBMIT { keys::audit_of_submissions } else { keys::audit };
        let cell = log(tenant, keys::day_of(entry.at_ms)).cell(format!("{}:{}", entry.at_ms, digest_of(entry)));
        self.applies(Txn::new().put(cell, entry)).await.map(drop)
    }

    /// At most `limit` entries from before the page token, the newest first, each with the token that follows it.
    pub async fn audit_log(&self, tenant: &str, before: &str, limit: usize) -> Result<Vec<(String, AuditEntry)>> {
        let today = keys::day_of(self.clock.now_ms());
        let newest = before.split(':').next().and_then(|time_ms| time_ms.parse().ok()).map_or(today, keys::day_of);
        let mut entries = Vec::new();
        for day in (today - i64::from(keys::TRIAGE_DAYS)..=newest.min(today)).rev() {
            let mut record = self.record(&keys::audit(tenant, day)).await?;
            if today - day <= i64::from(keys::PAID_WORK_DAYS) {
                record.extend(self.record(&keys::audit_of_submissions(tenant, day)).await?);
            }
            for (token, bytes) in
                record.into_iter().rev().filter(|(token, _)| before.is_empty() || token.as_str() < before)
            {
                entries.push((token, codec::decode(&bytes)?));
                if entries.len() == limit {
                    return Ok(entries);
                }
            }
        }
        Ok(entries)
    }

    /// Takes or renews the turn. `None` while someone else has it.
    pub async fn take_turn(&self, tenant: &str, pull_request: &str, holder: &str) -> Result<Option<Turn>> {
        let until_ms = self.clock.now_ms() + PUBLISHING_TURN.as_millis() as i64;
        self.change_turn(tenant, pull_request, holder, |turn| Turn { holder: holder.to_owned(), until_ms, ..turn })
            .await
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
            self.get(std::slice::from_ref(&cell)).await?.pop().flatten().map(Stored::read).transpose()?;
        let turn = stored.as_deref().cloned().unwrap_or_default();
        if turn.holder != holder && turn.until_ms > self.clock.now_ms() {
            return Ok(None);
        }
        let changed = change(turn);
        Ok(self
            .applies(Txn::new().if_still(cell.clone(), stored.as_ref()).put(cell, &changed))
            .await?
            .then_some(changed))
    }

    pub async fn mark_published(&self, at: &ReviewRef, run: u32) -> Result<()> {
        self.applies(Txn::new().put(keys::review(at).cell("published_run"), &run)).await.map(drop)
    }
}
