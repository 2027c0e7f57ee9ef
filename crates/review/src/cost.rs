//! Models, their prices, and what a review has used and may use.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Billionths of a dollar, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub i64);

impl Money {
    pub fn from_dollars(dollars: f64) -> Self {
        Self((dollars * 1e9).round() as i64)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = self.dollars();
        if dollars > 0.0 && dollars < 0.1 { write!(f, "${dollars:.4}") } else { write!(f, "${dollars:.2}") }
    }
}

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// All of the input, cached or not.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

/// An amount of both things that a cap limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    pub cost: Money,
    pub tokens: i64,
}

impl std::ops::Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cost: Money(self.cost.0.saturating_add(other.cost.0)), tokens: self.tokens.saturating_add(other.tokens) }
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        spends.fold(Self::default(), |sum, spend| sum + spend)
    }
}

impl Spend {
    pub fn within(self, cap: Self) -> bool {
        self.cost <= cap.cost && self.tokens <= cap.tokens
    }

    pub fn max(self, other: Self) -> Self {
        Self { cost: self.cost.max(other.cost), tokens: self.tokens.max(other.tokens) }
    }

    pub fn min(self, other: Self) -> Self {
        Self { cost: self.cost.min(other.cost), tokens: self.tokens.min(other.tokens) }
    }
}

/// What a plan knows of a model. How to reach it is the worker's business.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelSpec {
    pub provider: String,
    pub name: String,
    pub context_window: u32,
    pub max_output_tokens: u32,
    pub prices: Option<Prices>,
}

impl ModelSpec {
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider, self.name)
    }

    pub fn spend(&self, tokens: Tokens) -> Spend {
        let fresh = tokens.input.saturating_sub(tokens.cache_read.saturating_add(tokens.cache_write));
        let per_million = self.prices.map_or(0.0, |prices| {
            fresh as f64 * prices.input
                + tokens.cache_read as f64 * prices.cache_read
                + tokens.cache_write as f64 * prices.cache_write
                + tokens.output as f64 * prices.output
        });
        let total = i64::try_from(tokens.input.saturating_add(tokens.output)).unwrap_or(i64::MAX);
        Spend { cost: Money::from_dollars(per_million / 1e6), tokens: total }
    }

    /// The most that a request of this size can cost: a token is at least a byte, the dearest input price applies,
    /// and the answer takes all the room it has.
    pub fn upper_bound(&self, request_bytes: usize) -> Spend {
        /// Providers add their own framing, and instructions for structured output.
        const HIDDEN_TOKENS: u64 = 1_000;
        let input = request_bytes as u64 + HIDDEN_TOKENS;
        let plain = Tokens { input, output: self.max_output_tokens.into(), ..Tokens::default() };
        let cases = [Tokens { cache_write: input, ..plain }, Tokens { cache_read: input, ..plain }];
        cases.into_iter().map(|case| self.spend(case)).fold(self.spend(plain), Spend::max)
    }
}

/// The models that the operator offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Models {
    pub main: Option<ModelSpec>,
    /// For custom agents to name. The one called `ultra` serves that tier.
    pub named: BTreeMap<String, ModelSpec>,
}

/// Caps as someone asked for them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AskedCaps {
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
}

impl AskedCaps {
    /// Keeps every counter far inside the range that the store compares exactly.
    const HIGHEST: Spend = Spend { cost: Money(1_000_000 * 1_000_000_000), tokens: 1_000_000_000_000 };
    pub const DEFAULT: Spend = Spend { cost: Money(25 * 1_000_000_000), tokens: 20_000_000 };

    /// The caps of a review that uses `models`: what was asked, never above the operator's `ceiling`.
    pub fn under<'a>(self, ceiling: Self, models: impl IntoIterator<Item = &'a ModelSpec>) -> Result<Spend> {
        if [self.max_cost, ceiling.max_cost].into_iter().flatten().any(|cost| cost.is_nan() || cost < 0.0) {
            return Err(Error::config("`max_cost` must be a number of dollars, 0 or more"));
        }
        let unpriced = models.into_iter().find(|model| model.prices.is_none());
        if let Some(model) = unpriced.filter(|_| self.max_cost.or(ceiling.max_cost).is_some()) {
            return Err(Error::config(format!(
                "`max_cost` needs the prices of `{}`: set `model.input_price` and `model.output_price` \
                 (dollars per million tokens), or cap `max_tokens` instead",
                model.name
            )));
        }
        Ok(self.clamped(ceiling.clamped(Self::HIGHEST, Self::DEFAULT), Self::HIGHEST))
    }

    /// As a cap by themselves, where what is not set is not limited.
    pub fn alone(self) -> Option<Spend> {
        (self != Self::default()).then(|| self.clamped(Self::HIGHEST, Self::HIGHEST))
    }

    fn clamped(self, highest: Spend, otherwise: Spend) -> Spend {
        let tokens = self.max_tokens.map(|tokens| i64::try_from(tokens).unwrap_or(i64::MAX));
        Spend {
            cost: self.max_cost.map_or(otherwise.cost, Money::from_dollars).min(highest.cost),
            tokens: tokens.unwrap_or(otherwise.tokens).min(highest.tokens),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(prices: Option<Prices>) -> ModelSpec {
        ModelSpec { provider: "openai".into(), name: "m".into(), context_window: 9000, max_output_tokens: 1000, prices }
    }

    const PRICES: Prices = Prices { input: 4.0, output: 20.0, cache_read: 0.4, cache_write: 5.0 };

    #[test]
    fn cached_tokens_have_their_own_prices() {
        let tokens = Tokens { input: 1_000_000, cache_read: 500_000, cache_write: 100_000, output: 10_000 };
        assert_eq!(model(Some(PRICES)).spend(tokens), Spend { cost: Money::from_dollars(2.5), tokens: 1_010_000 });
    }

    #[test]
    fn the_bound_covers_a_token_per_byte_written_to_the_cache() {
        let model = model(Some(PRICES));
        let worst = Tokens { input: 6000, cache_write: 6000, cache_read: 0, output: 1000 };
        assert_eq!(model.upper_bound(5000), model.spend(worst));
    }

    #[test]
    fn the_ceiling_clamps_what_is_asked() {
        let cost = |max_cost| AskedCaps { max_cost, max_tokens: None };
        let cases = [(None, None, 25.0), (Some(3.0), None, 3.0), (Some(99.0), None, 25.0), (None, Some(60.0), 60.0)];
        for (asked, ceiling, expected) in cases {
            let cap = cost(asked).under(cost(ceiling), [&model(Some(PRICES))]).unwrap();
            assert_eq!(cap.cost, Money::from_dollars(expected));
        }
        assert!(cost(None).under(cost(None), [&model(None)]).is_ok());
        assert!(cost(Some(1.0)).under(cost(None), [&model(None)]).unwrap_err().message.contains("model.input_price"));
        assert!(cost(Some(f64::NAN)).under(cost(None), []).is_err());
    }
}
