//! The models that reviewfleet knows: their limits, their prices and what they support.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use reviewfleet_domain::models::{LongPrompt, Prices};
use serde::Deserialize;

use crate::Effort;

#[derive(Deserialize)]
struct Catalogue {
    date: String,
    models: BTreeMap<String, KnownModel>,
}

#[derive(Debug, Deserialize)]
pub struct KnownModel {
    pub vendor: Vendor,
    pub context_window: u32,
    /// The most that the model can write in one answer, thinking included.
    pub max_output_tokens: u32,
    pub prices: Prices,
    pub long_prompt: Option<LongPrompt>,
    /// What the prices are multiplied by where inference stays in one region.
    pub regional_factor: f64,
    /// The same for the dearest kind of deployment on Azure.
    pub azure_factor: f64,
    /// The efforts that it is not known to refuse. Empty for a model that takes none.
    pub efforts: Vec<Effort>,
    pub structured_output: bool,
    /// Whether it takes OpenAI's explicit cache breakpoints.
    pub cache_breakpoints: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    Anthropic,
    OpenAi,
}

static CATALOGUE: LazyLock<Catalogue> =
    LazyLock::new(|| toml::from_str(include_str!("../catalogue.toml")).expect("the built-in catalogue parses"));

/// The day on which its facts were read.
pub fn date() -> &'static str {
    &CATALOGUE.date
}

/// Also finds a model under the names that clouds and gateways give it, and under those of its dated snapshots.
pub fn find(name: &str) -> Option<&'static KnownModel> {
    let name = name.rsplit('/').next()?;
    let name = name.split_once("anthropic.").or(name.split_once("openai.")).map_or(name, |(_, model)| model);
    let name = name.split('@').next()?.trim_end_matches(":0").trim_end_matches("-v1");
    let is_date = |rest: &str| {
        rest.starts_with("-20") && rest.len() >= 9 && rest.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
    };
    let is_named = |listed: &str| name.strip_prefix(listed).is_some_and(|rest| rest.is_empty() || is_date(rest));
    CATALOGUE.models.iter().find(|(listed, _)| is_named(listed)).map(|(_, known)| known)
}

/// For a model whose own prices are unknown: the highest of each kind, with no discount for reading the cache.
pub fn assumed_prices() -> Prices {
    let highest = |price: fn(Prices) -> f64| CATALOGUE.models.values().map(|it| price(it.prices)).fold(0.0, f64::max);
    let (input, output, cache_write) = (highest(|p| p.input), highest(|p| p.output), highest(|p| p.cache_write));
    Prices { input, output, cache_read: input, cache_write, long_prompt: None, assumed: true }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_found_under_each_of_its_names_and_no_other() {
        for (name, listed) in [
            ("claude-haiku-4-5-20251001", Some("claude-haiku-4-5")),
            ("claude-haiku-4-5@20251001", Some("claude-haiku-4-5")),
            ("eu.anthropic.claude-haiku-4-5-20251001-v1:0", Some("claude-haiku-4-5")),
            ("anthropic.claude-sonnet-5-6", Some("claude-sonnet-5-6")),
            ("openai/gpt-6.2-sol", Some("gpt-6.2-sol")),
            ("gpt-5.5-2026-04-23", Some("gpt-5.5")),
            ("gpt-5.5-pro", None),
            ("claude-sonnet-5-9", None),
            ("", None),
        ] {
            let expected = listed.map(|listed| std::ptr::from_ref(&CATALOGUE.models[listed]));
            assert_eq!(find(name).map(std::ptr::from_ref), expected, "{name}");
        }
    }

    #[test]
    fn every_entry_can_bound_a_call() {
        for (name, known) in &CATALOGUE.models {
            let Prices { input, output, cache_read, cache_write, .. } = known.prices;
            assert!(0.0 < cache_read && cache_read <= input && input <= cache_write && input <= output, "{name}");
            assert!(known.regional_factor >= 1.0 && known.azure_factor >= 1.0, "{name}");
            assert!(known.max_output_tokens < known.context_window, "{name}");
        }
    }
}
