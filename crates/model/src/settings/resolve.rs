//! From the operator's `[model]` and `[models.ALIAS]` tables to what the planner and the worker need.

use std::collections::BTreeMap;
use std::sync::Arc;

use reviewfleet_domain::models::{ModelSpec, Models};
use reviewfleet_domain::{Error, text};

use super::{ModelSettings, Problem, spec};
use crate::provider::{PROVIDERS, Variable, VariableKind};
use crate::{Endpoint, Model, Provider, command};

pub struct ResolvedModel {
    /// `None` for the main model.
    alias: Option<String>,
    /// Its `fallback` is not filled in.
    pub spec: ModelSpec,
    pub endpoint: Endpoint,
}

impl ResolvedModel {
    pub fn connect(&self) -> Result<Arc<dyn Model>, Error> {
        crate::connect(&self.endpoint).map_err(|failure| in_table(self.alias.as_ref(), failure.message))
    }
}

/// The main model comes first, if there is one. This needs no key, so that only workers have to hold one.
pub fn resolve_models(
    main: &ModelSettings,
    named: &BTreeMap<String, ModelSettings>,
    variables: &BTreeMap<String, String>,
) -> Result<Vec<ResolvedModel>, Error> {
    let named = named.iter().map(|(alias, model)| (Some(alias), model.inheriting(main)));
    let mut models: Vec<ResolvedModel> = Vec::new();
    for (alias, own) in [(None, main.clone())].into_iter().chain(named) {
        let error = |problem| in_table(alias, problem);
        let Some(provider) = chosen_provider(&own, variables) else {
            if alias.is_none() && own.base_url.is_none() && own.api_key.is_none() {
                continue;
            }
            return Err(error(format!(
                "`model.provider` is missing; choose {}",
                text::alternatives(&Provider::names())
            )));
        };
        let endpoint = Endpoint::resolve(provider, own, variables).map_err(error)?;
        let spec = spec::of(&endpoint).map_err(error)?;
        let is_elsewhere = |other: &Endpoint| other.base_url != endpoint.base_url || other.region != endpoint.region;
        if models.iter().any(|other| other.spec.id() == spec.id() && is_elsewhere(&other.endpoint)) {
            return Err(error("`model.name` is that of a model at another address; give each its own".into()));
        }
        models.push(ResolvedModel { alias: alias.cloned(), spec, endpoint });
    }
    Ok(models)
}

fn chosen_provider(own: &ModelSettings, variables: &BTreeMap<String, String>) -> Option<&'static Provider> {
    let is_set_key = |(name, kind, _): &Variable| *kind == VariableKind::Key && variables.contains_key(*name);
    let by_key = PROVIDERS.iter().copied().find(|provider| provider.variables.iter().any(is_set_key));
    let by_command = (!own.command.is_empty()).then_some(&command::PROVIDER);
    own.provider.or(by_command).or(by_key.filter(|_| own.api_key.is_none()))
}

pub fn model_specs(all: &[ResolvedModel]) -> Result<Models, Error> {
    let mut models = Models::default();
    for model in all {
        let spec = with_fallbacks(model, all, all.len()).map_err(|problem| in_table(model.alias.as_ref(), problem))?;
        match &model.alias {
            Some(alias) => drop(models.named.insert(alias.clone(), spec)),
            None => models.main = Some(spec),
        }
    }
    Ok(models)
}

/// A chain that has more than `longest` models must hold one twice.
fn with_fallbacks(model: &ResolvedModel, all: &[ResolvedModel], longest: usize) -> Result<ModelSpec, Problem> {
    let Some(alias) = &model.endpoint.settings.fallback else { return Ok(model.spec.clone()) };
    let next = all.iter().find(|other| other.alias.as_ref() == Some(alias));
    let next = next.ok_or_else(|| format!("`model.fallback` is `{alias}`, but there is no [models.{alias}]"))?;
    if longest <= 1 || next.spec.identity() == model.spec.identity() {
        return Err("`model.fallback` leads back to the same model; name another one".into());
    }
    Ok(ModelSpec { fallback: Some(with_fallbacks(next, all, longest - 1)?.into()), ..model.spec.clone() })
}

/// Messages speak of `model.KEY`, so for an alias they must also name its table.
fn in_table(alias: Option<&String>, problem: Problem) -> Error {
    Error::config(alias.map_or_else(|| problem.clone(), |alias| format!("in [models.{alias}]: {problem}")))
}
