//! The calls that a worker may have in flight: halved by a rate limit, and won back one at a time.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

/// Rate limits that arrive this close together answer the same burst.
const BURST: Duration = Duration::from_secs(1);

pub struct Slots {
    free: Semaphore,
    most: usize,
    pace: Mutex<Pace>,
}

struct Pace {
    allowed: usize,
    /// Slots in use that are not to be handed out again.
    owed: usize,
    successes: usize,
    lowered: Option<Instant>,
}

pub struct Slot<'a>(&'a Slots);

impl Slots {
    pub fn new(most: usize) -> Self {
        Self {
            free: Semaphore::new(most),
            most,
            pace: Mutex::new(Pace { allowed: most, owed: 0, successes: 0, lowered: None }),
        }
    }

    /// First come, first served.
    pub async fn take(&self) -> Slot<'_> {
        self.free.acquire().await.expect("the semaphore is never closed").forget();
        Slot(self)
    }

    pub fn rate_limited(&self) {
        let mut pace = self.pace();
        if pace.lowered.is_none_or(|at| at.elapsed() >= BURST) {
            let cut = pace.allowed / 2;
            pace.owed += cut - self.free.forget_permits(cut);
            (pace.allowed, pace.successes, pace.lowered) = (pace.allowed - cut, 0, Some(Instant::now()));
        }
    }

    pub fn succeeded(&self) {
        let mut pace = self.pace();
        pace.successes += 1;
        if pace.allowed < self.most && pace.successes >= pace.allowed {
            (pace.allowed, pace.successes) = (pace.allowed + 1, 0);
            self.give_back(&mut pace);
        }
    }

    fn give_back(&self, pace: &mut Pace) {
        match pace.owed.checked_sub(1) {
            Some(owed) => pace.owed = owed,
            None => self.free.add_permits(1),
        }
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.give_back(&mut self.0.pace());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_burst_of_rate_limits_halves_the_slots_once_and_successes_win_them_back() {
        let slots = Slots::new(8);
        let mut held = Vec::new();
        for _ in 0..6 {
            held.push(slots.take().await);
        }
        (0..6).for_each(|_| slots.rate_limited());
        drop(held);
        assert_eq!(slots.free.available_permits(), 4);
        (0..4).for_each(|_| slots.succeeded());
        assert_eq!(slots.free.available_permits(), 5);
        (0..100).for_each(|_| slots.succeeded());
        assert_eq!(slots.free.available_permits(), 8);
    }
}
