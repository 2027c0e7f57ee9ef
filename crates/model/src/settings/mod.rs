//! From the settings of a model to what the planner and the worker need of it.

mod endpoint;
mod spec;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use reviewfleet_domain::models::{ModelSpec, Models};
use reviewfleet_domain::{Error, Result};
use reviewfleet_model::{Effort, Endpoint, Provider};
use reviewfleet_state::Limits;
use reviewfleet_worker::Offer;
use serde::Deserialize;

pub use self::endpoint::{VENDOR_VARIABLES, headers_in};
use super::Settings;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ModelSettings {
    pub provider: Option<Provider>,
    pub name: Option<String>,
    pub base_model: Option<String>,
    pub fallback: Option<String>,
    pub effort: Option<Effort>,
    pub api_key: Option<String>,
    pub base_url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub api_version: Option<String>,
    pub region: Option<String>,
    pub project: Option<String>,
    pub timeout: Option<String>,
    pub idle_timeout: Option<String>,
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

/// What is wrong with a model's settings, and the remedy.
type Problem = String;

struct Resolved {
    /// `None` for the main model.
    alias: Option<String>,
    /// An alias.
    fallback: Option<String>,
    /// Without its fallback.
    spec: ModelSpec,
    endpoint: Endpoint,
    limits: Limits,
}

impl Settings {
    /// Needs no key, so that only workers have to hold one.
    pub(super) fn model_specs(&self) -> Result<Models> {
        let (all, mut models) = (self.resolved_models()?, Models::default());
        for model in &all {
            let spec =
                with_fallbacks(model, &all, all.len()).map_err(|problem| in_table(model.alias.as_deref(), problem))?;
            match &model.alias {
                Some(alias) => drop(models.named.insert(alias.clone(), spec)),
                None => models.main = Some(spec),
            }
        }
        Ok(models)
    }

    pub(super) fn model_offers(&self) -> Result<BTreeMap<String, Offer>> {
        let all = self.resolved_models()?;
        let offer = |Resolved { alias, spec, endpoint, limits, .. }: &Resolved| {
            let model =
                reviewfleet_model::connect(endpoint).map_err(|failure| in_table(alias.as_deref(), failure.message))?;
            // Where several name the same model, the limits of the first hold for all.
            let limits = all.iter().find(|first| first.spec.id() == spec.id()).map_or(*limits, |first| first.limits);
            Ok((spec.identity(), Offer { id: spec.id(), model, limits }))
        };
        all.iter().rev().map(offer).collect()
    }

    fn resolved_models(&self) -> Result<Vec<Resolved>> {
        let named = self.models.iter().map(|(alias, model)| (Some(alias.as_str()), model.inheriting(&self.model)));
        let mut models: Vec<Resolved> = Vec::new();
        for (alias, model) in [(None, self.model.clone())].into_iter().chain(named) {
            let resolved = model.resolve(alias, &self.vendor_variables).map_err(|problem| in_table(alias, problem))?;
            let Some(model) = resolved else { continue };
            let place = |model: &Resolved| (model.endpoint.base_url.clone(), model.endpoint.region.clone());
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

/// A chain that has more than `longest` models must hold one twice.
fn with_fallbacks(model: &Resolved, all: &[Resolved], longest: usize) -> std::result::Result<ModelSpec, Problem> {
    let Some(alias) = &model.fallback else { return Ok(model.spec.clone()) };
    let next = all.iter().find(|other| other.alias.as_ref() == Some(alias));
    let next = next.ok_or_else(|| format!("`model.fallback` is `{alias}`, but there is no [models.{alias}]"))?;
    if longest <= 1 || next.spec.identity() == model.spec.identity() {
        return Err("`model.fallback` leads back to the same model; name another one".into());
    }
    Ok(ModelSpec { fallback: Some(with_fallbacks(next, all, longest - 1)?.into()), ..model.spec.clone() })
}

/// Messages speak of `model.KEY`, which for an alias is `models.ALIAS.KEY`.
fn in_table(alias: Option<&str>, problem: Problem) -> Error {
    Error::config(alias.map_or_else(|| problem.clone(), |alias| format!("in [models.{alias}]: {problem}")))
}

impl ModelSettings {
    /// What can change a review's answers or its time, beyond what its plan knows of the model.
    pub fn behaviour(&self) -> impl serde::Serialize + '_ {
        let place = (&self.base_url, &self.api_version, &self.region, &self.command_env);
        (place, &self.max_tokens_field, &self.timeout, self.max_in_flight, self.tokens_per_minute)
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
            headers: main.headers.into_iter().chain(own.headers).collect(),
            api_version: own.api_version.or(main.api_version),
            region: own.region.or(main.region),
            project: own.project.or(main.project),
            timeout: own.timeout.or(main.timeout),
            idle_timeout: own.idle_timeout.or(main.idle_timeout),
            max_tokens_field: own.max_tokens_field.or(main.max_tokens_field),
            command: main.command,
            command_env: main.command_env,
            ..own
        }
    }

    fn resolve(
        self,
        alias: Option<&str>,
        variables: &BTreeMap<String, String>,
    ) -> std::result::Result<Option<Resolved>, Problem> {
        let Some(provider) = self.chosen_provider(variables) else {
            let is_meant = alias.is_some() || self.base_url.is_some() || self.api_key.is_some();
            return if is_meant { Err(format!("`model.provider` is missing; {CHOOSE_PROVIDER}")) } else { Ok(None) };
        };
        let endpoint = self.endpoint(provider, variables)?;
        let limits = Limits {
            in_flight: self.max_in_flight.map(NonZeroU32::get),
            tokens_per_minute: self.tokens_per_minute.map(NonZeroU32::get),
        };
        let (alias, spec) = (alias.map(String::from), self.spec(&endpoint)?);
        Ok(Some(Resolved { alias, fallback: self.fallback, spec, endpoint, limits }))
    }
}

pub const CHOOSE_PROVIDER: &str = "choose anthropic, openai, azure, bedrock, vertex or command";

#[cfg(test)]
mod tests;
