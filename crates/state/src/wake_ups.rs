//! What the bot has to look at, and when. A wake-up only names a subject, so one too many does no harm.

use reviewfleet_domain::Result;
use serde::{Deserialize, Serialize};

use crate::codec::Txn;
use crate::{Listener, State, Stored, keys};

/// Each holds a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    PullRequest(String),
    /// A pull request for which someone has asked for a review, in another way than by a comment.
    Rerun(String),
    /// That of a repository.
    MergeQueue(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WakeUp {
    pub subject: Subject,
    pub due_ms: i64,
    /// How many visits in a row have failed.
    pub failures: u32,
    /// Tells this wake-up from a later one for the same subject.
    token: String,
}

impl Subject {
    pub fn url(&self) -> &str {
        let (Self::PullRequest(url) | Self::Rerun(url) | Self::MergeQueue(url)) = self;
        url
    }

    fn cell(&self) -> reviewfleet_backend::Cell {
        let kind = if matches!(self, Self::Rerun(_)) { "rerun " } else { "" };
        keys::wake_ups().cell(format!("{kind}{}", self.url().to_lowercase()))
    }
}

impl State {
    /// Has the bot look at once.
    pub async fn wake_bot(&self, subject: &Subject) -> Result<()> {
        let wake_up = WakeUp { subject: subject.clone(), due_ms: 0, failures: 0, token: self.new_id() };
        self.write(Txn::new().put(subject.cell(), &wake_up)).await
    }

    pub async fn wake_ups(&self) -> Result<Vec<WakeUp>> {
        self.values(keys::wake_ups()).await
    }

    pub async fn wake_up(&self, subject: &Subject) -> Result<Option<Stored<WakeUp>>> {
        self.stored(subject.cell()).await
    }

    pub fn listen_to_wake_ups(&self) -> Listener {
        self.store.listen(&[keys::wake_ups()])
    }

    /// Removes a wake-up, or puts it off with a new time and count of failures. One that has come since `seen` stays.
    pub async fn settle_wake_up(&self, seen: &Stored<WakeUp>, again: Option<(i64, u32)>) -> Result<()> {
        let (cell, unchanged) = (seen.subject.cell(), Txn::new().if_still(seen.subject.cell(), seen));
        self.write(match again {
            Some((due_ms, failures)) => unchanged.put(cell, &WakeUp { due_ms, failures, ..WakeUp::clone(seen) }),
            None => unchanged.remove(cell),
        })
        .await
    }

    /// Says whether this process should sweep, which it should unless another has since `not_since_ms`.
    pub async fn claim_sweep(&self, not_since_ms: i64) -> Result<bool> {
        let last: Option<Stored<i64>> = self.stored(keys::last_sweep()).await?;
        if last.as_ref().is_some_and(|last| **last > not_since_ms) {
            return Ok(false);
        }
        let unclaimed = last.iter().fold(Txn::new(), |unclaimed, last| unclaimed.if_still(keys::last_sweep(), last));
        self.applies(unclaimed.put(keys::last_sweep(), &self.clock.now_ms())).await
    }

    /// Since when the bot has been running with this pattern among its settings. A pause of a week starts that anew.
    pub async fn following_since(&self, pattern: &str, started_ms: i64) -> Result<i64> {
        let cell = keys::following_since(pattern);
        let since = self.read(cell.clone()).await?.unwrap_or(started_ms);
        self.write(Txn::new().put(cell, &since)).await.map(|()| since)
    }
}
