//! From the settings of a model to what the planner and the worker need of it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use reviewfleet_model::{Endpoint, Provider};
use reviewfleet_review::cost::{ModelSpec, Models, Prices};
use reviewfleet_review::{Error, Result};
use reviewfleet_state::Limits;
use reviewfleet_worker::Offer;
use serde::Deserialize;

use super::Settings;
use crate::args::parse_time;

const DEFAULT_WINDOW: u32 = 128_000;
const DEFAULT_ANSWER_TOKENS: u32 = 8_192;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// What both vendors ask for writing to their caches.
const CACHE_WRITE_FACTOR: f64 = 1.25;
/// Each vendor's key, and the model that is used when none is named.
const VENDORS: [(Provider, &str, &str); 2] = [
    (Provider::Anthropic, "ANTHROPIC_API_KEY", "claude-sonnet-5-5"),
    (Provider::OpenAi, "OPENAI_API_KEY", "gpt-6.2-sol"),
];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ModelSettings {
    pub provider: Option<Provider>,
    pub name: Option<String>,
    pub api_key: Option<String>,
    pub base_url: Option<String>,
    pub api_version: Option<String>,
    pub timeout: Option<String>,
    pub context_window: Option<NonZeroU32>,
    pub max_output_tokens: Option<NonZeroU32>,
    pub max_tokens_field: Option<String>,
    pub bounded_schema: bool,
    pub command: Vec<String>,
    pub command_env: Vec<String>,
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub cache_read_price: Option<f64>,
    pub cache_write_price: Option<f64>,
    pub max_in_flight: Option<NonZeroU32>,
    pub tokens_per_minute: Option<NonZeroU32>,
}

struct Resolved {
    /// `None` for the main model.
    alias: Option<String>,
    spec: ModelSpec,
    endpoint: Endpoint,
    limits: Limits,
}

impl Settings {
    /// Needs no key, so that only workers have to hold one.
    pub(super) fn model_specs(&self) -> Result<Models> {
        let mut models = Models::default();
        for Resolved { alias, spec, .. } in self.resolved_models()? {
            match alias {
                Some(alias) => drop(models.named.insert(alias, spec)),
                None => models.main = Some(spec),
            }
        }
        Ok(models)
    }

    pub(super) fn model_offers(&self) -> Result<BTreeMap<String, Offer>> {
        let offer = |Resolved { alias, spec, endpoint, limits }| {
            let model =
                reviewfleet_model::connect(&endpoint).map_err(|failure| in_table(alias.as_deref(), failure.message))?;
            Ok((spec.id(), Offer { model, limits }))
        };
        // Reversed, so that the main model's limits hold where an alias names the same model.
        self.resolved_models()?.into_iter().rev().map(offer).collect()
    }

    fn resolved_models(&self) -> Result<Vec<Resolved>> {
        let named = self.models.iter().map(|(alias, model)| (Some(alias.as_str()), model.inheriting(&self.model)));
        let mut models: Vec<Resolved> = Vec::new();
        for (alias, model) in [(None, self.model.clone())].into_iter().chain(named) {
            let Some(model) = model.resolve(alias, &self.vendor_keys).map_err(|problem| in_table(alias, problem))?
            else {
                continue;
            };
            let place = |model: &Resolved| (model.endpoint.base_url.clone(), model.endpoint.command.clone());
            if models.iter().any(|other| other.spec.id() == model.spec.id() && place(other) != place(&model)) {
                return Err(in_table(
                    alias,
                    "`model.name` is that of a model at another address; give each its own".into(),
                ));
            }
            models.push(model);
        }
        Ok(models)
    }
}

/// Messages speak of `model.KEY`, which for an alias is `models.ALIAS.KEY`.
fn in_table(alias: Option<&str>, problem: String) -> Error {
    Error::config(alias.map_or_else(|| problem.clone(), |alias| format!("in [models.{alias}]: {problem}")))
}

