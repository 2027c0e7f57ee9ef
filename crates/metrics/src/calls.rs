//! Model calls, and what they cost.

use std::time::Duration;

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::instruments::{self, Instruments, label, word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum CallOutcome {
    Answered,
    Replayed,
    Failed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TokenCounts {
    /// Cached or not.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// One request that went to a provider.
pub struct ModelCall<'a> {
    pub tenant: &'a str,
    /// The provider and the name, as reports give them.
    pub model: &'a str,
    pub provider: &'a str,
    pub name: &'a str,
    pub took: Duration,
    /// `None` if the provider did not say.
    pub tokens: Option<TokenCounts>,
    pub dollars: f64,
    /// The kind of failure, if it failed.
    pub error: Option<&'static str>,
}

pub fn model_called(call: &ModelCall) {
    let outcome = if call.error.is_some() { CallOutcome::Failed } else { CallOutcome::Answered };
    for to in instruments::all() {
        to.add_calls(call.tenant, call.model, outcome, 1);
        to.add_usage(call.tenant, call.model, call.tokens.unwrap_or_default(), call.dollars);
        let labels = |last: Option<_>| {
            let (provider, name) =
                (label("gen_ai.provider.name", call.provider), label("gen_ai.request.model", call.name));
            [word("gen_ai.operation.name", "chat"), provider, name].into_iter().chain(last).collect::<Vec<_>>()
        };
        to.call_duration.record(call.took.as_secs_f64(), &labels(call.error.map(|kind| word("error.type", kind))));
        if let Some(tokens) = call.tokens {
            to.call_tokens.record(tokens.input, &labels(Some(word("gen_ai.token.type", "input"))));
            to.call_tokens.record(tokens.output, &labels(Some(word("gen_ai.token.type", "output"))));
        }
        if let Some(kind) = call.error {
            to.provider_errors.add(1, &[label("model", call.model), word("kind", kind)]);
        }
    }
}

pub fn call_replayed(tenant: &str, model: &str) {
    for to in instruments::all() {
        to.add_calls(tenant, model, CallOutcome::Replayed, 1);
    }
}

pub fn expect_calls(tenant: &str, model: &str) {
    for to in instruments::all() {
        CallOutcome::iter().for_each(|outcome| to.add_calls(tenant, model, outcome, 0));
        to.add_usage(tenant, model, TokenCounts::default(), 0.0);
    }
}

pub fn expect_provider_errors(model: &str, kinds: &[&'static str]) {
    for to in instruments::all() {
        kinds.iter().for_each(|kind| to.provider_errors.add(0, &[label("model", model), word("kind", *kind)]));
    }
}

impl Instruments {
    fn add_calls(&self, tenant: &str, model: &str, outcome: CallOutcome, count: u64) {
        self.calls.add(count, &[label("tenant", tenant), label("model", model), word("outcome", outcome)]);
    }

    fn add_usage(&self, tenant: &str, model: &str, tokens: TokenCounts, dollars: f64) {
        for (kind, count) in [("input", tokens.input), ("cached", tokens.cached), ("output", tokens.output)] {
            self.tokens.add(count, &[label("tenant", tenant), label("model", model), word("type", kind)]);
        }
        self.cost.add(dollars, &[label("tenant", tenant), label("model", model)]);
    }
}
