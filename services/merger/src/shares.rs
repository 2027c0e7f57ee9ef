//! Shares the workers evenly among tenants, and each tenant's part evenly among its reviews.
//!
//! The queue is served in order, so it is kept short: a job is dispatched only when it is its review's turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use reviewfleet_state::ReviewRef;
use tokio::sync::Notify;

/// With fewer slots than this, one is too much to keep free.
const SLOTS_TO_SPARE_ONE: usize = 8;

/// How many jobs may be out at once: enough to fill the slots, and a quarter more to wait in the queue.
pub fn capacity(slots: usize) -> usize {
    slots + (slots / 4).max(1)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// Jobs that are queued or running.
    pub held: usize,
    /// Jobs that could be dispatched now.
    pub wanted: usize,
    /// Whether its jobs make several calls at once.
    pub is_broad: bool,
}

/// A review or a tenant.
#[derive(Clone, Copy, Debug, Default)]
struct Claimant {
    load: Load,
    /// Higher for one that has been served more recently.
    served: u64,
}

#[derive(Default)]
pub struct Shares(Mutex<Table>);

#[derive(Default)]
struct Table {
    slots: usize,
    servings: u64,
    /// In the order of their tenants.
    reviews: BTreeMap<ReviewRef, Entry>,
}

#[derive(Default)]
struct Entry {
    claimant: Claimant,
    granted: usize,
    bell: Arc<Notify>,
}

/// A review's place at the table, until it is dropped.
pub struct Seat {
    shares: Arc<Shares>,
    at: ReviewRef,
    bell: Arc<Notify>,
}

impl Shares {
    pub fn seat(self: &Arc<Self>, at: &ReviewRef) -> Seat {
        let bell = Arc::clone(&self.table().reviews.entry(at.clone()).or_default().bell);
        Seat { shares: Arc::clone(self), at: at.clone(), bell }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock()
    }
}

impl Seat {
    /// How many jobs the review may dispatch now. They count as held until it says otherwise.
    pub fn take(&self, slots: usize, load: Load) -> usize {
        let table = &mut *self.shares.table();
        let before = table.reviews.get(&self.at).map(|entry| entry.claimant.load);
        if (table.slots, before) != (slots, Some(load)) {
            table.slots = slots;
            // Another merger may have served it.
            table.record(&self.at, load, before.is_some_and(|before| load.held > before.held));
            table.deal(&self.at);
        }
        let granted = table.reviews.get_mut(&self.at).map_or(0, |entry| std::mem::take(&mut entry.granted));
        if granted > 0 {
            table.record(&self.at, Load { held: load.held + granted, wanted: load.wanted - granted, ..load }, true);
        }
        granted
    }

    /// Leaves the turn to others, for a review that cannot move.
    pub fn pass(&self) {
        let slots = self.shares.table().slots;
        self.take(slots, Load::default());
    }

    /// Resolves when the end of another review's job has made room for this one.
    pub async fn turn(&self) {
        self.bell.notified().await;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut table = self.shares.table();
        table.reviews.remove(&self.at);
        table.deal(&self.at);
    }
}

impl Table {
    fn record(&mut self, at: &ReviewRef, load: Load, was_served: bool) {
        self.servings += 1;
        let claimant = &mut self.reviews.entry(at.clone()).or_default().claimant;
        *claimant = Claimant { load, served: if was_served { self.servings } else { claimant.served } };
    }

    /// Broad jobs keep the workers' calls going without a queue, and take so long that a newcomer must not wait for
    /// one to end. So while there are plenty of them, one place is kept free.
    fn capacity(&self) -> usize {
        let broad = self.reviews.values().map(|entry| entry.claimant.load).filter(|load| load.is_broad);
        let is_crowded = broad.map(|load| load.held + load.wanted).sum::<usize>() > self.slots;
        if is_crowded && self.slots >= SLOTS_TO_SPARE_ONE { self.slots - 1 } else { capacity(self.slots) }
    }

