//! A turn lets one process at a time write to a forge, which has no idempotency key to keep two from posting the same.

use std::time::Duration;

use reviewfleet_backend::Cell;
use reviewfleet_domain::{Error, ErrorKind, Result, digest};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout_at};

use crate::codec::Txn;
use crate::{Listener, State, Stored, Subject, keys};

/// A holder renews its turn well within this. One that has died blocks others for no longer.
const TURN: Duration = Duration::from_secs(20);

pub struct Turn(Cell);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Holding {
    holder: String,
    until_ms: i64,
}

impl Turn {
    pub fn to_publish(tenant: &str, pull_request: &str) -> Self {
        Self(keys::publishing(tenant, &digest([pull_request])))
    }

    pub fn to_visit(subject: &Subject) -> Self {
        Self(keys::bot_turn(subject.url()))
    }
}

impl State {
    /// Does the work, or returns `None` while someone else has the turn. The work is dropped if the turn is lost.
    pub async fn try_in_turn<T>(&self, turn: &Turn, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        let (holder, asked) = (self.new_id(), Instant::now());
        let take = || self.hold(turn, &holder, self.clock.now_ms() + TURN.as_millis() as i64);
        if !take().await? {
            return Ok(None);
        }
        let done = tokio::select! {
            biased;
            error = keep_turn(asked, take) => Err(error),
            done = work => done,
        };
        self.hold(turn, &holder, 0).await?;
        done.map(Some)
    }

    pub fn listen_to_turn(&self, Turn(cell): &Turn) -> Listener {
        self.store.listen(std::slice::from_ref(&cell.key))
    }

    /// Says whether the turn was free, or the holder's own.
    async fn hold(&self, Turn(cell): &Turn, holder: &str, until_ms: i64) -> Result<bool> {
        let stored: Option<Stored<Holding>> =
            self.bytes(cell).await?.map(|bytes| Stored::read_or_default(cell, bytes)).transpose()?;
        if stored.as_ref().is_some_and(|held| held.holder != holder && held.until_ms > self.clock.now_ms()) {
            return Ok(false);
        }
        let holding = Holding { holder: holder.to_owned(), until_ms };
        self.applies(Txn::new().if_still(cell.clone(), stored.as_ref()).put(cell.clone(), &holding)).await
    }
}

/// Renews a turn that was asked for at `asked`, and returns before it can be someone else's.
async fn keep_turn<F: Future<Output = Result<bool>>>(mut asked: Instant, renew: impl Fn() -> F) -> Error {
    let lost = |why: &str| Error::new(ErrorKind::Unavailable, format!("{why}; try again, which posts nothing twice"));
    loop {
        let renewal = async {
            loop {
                sleep(TURN / 8).await;
                let now = Instant::now();
                if let Ok(is_ours) = renew().await {
                    return is_ours.then_some(now);
                }
            }
        };
        // The rest of the turn is left for a request that is on its way to the forge.
        match timeout_at(asked + TURN * 3 / 4, renewal).await {
            Ok(Some(renewed)) => asked = renewed,
            Ok(None) => return lost("another process has taken over the pull request"),
            Err(_) => return lost("publishing stopped, because the store did not renew its turn"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_publisher_stops_before_a_turn_that_it_cannot_renew_ends() {
        let in_turn = || Instant::now() + TURN;
        let failing = || ready(Err(Error::new(ErrorKind::Unavailable, "the store is away")));
        assert!(timeout_at(in_turn(), keep_turn(Instant::now(), failing)).await.unwrap().retryable);
        assert!(timeout_at(in_turn(), keep_turn(Instant::now(), pending)).await.unwrap().retryable);
        let taken = timeout_at(in_turn(), keep_turn(Instant::now(), || ready(Ok(false)))).await.unwrap();
        assert!(taken.message.contains("taken over"));
        let much_later = in_turn() + TURN * 100;
        assert!(timeout_at(much_later, keep_turn(Instant::now(), || ready(Ok(true)))).await.is_err());
    }
}
