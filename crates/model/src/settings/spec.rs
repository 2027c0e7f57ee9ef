//! A model's limits and prices: from its settings, or else from the catalogue.

use std::num::NonZeroU32;

use reviewfleet_domain::digest;
use reviewfleet_domain::models::{ModelSpec, Overhead, Prices};

use super::Problem;
use crate::command::{self, Placeholder};
use crate::http::is_local;
use crate::{Effort, Endpoint, catalogue};

/// The window and the output limit of a model that is not in the catalogue.
const UNKNOWN_LIMITS: (u32, u32) = (128_000, 8_192);
/// The output limit of a model in the catalogue. Its thinking counts against the limit, and the two highest efforts think for longer.
const OUTPUT_LIMIT: u32 = 32_000;
const HIGH_EFFORT_OUTPUT_LIMIT: u32 = 64_000;
/// What both vendors ask for writing to their caches.
const CACHE_WRITE_FACTOR: f64 = 1.25;
/// An agent's command line puts instructions of its own before the prompt.
const PROGRAM_INPUT_TOKENS: u32 = 20_000;
/// A program with a budget may take several turns. Its budget is half of its reservation, and the turn that passes the
/// budget also reads the earlier answers, so three turns are an upper bound.
const PROGRAM_EXTRA_TURNS: u32 = 2;

pub(super) fn of(endpoint: &Endpoint) -> Result<ModelSpec, Problem> {
    let own = &endpoint.settings;
    let room = if own.effort >= Some(Effort::XHigh) { HIGH_EFFORT_OUTPUT_LIMIT } else { OUTPUT_LIMIT };
    let (window, output) =
        endpoint.known.map_or(UNKNOWN_LIMITS, |known| (known.context_window, known.max_output_tokens.min(room)));
    let context_window = own.context_window.map_or(window, NonZeroU32::get);
    let max_output_tokens = own.max_output_tokens.map_or(output.min(context_window / 4), NonZeroU32::get);
    Ok(ModelSpec {
        provider: endpoint.provider.name.to_owned(),
        name: endpoint.name.clone(),
        variant: variant(endpoint),
        context_window,
        max_output_tokens,
        prices: prices(endpoint)?,
        overhead: overhead(endpoint, max_output_tokens),
        fallback: None,
    })
}

fn prices(endpoint: &Endpoint) -> Result<Option<Prices>, Problem> {
    let own = &endpoint.settings;
    let set = [own.input_price, own.output_price, own.cache_read_price, own.cache_write_price];
    if set.iter().flatten().any(|price| !(0.0..=100_000.0).contains(price)) {
        return Err("a price must be in dollars per million tokens, from 0 to 100000".into());
    }
    let listed = endpoint.known.map(|known| known.prices);
    let listed_here = |price: fn(Prices) -> f64| listed.map(|listed| price(listed) * endpoint.surcharge());
    let (input, output) =
        match (own.input_price.or(listed_here(|p| p.input)), own.output_price.or(listed_here(|p| p.output))) {
            (Some(input), Some(output)) => (input, output),
            _ if set.iter().any(Option::is_some) => {
                return Err("`model.input_price` and `model.output_price` must be set together".into());
            }
            _ if endpoint.base_url.as_deref().is_some_and(is_local) => return Ok(None),
            _ => return Ok(Some(catalogue::assumed_prices())),
        };
    // Where a cache's prices are unknown, no discount is assumed, so that a cap still holds.
    let (read, write) = listed.map_or((1.0, CACHE_WRITE_FACTOR), |p| (p.cache_read / p.input, p.cache_write / p.input));
    let long_prompt = endpoint.known.and_then(|known| known.long_prompt);
    let (cache_read, cache_write) = (set[2].unwrap_or(input * read), set[3].unwrap_or(input * write));
    Ok(Some(Prices { input, output, cache_read, cache_write, long_prompt, assumed: false }))
}

/// A command's arguments may hold a secret, so only their hash is named.
fn variant(Endpoint { provider, settings: own, .. }: &Endpoint) -> String {
    let words = [
        own.base_model.clone(),
        own.effort.map(|effort| format!("effort {effort}")),
        own.bounded_schema.then(|| "bounded schema".to_owned()),
        (provider.name == command::PROVIDER.name).then(|| format!("command {:.12}", digest(&own.command))),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn overhead(endpoint: &Endpoint, max_output_tokens: u32) -> Overhead {
    if endpoint.provider.name != command::PROVIDER.name {
        return Overhead::default();
    }
    let is_passed = |placeholder: Placeholder| placeholder.is_in(&endpoint.settings.command);
    // A program that is not told the limit can let the model write all that it is able to.
    let unlimited = endpoint.known.filter(|_| !is_passed(Placeholder::MaxOutputTokens));
    Overhead {
        input_tokens: PROGRAM_INPUT_TOKENS,
        output_tokens: unlimited.map_or(0, |known| known.max_output_tokens.saturating_sub(max_output_tokens)),
        turns: if is_passed(Placeholder::MaxCost) { PROGRAM_EXTRA_TURNS } else { 0 },
    }
}
