//! "A review has ended", as an event that any process can follow.
//!
//! The transaction that ends a review also records the event, under the minute in which it happened. A follower that
//! was cut off from the store for less than the hour that those records live therefore misses nothing.

use std::collections::BTreeSet;

use reviewfleet_domain::Result;

use crate::codec::Txn;
use crate::{Listener, ReviewRef, State, keys};

pub(crate) fn record(transaction: Txn, at: &ReviewRef, run: u32, now_ms: i64) -> Txn {
    transaction.put(keys::endings(keys::minute_of(now_ms)).cell(format!("{}:{}:{run}", at.tenant, at.id)), at)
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
        let listener = self.store.listen(&[keys::all_active()]);
        let first_minute = keys::minute_of(self.clock.now_ms()) - 1;
        Endings { state: self.clone(), listener, first_minute, seen: BTreeSet::new() }
    }
}

impl Endings {
    /// Waits for a review to end, in whatever way. One that is resumed ends again, and is returned again.
    pub async fn next(&mut self) -> Result<ReviewRef> {
        loop {
            // The minutes on either side are read too, because a merger's clock may differ from this one.
            let now = keys::minute_of(self.state.clock.now_ms());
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
