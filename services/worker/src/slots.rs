//! The calls that a worker may have in flight: halved by a rate limit, won back one at a time, and shared evenly.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use reviewfleet_state::ReviewRef;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// Rate limits that arrive this close together answer the same burst.
const BURST: Duration = Duration::from_secs(1);

pub struct Slots {
    most: usize,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    allowed: usize,
    successes: usize,
    lowered: Option<Instant>,
    in_flight: usize,
    /// Orders arrivals and servings.
    serial: u64,
    /// By arrival.
    waiting: BTreeMap<u64, (ReviewRef, oneshot::Sender<()>)>,
    tenants: Parties<String>,
    reviews: Parties<ReviewRef>,
}

/// The tenants, or the reviews, that have calls here.
struct Parties<K>(HashMap<K, Party>);

struct Party {
    /// Waiting or in flight.
    calls: usize,
    in_flight: usize,
    /// When it came, or was last served.
    since: u64,
}

/// A place in the line, and then a call in flight, until it is dropped.
pub struct Slot<'a> {
    slots: &'a Slots,
    review: &'a ReviewRef,
    arrival: u64,
}

impl Slots {
    pub fn new(most: usize) -> Self {
        Self { most, table: Mutex::new(Table { allowed: most, ..Table::default() }) }
    }

    /// A free slot goes to the tenant with the fewest calls in flight, and to its review with the fewest.
    /// Equals take turns, and a review's own calls go in the order in which they came.
    pub async fn take<'a>(&'a self, review: &'a ReviewRef) -> Slot<'a> {
        let (bell, rung) = oneshot::channel();
        let slot = Slot { slots: self, review, arrival: self.table().arrive(review, bell) };
        rung.await.expect("a call waits until it is served or dropped");
        slot
    }

    pub fn rate_limited(&self) {
        let mut table = self.table();
        if table.lowered.is_none_or(|at| at.elapsed() >= BURST) {
            (table.allowed, table.successes, table.lowered) = (table.allowed.div_ceil(2), 0, Some(Instant::now()));
        }
    }

    pub fn succeeded(&self) {
        let mut table = self.table();
        table.successes += 1;
        if table.allowed < self.most && table.successes >= table.allowed {
            (table.allowed, table.successes) = (table.allowed + 1, 0);
            table.serve();
        }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock()
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut table = self.slots.table();
        let was_served = table.waiting.remove(&self.arrival).is_none();
        table.in_flight -= usize::from(was_served);
        table.tenants.leave(&self.review.tenant, was_served);
        table.reviews.leave(self.review, was_served);
        table.serve();
    }
}

impl Table {
    fn arrive(&mut self, review: &ReviewRef, bell: oneshot::Sender<()>) -> u64 {
        self.serial += 1;
        let arrival = self.serial;
        self.tenants.arrive(review.tenant.clone(), arrival);
        self.reviews.arrive(review.clone(), arrival);
        self.waiting.insert(arrival, (review.clone(), bell));
        self.serve();
        arrival
    }

    fn serve(&mut self) {
        while self.in_flight < self.allowed {
            let rank = |review: &ReviewRef| (self.tenants.rank(&review.tenant), self.reviews.rank(review));
            let next = self.waiting.iter().min_by_key(|(_, (review, _))| rank(review)).map(|(&arrival, _)| arrival);
            let Some((review, bell)) = next.and_then(|arrival| self.waiting.remove(&arrival)) else { return };
            self.serial += 1;
            self.in_flight += 1;
            self.tenants.serve(&review.tenant, self.serial);
            self.reviews.serve(&review, self.serial);
            // A call that has just given up frees the slot as it is dropped.
            let _ = bell.send(());
        }
    }
}

impl<K> Default for Parties<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash> Parties<K> {
    fn arrive(&mut self, name: K, now: u64) {
        self.0.entry(name).or_insert(Party { calls: 0, in_flight: 0, since: now }).calls += 1;
    }

    /// The lowest is served first.
    fn rank(&self, name: &K) -> Option<(usize, u64)> {
        self.0.get(name).map(|party| (party.in_flight, party.since))
    }

    fn serve(&mut self, name: &K, now: u64) {
        if let Some(party) = self.0.get_mut(name) {
            (party.in_flight, party.since) = (party.in_flight + 1, now);
        }
    }

    fn leave(&mut self, name: &K, was_served: bool) {
        let Some(party) = self.0.get_mut(name) else { return };
        (party.calls, party.in_flight) = (party.calls - 1, party.in_flight - usize::from(was_served));
        if party.calls == 0 {
            self.0.remove(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn free(slots: &Slots) -> usize {
        let review = ReviewRef::fresh("shop");
        let taken: Vec<Slot> = std::iter::from_fn(|| slots.take(&review).now_or_never()).collect();
        taken.len()
    }

    #[tokio::test]
    async fn a_burst_of_rate_limits_halves_the_slots_once_and_successes_win_them_back() {
        let (slots, review) = (Slots::new(8), ReviewRef::fresh("shop"));
        let mut held = Vec::new();
        for _ in 0..6 {
            held.push(slots.take(&review).await);
        }
        (0..6).for_each(|_| slots.rate_limited());
        assert_eq!(free(&slots), 0);
        drop(held);
        assert_eq!(free(&slots), 4);
        (0..4).for_each(|_| slots.succeeded());
        assert_eq!(free(&slots), 5);
        (0..100).for_each(|_| slots.succeeded());
        assert_eq!(free(&slots), 8);
    }

    #[test]
    fn a_free_slot_goes_to_the_tenant_and_then_the_review_with_the_fewest_calls() {
        let (slots, [large, small, other]) = (Slots::new(4), ["shop", "shop", "bank"].map(ReviewRef::fresh));
        let mut held: Vec<Slot> = (0..4).map(|_| slots.take(&large).now_or_never().unwrap()).collect();
        let mut line = [&large, &large, &small, &other].map(|review| Box::pin(slots.take(review)));
        assert!(line.iter_mut().all(|call| call.now_or_never().is_none()));
        for next in [3, 2, 0, 1] {
            held.remove(0);
            held.push(line[next].as_mut().now_or_never().expect("it is this call's turn"));
        }
        drop(held);
        assert!(slots.table().tenants.0.is_empty() && slots.table().reviews.0.is_empty());
    }
}
