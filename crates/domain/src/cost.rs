//! What a review has used and may use.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::models::ModelSpec;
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

    /// What is left of a cap once `used` is spent.
    pub fn less(self, used: Self) -> Self {
        Self { cost: Money(self.cost.0 - used.cost.0), tokens: self.tokens - used.tokens }.max(Self::default())
    }

    pub fn max(self, other: Self) -> Self {
        Self { cost: self.cost.max(other.cost), tokens: self.tokens.max(other.tokens) }
    }

    pub fn min(self, other: Self) -> Self {
        Self { cost: self.cost.min(other.cost), tokens: self.tokens.min(other.tokens) }
    }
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
        let unpriced = models.into_iter().find(|model| !model.has_prices());
        if let Some(model) = unpriced.filter(|_| self.max_cost.or(ceiling.max_cost).is_some()) {
            return Err(Error::config(format!(
                "`max_cost` needs the prices of `{}`: set `model.input_price` and `model.output_price` \
                 (dollars per million tokens), or cap `max_tokens` instead",
                model.name
            )));
        }
        Ok(self.clamped(ceiling.as_ceiling(), Self::HIGHEST))
    }

    /// The most that any review may have, where these are the operator's settings.
    pub fn as_ceiling(self) -> Spend {
        self.clamped(Self::HIGHEST, Self::DEFAULT)
    }

    /// A sentence for each cap that was asked for and that `ceiling` lowers.
    pub fn lowered_by(self, ceiling: Spend) -> Vec<String> {
        let asked = self.clamped(Self::HIGHEST, Spend::default());
        let notice = |asked: String, allowed: String, key: &str| {
            format!(
                "The cap is {allowed}, not the {asked} that was asked for: the coordinator's `{key}` allows no more."
            )
        };
        let cost =
            (asked.cost > ceiling.cost).then(|| notice(asked.cost.to_string(), ceiling.cost.to_string(), "max_cost"));
        let tokens = (asked.tokens > ceiling.tokens)
            .then(|| notice(asked.tokens.to_string(), format!("{} tokens", ceiling.tokens), "max_tokens"));
        cost.into_iter().chain(tokens).collect()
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
    use crate::models::Prices;

    fn model(prices: Option<Prices>) -> ModelSpec {
        ModelSpec { prices, ..ModelSpec::default() }
    }

    #[test]
    fn the_ceiling_clamps_what_is_asked() {
        let cost = |max_cost| AskedCaps { max_cost, max_tokens: None };
        let cases = [(None, None, 25.0), (Some(3.0), None, 3.0), (Some(99.0), None, 25.0), (None, Some(60.0), 60.0)];
        for (asked, ceiling, expected) in cases {
            let cap = cost(asked).under(cost(ceiling), [&model(Some(Prices::default()))]).unwrap();
            assert_eq!(cap.cost, Money::from_dollars(expected));
            assert_eq!(cost(asked).lowered_by(cap).len(), usize::from(asked == Some(99.0)));
        }
        assert!(cost(None).under(cost(None), [&model(None)]).is_ok());
        assert!(cost(Some(1.0)).under(cost(None), [&model(None)]).unwrap_err().message.contains("model.input_price"));
        assert!(cost(Some(f64::NAN)).under(cost(None), []).is_err());
    }
}
