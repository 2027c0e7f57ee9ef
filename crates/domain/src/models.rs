//! What a plan knows of each model: what decides its answers, its limits, and what a call can cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cost::{Money, Spend, Tokens};

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub long_prompt: Option<LongPrompt>,
    /// The model's own are unknown, so these are the dearest of any that is known.
    pub assumed: bool,
}

/// The whole of a request costs more once its input passes a size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LongPrompt {
    pub above_tokens: u64,
    pub input_factor: f64,
    pub output_factor: f64,
}

impl Prices {
    fn of_one_request(&self, tokens: Tokens) -> Money {
        match self.long_prompt.filter(|tier| tokens.input > tier.above_tokens) {
            Some(tier) => self.scaled(tokens, tier.input_factor, tier.output_factor),
            None => self.of_short_requests(tokens),
        }
    }

    /// For the sum of many requests, whose size says nothing of the size of each.
    pub fn of_short_requests(&self, tokens: Tokens) -> Money {
        self.scaled(tokens, 1.0, 1.0)
    }

    fn scaled(&self, tokens: Tokens, input_factor: f64, output_factor: f64) -> Money {
        let fresh = tokens.input.saturating_sub(tokens.cache_read.saturating_add(tokens.cache_write));
        let input = fresh as f64 * self.input
            + tokens.cache_read as f64 * self.cache_read
            + tokens.cache_write as f64 * self.cache_write;
        Money::from_dollars((input * input_factor + tokens.output as f64 * self.output * output_factor) / 1e6)
    }
}

/// How to reach the model is the worker's business.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelSpec {
    pub provider: String,
    pub name: String,
    /// The further settings that decide its answers, in words, such as "effort high". Empty if none is set.
    pub variant: String,
    pub context_window: u32,
    pub max_output_tokens: u32,
    /// `None` for a model on this machine, which costs nothing.
    pub prices: Option<Prices>,
    pub overhead: Overhead,
    /// Takes a call that this model refuses or cannot serve.
    pub fallback: Option<Box<ModelSpec>>,
}

/// What a program between us and the model may use beyond the request and its output limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overhead {
    pub input_tokens: u32,
    pub output_tokens: u32,
    /// Further requests, each as large as the first.
    pub turns: u32,
}

impl ModelSpec {
    /// Names the model in metrics and in rate limits, which all of its variants share.
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider, self.name)
    }

    /// Equal for models whose answers can stand in for each other. Limits and prices are no part of it.
    pub fn identity(&self) -> String {
        if self.variant.is_empty() { self.id() } else { format!("{} ({})", self.id(), self.variant) }
    }

    /// This model, and each that may take over its calls, in that order.
    pub fn with_fallbacks(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |model| model.fallback.as_deref())
    }

    pub fn spend(&self, tokens: Tokens) -> Spend {
        let total = i64::try_from(tokens.input.saturating_add(tokens.output)).unwrap_or(i64::MAX);
        Spend { cost: self.prices.map_or(Money(0), |prices| prices.of_one_request(tokens)), tokens: total }
    }

    /// Whether a cost cap can limit any of the calls that start with this model.
    pub fn has_prices(&self) -> bool {
        self.with_fallbacks().any(|model| model.prices.is_some())
    }

    /// The most that a request of this size can cost.
    pub fn upper_bound(&self, request_bytes: usize) -> Spend {
        let turn = self.spend(self.dearest_turn(request_bytes));
        (0..=self.overhead.turns).map(|_| turn).sum()
    }

    /// The tokens behind [`Self::upper_bound`].
    pub fn worst_case(&self, request_bytes: usize) -> Tokens {
        let (turn, turns) = (self.dearest_turn(request_bytes), u64::from(self.overhead.turns) + 1);
        let [input, cache_read, cache_write, output] =
            [turn.input, turn.cache_read, turn.cache_write, turn.output].map(|count| count.saturating_mul(turns));
        Tokens { input, cache_read, cache_write, output }
    }

    /// A token is at least a byte, the dearest input price applies, and the answer takes all the room it has.
    fn dearest_turn(&self, request_bytes: usize) -> Tokens {
        /// Providers add their own framing, and instructions for structured output.
        const HIDDEN_TOKENS: u64 = 1_000;
        let input = request_bytes as u64 + HIDDEN_TOKENS + u64::from(self.overhead.input_tokens);
        let output = u64::from(self.max_output_tokens) + u64::from(self.overhead.output_tokens);
        let plain = Tokens { input, output, ..Tokens::default() };
        let cases = [Tokens { cache_read: input, ..plain }, Tokens { cache_write: input, ..plain }, plain];
        cases.into_iter().max_by_key(|case| self.spend(*case).cost).unwrap_or(plain)
    }
}

/// The models that the operator offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Models {
    pub main: Option<ModelSpec>,
    /// For custom agents to name. The one called `ultra` serves that tier.
    pub named: BTreeMap<String, ModelSpec>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(long_prompt: Option<LongPrompt>) -> ModelSpec {
        let prices =
            Prices { input: 4.0, output: 20.0, cache_read: 0.4, cache_write: 5.0, long_prompt, assumed: false };
        ModelSpec { max_output_tokens: 1000, prices: Some(prices), ..ModelSpec::default() }
    }

    #[test]
    fn cached_tokens_have_their_own_prices() {
        let tokens = Tokens { input: 1_000_000, cache_read: 500_000, cache_write: 100_000, output: 10_000 };
        assert_eq!(model(None).spend(tokens), Spend { cost: Money::from_dollars(2.5), tokens: 1_010_000 });
    }

    #[test]
    fn all_of_a_long_request_costs_more() {
        let model = model(Some(LongPrompt { above_tokens: 100_000, input_factor: 2.0, output_factor: 1.5 }));
        let cost = |input| model.spend(Tokens { input, output: 1000, ..Tokens::default() }).cost.dollars();
        assert_eq!([cost(100_000), cost(200_000)], [0.42, 1.63]);
        assert!(model.upper_bound(100_000).cost.dollars() > 1.0, "its bytes could be that many tokens");
    }

    #[test]
    fn the_bound_covers_a_token_per_byte_written_to_the_cache_in_every_turn() {
        let worst = |input, output| model(None).spend(Tokens { input, cache_write: input, cache_read: 0, output });
        assert_eq!(model(None).upper_bound(5000), worst(6000, 1000));
        let program =
            ModelSpec { overhead: Overhead { input_tokens: 100, output_tokens: 10, turns: 1 }, ..model(None) };
        assert_eq!(program.upper_bound(5000), worst(6100, 1010) + worst(6100, 1010));
    }
}
