//! One cap for all the reviews of a run. They run one at a time, and each is capped at what is left.

use reviewfleet_domain::Result;
use reviewfleet_domain::cost::{AskedCaps, Money, Spend};
use reviewfleet_domain::report::{Report, StopCause, Usage};

use crate::Spending;

pub struct Budget {
    pub asked: AskedCaps,
    cap: Spend,
    paid: Spend,
    is_priced: bool,
    /// A review has stopped at this cap, so no other is started.
    pub is_spent: bool,
}

impl Budget {
    pub fn new(asked: AskedCaps) -> Result<Self> {
        Ok(Self { asked, cap: asked.under(asked, [])?, paid: Spend::default(), is_priced: true, is_spent: false })
    }

    /// A review's caps count all of its runs, so they are raised by what it had used before.
    pub fn caps(&self, before: &Usage, own: AskedCaps, is_priced: bool) -> AskedCaps {
        let remaining = self.remaining(before);
        let cost = own.max_cost.map_or(remaining.cost.dollars(), |own| own.min(remaining.cost.dollars()));
        AskedCaps {
            max_cost: (is_priced || self.asked.max_cost.is_some()).then_some(cost),
            max_tokens: Some(remaining.tokens.unsigned_abs().min(own.max_tokens.unwrap_or(u64::MAX))),
        }
    }

    pub fn charge(&mut self, before: &Usage, report: &Report) {
        let (remaining, usage) = (self.remaining(before), &report.usage);
        // A lower cap of the set-up or the fleet ends only that review.
        self.is_spent |= match report.stop.as_ref().map(|stop| stop.cause) {
            Some(StopCause::CostCap) => {
                usage.max_cost_usd.is_some_and(|cap| Money::from_dollars(cap) >= remaining.cost)
            }
            Some(StopCause::TokenCap) => usage.max_tokens >= remaining.tokens.unsigned_abs(),
            _ => false,
        };
        self.paid = self.paid + minus(spent(usage), spent(before));
        self.is_priced &= usage.cost_usd.is_some();
    }

    /// Ends the run after a review whose bill cannot be read.
    pub fn mark_unknown(&mut self) {
        (self.is_spent, self.is_priced) = (true, false);
    }

    pub fn spending(&self) -> Spending {
        Spending {
            paid_usd: self.is_priced.then(|| self.paid.cost.dollars()),
            paid_tokens: self.paid.tokens.unsigned_abs(),
            max_cost_usd: self.cap.cost.dollars(),
            max_tokens: self.cap.tokens.unsigned_abs(),
        }
    }

    fn remaining(&self, before: &Usage) -> Spend {
        minus(self.cap, self.paid) + spent(before)
    }
}

fn spent(usage: &Usage) -> Spend {
    let tokens = i64::try_from(usage.charged_tokens).unwrap_or(i64::MAX);
    Spend { cost: Money::from_dollars(usage.cost_usd.unwrap_or_default()), tokens }
}

fn minus(whole: Spend, part: Spend) -> Spend {
    Spend { cost: Money(whole.cost.0 - part.cost.0), tokens: whole.tokens - part.tokens }.max(Spend::default())
}
