//! The one statement of fairness, by which the merger shares out jobs and a worker shares out model calls.
//!
//! The next slot goes to the tenant that has the fewest, and within that tenant to the review that has the fewest.
//! Among equals it goes to the one that has waited longest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::ReviewRef;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    /// The slots that it occupies now.
    pub held: usize,
    /// The further slots that it could use now.
    pub wanted: usize,
}

/// A tenant or a review.
#[derive(Clone, Copy)]
struct Party {
    demand: Demand,
    /// When it arrived or was last served, as a count of such events.
    waiting_since: u64,
}

impl Party {
    /// The rank of its claim to one more slot than `count`. The lowest rank is served first, and a slot that is
    /// occupied already stays where it is.
    fn rank(self, count: usize) -> (usize, bool, u64) {
        (count, count >= self.demand.held, self.waiting_since)
    }
}

struct Tenant {
    waiting_since: u64,
    reviews: BTreeMap<ReviewRef, Party>,
}

impl Tenant {
    fn party(&self) -> Party {
        let sum = |part: fn(Demand) -> usize| self.reviews.values().map(|review| part(review.demand)).sum();
        Party {
            demand: Demand { held: sum(|it| it.held), wanted: sum(|it| it.wanted) },
            waiting_since: self.waiting_since,
        }
    }
}

/// What each review holds and wants.
#[derive(Default)]
pub struct Shares {
    tenants: BTreeMap<String, Tenant>,
    events: u64,
    ignores_arrival: bool,
}

impl Shares {
    /// Those that were never served come first, in the order of their names. Processes that learn of the same reviews
    /// in different orders then still agree on whose turn it is.
    pub fn ignoring_arrival() -> Self {
        Self { ignores_arrival: true, ..Self::default() }
    }

    pub fn demand(&self, at: &ReviewRef) -> Demand {
        let review = self.tenants.get(&at.tenant).and_then(|tenant| tenant.reviews.get(at));
        review.map(|review| review.demand).unwrap_or_default()
    }

    /// A review that now holds more than before has been served. One that holds and wants nothing is forgotten.
    pub fn set(&mut self, at: &ReviewRef, demand: Demand) {
        self.events += 1;
        let waiting_since = if self.ignores_arrival { 0 } else { self.events };
        let tenant =
            self.tenants.entry(at.tenant.clone()).or_insert(Tenant { waiting_since, reviews: BTreeMap::new() });
        let review = tenant.reviews.entry(at.clone()).or_insert(Party { demand, waiting_since });
        if demand.held > std::mem::replace(&mut review.demand, demand).held {
            (review.waiting_since, tenant.waiting_since) = (self.events, self.events);
        }
        if demand == Demand::default() {
            tenant.reviews.remove(at);
        }
        if tenant.reviews.is_empty() {
            self.tenants.remove(&at.tenant);
        }
    }

    /// The review that gets the next free slot.
    pub fn next_served(&self) -> Option<&ReviewRef> {
        fn first<T>(parties: impl Iterator<Item = (T, Party)>) -> Option<T> {
            let waiting = parties.filter(|(_, party)| party.demand.wanted > 0);
            waiting.min_by_key(|(_, party)| party.rank(party.demand.held)).map(|(name, _)| name)
        }
        let tenant = first(self.tenants.values().map(|tenant| (tenant, tenant.party())))?;
        first(tenant.reviews.iter().map(|(at, review)| (at, *review)))
    }

    /// How many slots each review lacks of its share of `capacity`. It may take them even while others hold too many.
    pub fn shortfalls(&self, capacity: usize) -> Vec<(&ReviewRef, usize)> {
        let parts = divide(capacity, self.tenants.values().map(Tenant::party).collect());
        let mut shortfalls = Vec::new();
        for (tenant, part) in self.tenants.values().zip(parts) {
            let shares = tenant.reviews.iter().zip(divide(part, tenant.reviews.values().copied().collect()));
            shortfalls.extend(shares.map(|((at, review), share)| (at, share.saturating_sub(review.demand.held))));
        }
        shortfalls
    }
}