impl ModelSettings {
    /// What can change a review's answers or its time, beyond what its plan knows of the model.
    pub fn behaviour(&self) -> impl serde::Serialize + '_ {
        let place = (&self.base_url, &self.api_version, &self.command, &self.command_env);
        (place, &self.max_tokens_field, self.bounded_schema, &self.timeout, self.max_in_flight, self.tokens_per_minute)
    }

    /// An alias that names no place of its own is another model at the main one's.
    fn inheriting(&self, main: &Self) -> Self {
        if self.provider.is_some() || self.base_url.is_some() || !self.command.is_empty() {
            return self.clone();
        }
        let (main, own) = (main.clone(), self.clone());
        Self {
            provider: main.provider,
            base_url: main.base_url,
            api_key: own.api_key.or(main.api_key),
            api_version: own.api_version.or(main.api_version),
            timeout: own.timeout.or(main.timeout),
            max_tokens_field: own.max_tokens_field.or(main.max_tokens_field),
            command: main.command,
            command_env: main.command_env,
            ..own
        }
    }

    fn resolve(
        self,
        alias: Option<&str>,
        vendor_keys: &BTreeMap<String, String>,
    ) -> std::result::Result<Option<Resolved>, String> {
        let by_key =
            || VENDORS.iter().find(|(_, variable, _)| vendor_keys.contains_key(*variable)).map(|vendor| vendor.0);
        let Some(provider) = self
            .provider
            .or((!self.command.is_empty()).then_some(Provider::Command))
            .or_else(|| by_key().filter(|_| self.api_key.is_none()))
        else {
            let is_meant = alias.is_some() || self.base_url.is_some() || self.api_key.is_some();
            return if is_meant {
                Err("`model.provider` is missing; set it to openai, anthropic or command".into())
            } else {
                Ok(None)
            };
        };
        let vendor = VENDORS.iter().find(|vendor| vendor.0 == provider);
        // A key that happens to be in the environment goes to no other machine than its vendor's.
        let is_local_proxy = |url: &str| self.provider.is_none() && reviewfleet_model::is_local(url);
        let vendor_key = vendor.filter(|_| self.base_url.as_deref().is_none_or(is_local_proxy));
        let vendor_key = vendor_key.and_then(|(_, variable, _)| vendor_keys.get(*variable).cloned());
        let is_own_server = self.base_url.is_some() && self.provider == Some(Provider::OpenAi);
        let usual_name =
            vendor.map(|vendor| vendor.2).filter(|_| !is_own_server).or(self.command.first().map(String::as_str));
        let name = self
            .name
            .as_deref()
            .filter(|name| !name.trim().is_empty())
            .or(usual_name)
            .ok_or("`model.name` is missing; set it to the model's name")?;

        let context_window = self.context_window.map_or(DEFAULT_WINDOW, NonZeroU32::get);
        let spec = ModelSpec {
            provider: format!("{provider:?}").to_lowercase(),
            name: name.to_owned(),
            context_window,
            max_output_tokens: self
                .max_output_tokens
                .map_or(DEFAULT_ANSWER_TOKENS.min(context_window / 4), NonZeroU32::get),
            prices: self.prices(name)?,
        };
        let timeout = self.timeout.as_deref().map(parse_time).transpose();
        let endpoint = Endpoint {
            provider,
            base_url: self.base_url,
            api_key: self.api_key.or(vendor_key),
            api_version: self.api_version,
            timeout: timeout
                .map_err(|problem| format!("`model.timeout` is invalid: {problem}"))?
                .unwrap_or(DEFAULT_TIMEOUT),
            max_tokens_field: self.max_tokens_field,
            bounded_schema: self.bounded_schema,
            command: self.command,
            command_env: self.command_env,
        };
        let limits = Limits {
            in_flight: self.max_in_flight.map(NonZeroU32::get),
            tokens_per_minute: self.tokens_per_minute.map(NonZeroU32::get),
        };
        Ok(Some(Resolved { alias: alias.map(String::from), spec, endpoint, limits }))
    }

    fn prices(&self, name: &str) -> std::result::Result<Option<Prices>, String> {
        let set = [self.input_price, self.output_price, self.cache_read_price, self.cache_write_price];
        if set.iter().flatten().any(|price| !(0.0..=100_000.0).contains(price)) {
            return Err("a price must be in dollars per million tokens, from 0 to 100000".into());
        }
        let listed = listed_prices(name);
        let (input, output) =
            match (self.input_price.or(listed.map(|p| p[0])), self.output_price.or(listed.map(|p| p[1]))) {
                (Some(input), Some(output)) => (input, output),
                _ if set.iter().all(Option::is_none) => return Ok(None),
                _ => return Err("`model.input_price` and `model.output_price` must be set together".into()),
            };
        // Where a cache's prices are unknown, no discount is assumed, so that a cap still holds.
        let (read, write) =
            listed.map_or((1.0, CACHE_WRITE_FACTOR), |prices| (prices[2] / prices[0], prices[3] / prices[0]));
        let (cache_read, cache_write) = (set[2].unwrap_or(input * read), set[3].unwrap_or(input * write));
        Ok(Some(Prices { input, output, cache_read, cache_write }))
    }
}

