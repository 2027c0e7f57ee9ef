//! How one model is reached: its settings, completed by the variables that its vendor's SDK reads.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::catalogue::{self, KnownModel};
use crate::http::is_local;
use crate::provider::PROVIDERS;
use crate::settings::{Problem, parse_time};
use crate::{Failure, Model, ModelSettings, Provider, openai};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// It has no `Debug`, since its URL, headers and command may hold secrets.
#[derive(Clone, smart_default::SmartDefault)]
pub struct Endpoint {
    #[default(PROVIDERS[0])]
    pub provider: &'static Provider,
    pub name: String,
    pub known: Option<&'static KnownModel>,
    pub base_url: Option<String>,
    pub api_key: Option<SecretString>,
    /// Sent to Anthropic as a bearer token, where there is no key.
    pub auth_token: Option<SecretString>,
    /// A later one replaces an earlier one of the same name, and any of ours.
    pub headers: Vec<(String, String)>,
    pub region: Option<String>,
    pub project: Option<String>,
    #[default(DEFAULT_TIMEOUT)]
    pub timeout: Duration,
    #[default(DEFAULT_TIMEOUT / 2)]
    pub idle_timeout: Duration,
    /// For the keys that are used just as they were set.
    pub settings: ModelSettings,
}

impl Endpoint {
    /// The model at its provider's usual address, with nothing else set.
    pub fn new(provider: &'static Provider, name: &str) -> Self {
        Self { provider, name: name.to_owned(), known: catalogue::find(name), ..Self::default() }
    }

    pub(crate) fn resolve(
        provider: &'static Provider,
        own: ModelSettings,
        variables: &BTreeMap<String, String>,
    ) -> Result<Self, Problem> {
        let name = own.name.as_deref().filter(|name| !name.trim().is_empty()).or((provider.default_model)(&own));
        let mut endpoint = Self::new(provider, name.ok_or("`model.name` is missing; set it to the model's name")?);
        for (name, _, apply) in provider.variables {
            variables.get(*name).inspect(|value| apply(&mut endpoint, value.trim()));
        }
        // The environment's credentials are sent only to the address that they are meant for, or to a local proxy.
        if let Some(url) = &own.base_url {
            let meant = endpoint.base_url.as_deref().map(|meant| meant.trim_end_matches('/'));
            let is_local_proxy = own.provider.is_none() && is_local(url);
            if meant != Some(url.trim_end_matches('/')) && !is_local_proxy {
                (endpoint.api_key, endpoint.auth_token, endpoint.headers) = (None, None, Vec::new());
            }
        }
        if let Some(model) = &own.base_model {
            let unknown = || format!("`model.base_model` is `{model}`, which is not in the catalogue; leave it out");
            endpoint.known = Some(catalogue::find(model).ok_or_else(unknown)?);
        }
        endpoint.settings = own.clone();
        endpoint.refuse_unused_keys()?;

        let time = |key: &str, text: Option<String>| {
            text.as_deref().map(parse_time).transpose().map_err(|why| format!("`model.{key}` is invalid: {why}"))
        };
        let timeout = time("timeout", own.timeout)?.unwrap_or(DEFAULT_TIMEOUT);
        Ok(Self {
            base_url: own.base_url.or(endpoint.base_url),
            api_key: own.api_key.or(endpoint.api_key),
            headers: endpoint.headers.into_iter().chain(own.headers).collect(),
            region: own.region.or(endpoint.region),
            project: own.project.or(endpoint.project),
            timeout,
            idle_timeout: time("idle_timeout", own.idle_timeout)?.unwrap_or(timeout / 2),
            ..endpoint
        })
    }

    fn refuse_unused_keys(&self) -> Result<(), Problem> {
        let Self { provider, name, known, settings: own, .. } = self;
        if let Some((effort, known)) = own.effort.zip(*known).filter(|(effort, it)| !it.efforts.contains(effort)) {
            let efforts = known.efforts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            let remedy = if efforts.is_empty() { "leave it out".into() } else { format!("choose from {efforts}") };
            return Err(format!("`model.effort` is `{effort}`, which `{name}` does not take; {remedy}"));
        }
        let set = [
            ("headers", !own.headers.is_empty()),
            ("region", own.region.is_some()),
            ("project", own.project.is_some()),
        ];
        match set.iter().find(|(key, is_set)| *is_set && provider.unused_keys.contains(key)) {
            Some((key, _)) => {
                Err(format!("`model.{key}` has no meaning for the provider {}; leave it out", provider.name))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn key(&self) -> Option<&str> {
        trimmed_secret(&self.api_key)
    }

    pub(crate) fn token(&self) -> Option<&str> {
        trimmed_secret(&self.auth_token)
    }

    pub(crate) fn url(&self) -> Option<Url> {
        Url::parse(self.base_url.as_deref()?).ok()
    }

    /// What the list prices are multiplied by at this address. Where two factors are possible, it is the higher.
    pub(crate) fn surcharge(&self) -> f64 {
        let Some(known) = self.known else { return 1.0 };
        // Azure's address does not show the kind of a deployment.
        if openai::is_azure(self.provider, self.url().as_ref()) && self.region.as_deref() != Some("global") {
            return known.azure_factor.max(known.regional_factor);
        }
        if (self.provider.is_regional)(self) { known.regional_factor } else { 1.0 }
    }
}

/// Exposes a secret, without the newline that a secret file usually ends in.
pub fn trimmed_secret(secret: &Option<SecretString>) -> Option<&str> {
    secret.as_ref().map(|secret| secret.expose_secret().trim()).filter(|secret| !secret.is_empty())
}

/// Checks the settings and returns their model. It does no I/O: that waits for the first call.
pub fn connect(endpoint: &Endpoint) -> Result<Arc<dyn Model>, Failure> {
    if endpoint.timeout.is_zero() {
        return Err(Failure::config("model.timeout is zero; give it a length such as 10m"));
    }
    if endpoint.idle_timeout.is_zero() {
        return Err(Failure::config("model.idle_timeout is zero; give it a length such as 5m"));
    }
    (endpoint.provider.connect)(endpoint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inference_that_may_stay_in_a_region_costs_more() {
        for (provider, name, base_url, region, expected) in [
            ("anthropic", "claude-sonnet-5-6", None, None, 1.0),
            ("anthropic", "claude-sonnet-5-6", None, Some("us"), 1.1),
            ("bedrock", "global.anthropic.claude-sonnet-5-6", None, Some("eu-west-1"), 1.0),
            ("bedrock", "eu.anthropic.claude-sonnet-5-6", None, Some("eu-west-1"), 1.1),
            ("bedrock", "anthropic.claude-sonnet-5-6", None, Some("eu-west-1"), 1.1),
            ("vertex", "claude-sonnet-5-6", None, Some("global"), 1.0),
            ("vertex", "claude-sonnet-5-6", None, Some("eu"), 1.1),
            ("openai", "gpt-6.2-sol", Some("https://api.openai.com/v1"), None, 1.0),
            ("openai", "gpt-6.2-sol", Some("https://eu.api.openai.com/v1"), None, 1.1),
            ("openai", "gpt-6.2-sol", Some("https://r.openai.azure.com/openai/v1"), None, 1.2),
            ("azure", "gpt-6.2-sol", None, Some("global"), 1.0),
        ] {
            let (base_url, region) = (base_url.map(String::from), region.map(String::from));
            let endpoint = Endpoint { base_url, region, ..Endpoint::new(Provider::named(provider).unwrap(), name) };
            assert_eq!(endpoint.surcharge(), expected, "{name} at {provider} in {:?}", endpoint.region);
        }
    }
}
