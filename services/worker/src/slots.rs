//! Limits the calls that a worker has in flight. A rate limit halves their number, and successes raise it again.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use reviewfleet_state::{Demand, ReviewRef, Shares};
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
    arrivals: u64,
    /// Each waiting call, by its review and its order of arrival, with the sender that lets it start.
    waiting: BTreeMap<(ReviewRef, u64), oneshot::Sender<()>>,
    shares: Shares,
}

/// Stands for a waiting call, and then for a call in flight, until it is dropped.
pub struct Slot<'a> {
    slots: &'a Slots,
    review: &'a ReviewRef,
    arrival: u64,
}

impl Slots {
    pub fn new(most: usize) -> Self {
        Self { most, table: Mutex::new(Table { allowed: most, ..Table::default() }) }
    }

    /// Waits for the review's turn. A review's own calls go in the order in which they came.
    pub async fn take<'a>(&'a self, review: &'a ReviewRef) -> Slot<'a> {
        let (start, started) = oneshot::channel();
        let slot = Slot { slots: self, review, arrival: self.table.lock().arrive(review, start) };
        started.await.expect("a call waits until it is served or dropped");
        slot
    }

    pub fn rate_limited(&self) {
        let mut table = self.table.lock();
        if table.lowered.is_none_or(|at| at.elapsed() >= BURST) {
            (table.allowed, table.successes, table.lowered) = (table.allowed.div_ceil(2), 0, Some(Instant::now()));
        }
    }

    pub fn succeeded(&self) {
        let mut table = self.table.lock();
        table.successes += 1;
        if table.allowed < self.most && table.successes >= table.allowed {
            (table.allowed, table.successes) = (table.allowed + 1, 0);
            table.serve();
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut table = self.slots.table.lock();
        let was_in_flight = table.waiting.remove(&(self.review.clone(), self.arrival)).is_none();
        table.in_flight -= usize::from(was_in_flight);
        table.update(self.review, |demand| if was_in_flight { demand.held -= 1 } else { demand.wanted -= 1 });
        table.serve();
    }
}

impl Table {
    fn arrive(&mut self, review: &ReviewRef, start: oneshot::Sender<()>) -> u64 {
        self.arrivals += 1;
        self.waiting.insert((review.clone(), self.arrivals), start);
        self.update(review, |demand| demand.wanted += 1);
        self.serve();
        self.arrivals
    }

    fn serve(&mut self) {
        while self.in_flight < self.allowed {
            let Some(review) = self.shares.next_served().cloned() else { return };
            let Some((_, start)) = self.waiting.extract_if((review.clone(), 0).., |_, _| true).next() else { return };
            self.in_flight += 1;
            self.update(&review, |demand| (demand.held, demand.wanted) = (demand.held + 1, demand.wanted - 1));
            // A call that has just given up frees the slot as it is dropped.
            let _ = start.send(());
        }
    }

    fn update(&mut self, review: &ReviewRef, change: impl FnOnce(&mut Demand)) {
        let mut demand = self.shares.demand(review);
        change(&mut demand);
        self.shares.set(review, demand);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn free(slots: &Slots) -> usize {
        let review = ReviewRef::new("shop", "1");
        let taken: Vec<Slot> = std::iter::from_fn(|| slots.take(&review).now_or_never()).collect();
        taken.len()
    }

    #[tokio::test]
    async fn a_burst_of_rate_limits_halves_the_slots_once_and_successes_win_them_back() {
        let (slots, review) = (Slots::new(8), ReviewRef::new("shop", "1"));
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
        let (slots, [large, small, other]) = (
            Slots::new(4),
            [("shop", "1"), ("shop", "2"), ("bank", "3")].map(|(tenant, id)| ReviewRef::new(tenant, id)),
        );
        let mut held: Vec<Slot> = (0..4).map(|_| slots.take(&large).now_or_never().unwrap()).collect();
        let mut line = [&large, &large, &small, &other].map(|review| Box::pin(slots.take(review)));
        assert!(line.iter_mut().all(|call| call.now_or_never().is_none()));
        for next in [3, 2, 0, 1] {
            held.remove(0);
            held.push(line[next].as_mut().now_or_never().expect("it is this call's turn"));
        }
        drop(held);
        assert_eq!(slots.table.lock().shares.shortfalls(4), []);
    }
}