/// A dated snapshot, such as NAME-20260101, has the prices of NAME.
fn listed_prices(name: &str) -> Option<[f64; 4]> {
    let table: BTreeMap<String, [f64; 4]> =
        toml::from_str(include_str!("prices.toml")).expect("the price table parses");
    let is_date = |rest: &str| {
        rest.starts_with("-20") && rest.len() >= 9 && rest.bytes().all(|b| b == b'-' || b.is_ascii_digit())
    };
    table
        .into_iter()
        .find(|(listed, _)| name.strip_prefix(listed).is_some_and(|rest| rest.is_empty() || is_date(rest)))
        .map(|(_, prices)| prices)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::sources::tests::sources;

    fn models(file: &str, variables: &[(&str, &str)]) -> Result<Vec<Resolved>> {
        sources(file, variables)?.resolve()?.resolved_models()
    }

    #[test]
    fn a_vendors_key_picks_a_priced_model_and_stays_with_that_vendor() {
        assert!(models("", &[]).unwrap().is_empty());
        for (_, variable, name) in VENDORS {
            let model = models("", &[(variable, "k")]).unwrap().remove(0);
            assert_eq!(
                (model.spec.name.as_str(), model.spec.prices.is_some(), model.endpoint.api_key.as_deref()),
                (name, true, Some("k"))
            );
        }
        let elsewhere = models("model.base_url = 'https://gateway.example/v1'", &[("OPENAI_API_KEY", "k")]).unwrap();
        assert_eq!(elsewhere[0].endpoint.api_key, None);
        assert!(models("model.api_key = 'whose?'", &[("ANTHROPIC_API_KEY", "k")]).is_err());
        let own_server = "[model]\nprovider = 'openai'\nname = 'coder'\nbase_url = 'http://127.0.0.1:1/v1'";
        let model = models(own_server, &[("OPENAI_API_KEY", "k")]).unwrap().remove(0);
        assert_eq!((model.endpoint.api_key, model.spec.prices), (None, None));
    }

    #[test]
    fn an_alias_shares_the_main_models_key_only_at_the_same_place() {
        let file = "[model]\nprovider = 'anthropic'\napi_key = 'k'\n[models.big]\nname = 'claude-opus-5-20260101'\n\
            [models.local]\nprovider = 'openai'\nname = 'coder'\nbase_url = 'http://127.0.0.1:1/v1'\ninput_price = 2\noutput_price = 4";
        let models = models(file, &[]).unwrap();
        let seen: Vec<_> = models
            .iter()
            .map(|m| (m.endpoint.api_key.as_deref(), m.spec.prices.map(|p| (p.input, p.cache_read))))
            .collect();
        assert_eq!(seen, [(Some("k"), Some((2.0, 0.1))), (Some("k"), Some((5.0, 0.5))), (None, Some((2.0, 2.0)))]);
    }

    #[test]
    fn half_a_setup_is_an_error() {
        let cases = [
            ("[model]\nbase_url = 'http://127.0.0.1:1/v1'", "`model.provider`"),
            ("[model]\nprovider = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'", "`model.name`"),
            ("[model]\nprovider = 'openai'\nname = 'coder'\ninput_price = 1", "`model.output_price`"),
            ("[model]\nprovider = 'openai'\ntimeout = 'soon'", "`model.timeout`"),
        ];
        for (file, named) in cases {
            let message = models(file, &[]).err().unwrap().message;
            assert!(message.contains(named), "{message}");
        }
    }
}
