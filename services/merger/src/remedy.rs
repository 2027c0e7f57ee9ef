//! What to tell the user of a review that stopped at a cap.

use reviewfleet_domain::cost::{Money, Spend};
use reviewfleet_domain::plan::Step;
use reviewfleet_domain::report::{Stop, StopCause};
use reviewfleet_state::{Progress, Snapshot};

/// Says what cap would finish a review that met its own.
pub fn with_remedy(stop: Stop, review: &Snapshot, progress: &Progress, steps: &[Step]) -> Stop {
    if !stop.message.is_empty() {
        return stop;
    }
    let left: Vec<u32> = progress.undispatched().chain(progress.unfinished.iter().copied()).collect();
    let left = || left.iter().filter_map(|&job| steps.get(job as usize));
    let expected: Spend = left().map(|step| step.expected).sum();
    let reservation =
        left().map(|step| step.reservation.max(step.fallback_reservation)).fold(Spend::default(), Spend::max);

    // Where the jobs so far took more than expected, the rest will too. `expected` leaves out lookups and verification.
    let planned: Spend = steps.iter().map(|step| step.expected).sum();
    let spent = review.usage.spent;
    let needed = |of: fn(Spend) -> i64| {
        let overrun = match of(planned) - of(expected) {
            // A model that reports no usage is charged its reservation for each call, a verifier's included.
            _ if review.usage.unmetered_calls > review.usage.calls / 2 => {
                let calls = left().map(|step| f64::from(step.calls + 1) * of(step.reservation) as f64);
                return of(spent) as f64 + calls.sum::<f64>();
            }
            // Nothing shows yet what a chunk takes, and each may need a verifier as well.
            _ if !progress.read_something => 2.0,
            0 => 1.0,
            so_far => (of(spent) as f64 / so_far as f64).clamp(1.0, 4.0),
        };
        (of(spent) + of(reservation)) as f64 + of(expected) as f64 * overrun * 1.3
    };
    let ceiling = review.info.ceiling;
    let (what, advice) = match stop.cause {
        StopCause::CostCap => {
            let cents = (Money(needed(|spend| spend.cost.0) as i64).dollars() * 100.0).ceil() as i64;
            // Rounded down, so that what is advised is never above the ceiling.
            let in_cents = |cap: Money| cap.0 / Money::from_dollars(0.01).0;
            let cap = Cap {
                key: "max_cost",
                now: in_cents(review.caps.cost),
                ceiling: ceiling.map(|most| in_cents(most.cost)),
            };
            let what = format!("the cost cap of {}, of which {} is spent", review.caps.cost, spent.cost);
            (what, cap.advice(cents, |cents| format!("{}.{:02}", cents / 100, cents % 100)))
        }
        StopCause::TokenCap => {
            let tokens = ((needed(|spend| spend.tokens) / 1000.0).ceil() * 1000.0) as i64;
            let cap = Cap { key: "max_tokens", now: review.caps.tokens, ceiling: ceiling.map(|most| most.tokens) };
            let what = format!("the cap of {} tokens, of which {} are spent", review.caps.tokens, spent.tokens);
            (what, cap.advice(tokens, |tokens| tokens.to_string()))
        }
        _ => return stop,
    };
    Stop { message: format!("The next call could pass {what}. {advice}; nothing is paid for twice."), ..stop }
}

/// One of a review's two caps, in whole cents or in tokens.
struct Cap {
    key: &'static str,
    now: i64,
    ceiling: Option<i64>,
}

impl Cap {
    /// Never names a flag with more than the fleet would allow.
    fn advice(&self, needed: i64, written: impl Fn(i64) -> String) -> String {
        // The cap that was just met has shown such an estimate to be wrong.
        let needed = if needed > self.now { needed } else { self.now.saturating_mul(2).max(1) };
        let flag = |value| format!("`--{} {}`", self.key.replace('_', "-"), written(value));
        let Some(ceiling) = self.ceiling.filter(|&ceiling| ceiling < needed) else {
            return format!("Run it again with {} to finish it", flag(needed));
        };
        let (key, needed) = (self.key, written(needed));
        let operator =
            format!("To finish it, the fleet's operator may have to raise the coordinator's `{key}` to {needed}");
        match self.now < ceiling {
            true => format!("{operator}. Until then, run it again with {} to read more", flag(ceiling)),
            false => format!("{operator}. Then run it again"),
        }
    }
}