/// Gives out `capacity` slots one by one, starting from none, and returns how many each party got.
fn divide(capacity: usize, parties: Vec<Party>) -> Vec<usize> {
    let claim = |index: usize, count: usize| {
        let party = parties[index];
        (count < party.demand.held + party.demand.wanted).then(|| Reverse((party.rank(count), index)))
    };
    let mut claims: BinaryHeap<_> = (0..parties.len()).filter_map(|index| claim(index, 0)).collect();
    let mut counts = vec![0; parties.len()];
    for _ in 0..capacity {
        let Some(Reverse((_, index))) = claims.pop() else { break };
        counts[index] += 1;
        claims.extend(claim(index, counts[index]));
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tenant, the review, what it holds and what it wants, in the order of arrival.
    type Reviews = &'static [(&'static str, &'static str, usize, usize)];

    fn shares_of(reviews: Reviews) -> Shares {
        let mut shares = Shares::default();
        for &(tenant, id, held, wanted) in reviews {
            shares.set(&ReviewRef::new(tenant, id), Demand { held, wanted });
        }
        shares
    }

    #[test]
    fn tenants_share_the_capacity_and_reviews_share_their_tenants_part() {
        let cases: [(&str, Reviews, &[usize]); 8] = [
            ("one review takes all", &[("a", "1", 4, 99)], &[6]),
            ("a small review does not wait for a large one", &[("a", "1", 10, 99), ("a", "2", 0, 2)], &[0, 2]),
            ("nor does another tenant", &[("a", "1", 10, 99), ("b", "1", 0, 99)], &[0, 5]),
            ("what one cannot use goes to the other", &[("a", "1", 0, 99), ("b", "1", 0, 1)], &[9, 1]),
            ("many reviews count as one tenant", &[("a", "1", 0, 9), ("a", "2", 0, 9), ("b", "1", 0, 9)], &[3, 2, 5]),
            ("the remainder stays where it is", &[("a", "1", 3, 9), ("a", "2", 4, 9), ("a", "3", 3, 9)], &[0, 0, 0]),
            (
                "and else goes to who waited longest",
                &[("a", "3", 3, 9), ("a", "1", 3, 9), ("a", "2", 3, 9)],
                &[0, 0, 1],
            ),
            ("nothing is wanted", &[("a", "1", 3, 0)], &[0]),
        ];
        for (case, reviews, expected) in cases {
            let shortfalls: Vec<usize> = shares_of(reviews).shortfalls(10).into_iter().map(|(_, lack)| lack).collect();
            assert_eq!(shortfalls, expected, "{case}");
        }
    }

    #[test]
    fn the_next_slot_goes_to_the_tenant_and_then_the_review_with_the_fewest() {
        let cases: [(&str, Reviews, Option<&str>); 5] = [
            ("the tenant comes first", &[("a", "1", 2, 0), ("a", "2", 0, 1), ("b", "3", 1, 1)], Some("3")),
            ("and then the review", &[("a", "1", 2, 1), ("a", "2", 1, 1)], Some("2")),
            ("equals go in order of arrival", &[("b", "1", 1, 1), ("a", "2", 1, 1)], Some("1")),
            ("who was served goes last", &[("a", "1", 0, 2), ("b", "2", 1, 1), ("a", "1", 1, 1)], Some("2")),
            ("nobody waits", &[("a", "1", 2, 0)], None),
        ];
        for (case, reviews, expected) in cases {
            assert_eq!(shares_of(reviews).next_served().map(|at| at.id.as_str()), expected, "{case}");
        }
    }

    #[test]
    fn a_review_that_holds_and_wants_nothing_is_forgotten() {
        assert!(shares_of(&[("a", "1", 2, 1), ("a", "1", 0, 0)]).tenants.is_empty());
    }
}