    /// Works out every review's grant, and rings for those but `asker` that had none.
    fn deal(&mut self, asker: &ReviewRef) {
        let capacity = self.capacity();
        let mut entries: Vec<_> = self.reviews.iter_mut().collect();
        let mut tenants: Vec<_> = entries.chunk_by_mut(|a, b| a.0.tenant == b.0.tenant).collect();
        let reviews: Vec<Vec<Claimant>> =
            tenants.iter().map(|entries| entries.iter().map(|(_, entry)| entry.claimant).collect()).collect();
        let grants = grants(capacity, &reviews).into_iter().flatten();
        for ((at, entry), granted) in tenants.iter_mut().flat_map(|entries| entries.iter_mut()).zip(grants) {
            if granted > 0 && entry.granted == 0 && *at != asker {
                entry.bell.notify_one();
            }
            entry.granted = granted;
        }
    }
}

/// How many more jobs each review of each tenant may dispatch.
fn grants(capacity: usize, tenants: &[Vec<Claimant>]) -> Vec<Vec<usize>> {
    let together = |reviews: &Vec<Claimant>| Claimant {
        load: Load {
            held: reviews.iter().map(|review| review.load.held).sum(),
            wanted: reviews.iter().map(|review| review.load.wanted).sum(),
            ..Load::default()
        },
        served: reviews.iter().map(|review| review.served).max().unwrap_or(0),
    };
    let parts = divide(capacity, &tenants.iter().map(together).collect::<Vec<_>>());
    let within = |(reviews, part): (&Vec<Claimant>, usize)| {
        divide(part, reviews)
            .into_iter()
            .zip(reviews)
            .map(|(due, review)| due.saturating_sub(review.load.held))
            .collect()
    };
    tenants.iter().zip(parts).map(within).collect()
}

/// How many jobs each claimant is due: the same for all, except that none gets more than it can use. What does not divide
/// evenly stays with those that hold it, and then goes to those that were served longest ago.
fn divide(capacity: usize, claimants: &[Claimant]) -> Vec<usize> {
    let demand = |claimant: &Claimant| claimant.load.held + claimant.load.wanted;
    let total_at = |level: usize| claimants.iter().map(|claimant| demand(claimant).min(level)).sum::<usize>();
    let levels: Vec<usize> = (1..=capacity).collect();
    let level = levels.partition_point(|&level| total_at(level) <= capacity);

    let mut dues: Vec<usize> = claimants.iter().map(|claimant| demand(claimant).min(level)).collect();
    let mut hungry: Vec<usize> = (0..claimants.len()).filter(|&at| demand(&claimants[at]) > level).collect();
    hungry.sort_by_key(|&at| (claimants[at].load.held <= level, claimants[at].served));
    hungry.into_iter().take(capacity - total_at(level)).for_each(|at| dues[at] += 1);
    dues
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tenants_share_the_workers_and_reviews_share_their_tenants_part() {
        /// Held, wanted and served.
        type Review = (usize, usize, u64);
        type ByTenant<T> = &'static [&'static [T]];
        let cases: [(&str, ByTenant<Review>, ByTenant<usize>); 8] = [
            ("one review takes all", &[&[(4, 99, 1)]], &[&[6]]),
            ("a small review does not wait for a large one", &[&[(10, 99, 1), (0, 2, 0)]], &[&[0, 2]]),
            ("nor does another tenant", &[&[(10, 99, 1)], &[(0, 99, 0)]], &[&[0], &[5]]),
            ("what one cannot use goes to the other", &[&[(0, 99, 0)], &[(0, 1, 0)]], &[&[9], &[1]]),
            ("many reviews count as one tenant", &[&[(0, 9, 0); 5], &[(0, 99, 0)]], &[&[1; 5], &[5]]),
            ("the remainder stays where it is", &[&[(3, 9, 1), (4, 9, 3), (3, 9, 2)]], &[&[0, 0, 0]]),
            ("and then takes turns", &[&[(3, 9, 2), (3, 9, 3), (3, 9, 1)]], &[&[0, 0, 1]]),
            ("nothing is wanted", &[&[(3, 0, 1)], &[(0, 0, 0)]], &[&[0], &[0]]),
        ];
        for (case, tenants, expected) in cases {
            let claimant =
                |&(held, wanted, served): &Review| Claimant { load: Load { held, wanted, ..Load::default() }, served };
            let tenants: Vec<Vec<_>> = tenants.iter().map(|reviews| reviews.iter().map(claimant).collect()).collect();
            assert_eq!(grants(10, &tenants), expected, "{case}");
        }
    }
}
