//! One cap for all the reviews of a run. They run one at a time, and each is capped at what is left.

use reviewfleet_domain::Result;
use reviewfleet_domain::cost::{AskedCaps, Money, Spend};
use reviewfleet_domain::report::{Report, StopCause, Usage};
use reviewfleet_eval::Allowance;

use super::Eval;
use crate::settings::Settings;

pub struct Budget {
    pub asked: AskedCaps,
    cap: Spend,
    paid: Spend,
    is_priced: bool,
    /// A review has stopped at this cap, so that no other is worth starting.
    pub is_spent: bool,
}

impl Budget {
    pub fn new(eval: &Eval, settings: &Settings) -> Result<Self> {
        let asked = AskedCaps {
            max_cost: eval.max_cost.or(settings.max_cost),
            max_tokens: eval.max_tokens.or(settings.max_tokens),
        };
        Ok(Self { asked, cap: asked.under(asked, [])?, paid: Spend::default(), is_priced: true, is_spent: false })
    }

    /// A review's caps count all of its runs, so they are raised by what it had used before.
    pub fn caps(&self, before: &Usage, own: AskedCaps, is_priced: bool) -> AskedCaps {
        let room = self.room(before);
        let cost = own.max_cost.map_or(room.cost.dollars(), |own| own.min(room.cost.dollars()));
        AskedCaps {
            max_cost: (is_priced || self.asked.max_cost.is_some()).then_some(cost),
            max_tokens: Some(room.tokens.unsigned_abs().min(own.max_tokens.unwrap_or(u64::MAX))),
        }
    }

    pub fn charge(&mut self, before: &Usage, report: &Report) {
        let (room, usage) = (self.room(before), &report.usage);
        // A lower cap of the set-up or the fleet ends only that review.
        self.is_spent |= match report.stop.as_ref().map(|stop| stop.cause) {
            Some(StopCause::CostCap) => usage.max_cost_usd.is_some_and(|cap| Money::from_dollars(cap) >= room.cost),
            Some(StopCause::TokenCap) => usage.max_tokens >= room.tokens.unsigned_abs(),
            _ => false,
        };
        self.paid = self.paid + less(spent(usage), spent(before));
        self.is_priced &= usage.cost_usd.is_some();
    }

    /// For a review whose bill cannot be read.
    pub fn give_up(&mut self) {
        (self.is_spent, self.is_priced) = (true, false);
    }

    pub fn allowance(&self) -> Allowance {
        Allowance {
            paid_usd: self.is_priced.then(|| self.paid.cost.dollars()),
            paid_tokens: self.paid.tokens.unsigned_abs(),
            max_cost_usd: self.cap.cost.dollars(),
            max_tokens: self.cap.tokens.unsigned_abs(),
        }
    }

    fn room(&self, before: &Usage) -> Spend {
        less(self.cap, self.paid) + spent(before)
    }
}

fn spent(usage: &Usage) -> Spend {
    let tokens = i64::try_from(usage.charged_tokens).unwrap_or(i64::MAX);
    Spend { cost: Money::from_dollars(usage.cost_usd.unwrap_or_default()), tokens }
}

fn less(whole: Spend, part: Spend) -> Spend {
    Spend { cost: Money(whole.cost.0 - part.cost.0), tokens: whole.tokens - part.tokens }.max(Spend::default())
}
