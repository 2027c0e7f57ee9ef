//! A model's limits and prices: its settings, and behind them the catalogue.

use std::num::NonZeroU32;

use reviewfleet_domain::digest;
use reviewfleet_domain::models::{LongPrompt, ModelSpec, Overhead, Prices};
use reviewfleet_model::catalogue::{self, ListPrices};
use reviewfleet_model::{Effort, Endpoint, Placeholder, Provider, is_local};

use super::{ModelSettings, Problem};

/// The window and the output limit of a model that is not in the catalogue.
const UNKNOWN_LIMITS: (u32, u32) = (128_000, 8_192);
/// For a model that is. Its thinking counts against the limit, and the two highest efforts think for longer.
const ROOM_TO_THINK: u32 = 32_000;
const ROOM_TO_THINK_HARD: u32 = 64_000;
/// What both vendors ask for writing to their caches.
const CACHE_WRITE_FACTOR: f64 = 1.25;
/// An agent's command line puts instructions of its own before the prompt.
const PROGRAM_INPUT_TOKENS: u32 = 20_000;
/// A program that takes a budget takes several turns. It is handed half of its reservation, and the turn that passes
/// that also reads the earlier turns' answers, so three turns' worth bounds the whole.
const PROGRAM_EXTRA_TURNS: u32 = 2;

impl ModelSettings {
    pub(super) fn spec(&self, endpoint: &Endpoint) -> Result<ModelSpec, Problem> {
        let room = if self.effort >= Some(Effort::XHigh) { ROOM_TO_THINK_HARD } else { ROOM_TO_THINK };
        let (window, output) = endpoint
            .listing
            .map_or(UNKNOWN_LIMITS, |listing| (listing.context_window, listing.max_output_tokens.min(room)));
        let context_window = self.context_window.map_or(window, NonZeroU32::get);
        let max_output_tokens = self.max_output_tokens.map_or(output.min(context_window / 4), NonZeroU32::get);
        Ok(ModelSpec {
            provider: endpoint.provider.to_string(),
            name: endpoint.name.clone(),
            variant: variant(endpoint, self.base_model.as_deref()),
            context_window,
            max_output_tokens,
            prices: self.prices(endpoint)?,
            overhead: overhead(endpoint, max_output_tokens),
            fallback: None,
        })
    }

    fn prices(&self, endpoint: &Endpoint) -> Result<Option<Prices>, Problem> {
        let set = [self.input_price, self.output_price, self.cache_read_price, self.cache_write_price];
        if set.iter().flatten().any(|price| !(0.0..=100_000.0).contains(price)) {
            return Err("a price must be in dollars per million tokens, from 0 to 100000".into());
        }
        let listed = endpoint.listing.map(|listing| listing.prices);
        let here = |price: fn(ListPrices) -> f64| listed.map(|listed| price(listed) * endpoint.surcharge());
        let (input, output) = match (self.input_price.or(here(|p| p.input)), self.output_price.or(here(|p| p.output))) {
            (Some(input), Some(output)) => (input, output),
            _ if set.iter().any(Option::is_some) => {
                return Err("`model.input_price` and `model.output_price` must be set together".into());
            }
            _ if endpoint.base_url.as_deref().is_some_and(is_local) => return Ok(None),
            _ => {
                let ListPrices { input, output, cache_write, .. } = catalogue::dearest_prices();
                return Ok(Some(Prices {
                    input,
                    output,
                    cache_read: input,
                    cache_write,
                    long_prompt: None,
                    assumed: true,
                }));
            }
        };
        // Where a cache's prices are unknown, no discount is assumed, so that a cap still holds.
        let (read, write) =
            listed.map_or((1.0, CACHE_WRITE_FACTOR), |p| (p.cache_read / p.input, p.cache_write / p.input));
        let long_prompt = endpoint.listing.and_then(|listing| listing.long_prompt).map(|tier| LongPrompt {
            above_tokens: tier.above_tokens,
            input_factor: tier.input_factor,
            output_factor: tier.output_factor,
        });
        let (cache_read, cache_write) = (set[2].unwrap_or(input * read), set[3].unwrap_or(input * write));
        Ok(Some(Prices { input, output, cache_read, cache_write, long_prompt, assumed: false }))
    }
}

/// A command's arguments may hold a secret, so only their hash is named.
fn variant(endpoint: &Endpoint, base_model: Option<&str>) -> String {
    let words = [
        base_model.map(String::from),
        endpoint.effort.map(|effort| format!("effort {effort}")),
        endpoint.bounded_schema.then(|| "bounded schema".to_owned()),
        (endpoint.provider == Provider::Command).then(|| format!("command {:.12}", digest(&endpoint.command))),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn overhead(endpoint: &Endpoint, max_output_tokens: u32) -> Overhead {
    if endpoint.provider != Provider::Command {
        return Overhead::default();
    }
    let is_handed = |placeholder: Placeholder| placeholder.is_in(&endpoint.command);
    // A program that is not told the limit can let the model write all that it is able to.
    let unlimited = endpoint.listing.filter(|_| !is_handed(Placeholder::MaxOutputTokens));
    Overhead {
        input_tokens: PROGRAM_INPUT_TOKENS,
        output_tokens: unlimited.map_or(0, |listing| listing.max_output_tokens.saturating_sub(max_output_tokens)),
        turns: if is_handed(Placeholder::MaxCost) { PROGRAM_EXTRA_TURNS } else { 0 },
    }
}
