//! "A review has ended", as an event that any process can follow.
//!
//! The transaction that ends a review also records the event, under the minute in which it happened. A follower that
//! was cut off from the store for less than the hour that those records live therefore misses nothing.

use std::collections::BTreeSet;

use reviewfleet_domain::Result;

use crate::codec::Txn;
use crate::{Listener, ReviewRef, State, keys};

const MINUTE_MS: i64 = 60_000;

pub(crate) fn record(transaction: Txn, at: &ReviewRef, run: u32, now_ms: i64) -> Txn {
    transaction.put(keys::endings(now_ms / MINUTE_MS).cell(format!("{}:{}:{run}", at.tenant, at.id)), at)
}

pub struct Endings {
    state: State,
    listener: Listener,
    first_minute: i64,
    /// The minute and the field of each event that has been returned, from `first_minute` on.
    seen: BTreeSet<(i64, String)>,
}

impl State {
    /// Follows the reviews of all tenants. The first events may be up to two minutes old.
    pub fn follow_endings(&self) -> Endings {
        let (listener, first_minute) = (self.store.listen(&[keys::all_active()]), self.clock.now_ms() / MINUTE_MS - 1);
        Endings { state: self.clone(), listener, first_minute, seen: BTreeSet::new() }
    }
}

impl Endings {
    /// Waits for a review to end, in whatever way. One that is resumed ends again, and is returned again.
    pub async fn next(&mut self) -> Result<ReviewRef> {
        loop {
            // The minutes on either side are read too, because a merger's clock may differ from this one.
            let now = self.state.clock.now_ms() / MINUTE_MS;
            for minute in self.first_minute..=now + 1 {
                for (field, at) in self.state.fields(keys::endings(minute)).await? {
                    if self.seen.insert((minute, field)) {
                        return Ok(at);
                    }
                }
            }
            self.first_minute = self.first_minute.max(now - 1);
            self.seen.retain(|(minute, _)| *minute >= self.first_minute);
            self.listener.changed().await;
        }
    }
}
