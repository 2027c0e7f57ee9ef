//! How a model is reached: its settings, and behind them the variables that each vendor's own SDK reads.

use std::collections::BTreeMap;

use reviewfleet_model::{Endpoint, Provider, catalogue, is_inference_profile, is_local};

use super::{ModelSettings, Problem};
use crate::args::parse_time;

type Variables = BTreeMap<String, String>;

/// Each with whether its value is a secret.
pub const VENDOR_VARIABLES: &[(&str, bool)] = &[
    ("ANTHROPIC_API_KEY", true),
    ("ANTHROPIC_AUTH_TOKEN", true),
    ("ANTHROPIC_BASE_URL", false),
    ("ANTHROPIC_CUSTOM_HEADERS", true),
    ("ANTHROPIC_BEDROCK_BASE_URL", false),
    ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", false),
    ("AWS_BEARER_TOKEN_BEDROCK", true),
    ("AWS_REGION", false),
    ("AWS_DEFAULT_REGION", false),
    ("ANTHROPIC_VERTEX_BASE_URL", false),
    ("ANTHROPIC_VERTEX_PROJECT_ID", false),
    ("CLOUD_ML_REGION", false),
    ("OPENAI_API_KEY", true),
    ("OPENAI_BASE_URL", false),
    ("OPENAI_CUSTOM_HEADERS", true),
    ("OPENAI_ORG_ID", false),
    ("OPENAI_PROJECT_ID", false),
];

/// Each variable that is enough to choose a provider, the first that is set deciding.
const CHOOSING: [(&str, Provider); 3] = [
    ("ANTHROPIC_API_KEY", Provider::Anthropic),
    ("ANTHROPIC_AUTH_TOKEN", Provider::Anthropic),
    ("OPENAI_API_KEY", Provider::OpenAi),
];

impl ModelSettings {
    pub(super) fn chosen_provider(&self, variables: &Variables) -> Option<Provider> {
        let by_key = CHOOSING.iter().find(|(name, _)| variables.contains_key(*name)).map(|(_, provider)| *provider);
        let by_command = (!self.command.is_empty()).then_some(Provider::Command);
        self.provider.or(by_command).or(by_key.filter(|_| self.api_key.is_none()))
    }

    pub(super) fn endpoint(&self, provider: Provider, variables: &Variables) -> Result<Endpoint, Problem> {
        let name = self.name.as_deref().filter(|name| !name.trim().is_empty()).or(self.usual_name(provider));
        let mut endpoint =
            from_variables(provider, name.ok_or("`model.name` is missing; set it to the model's name")?, variables);
        // What happens to be in the environment goes to no other machine than the one that it is meant for.
        if let Some(url) = &self.base_url {
            let is_meant = endpoint
                .base_url
                .as_ref()
                .is_some_and(|meant| meant.trim_end_matches('/') == url.trim_end_matches('/'));
            let is_local_proxy = self.provider.is_none() && is_local(url);
            if !is_meant && !is_local_proxy {
                (endpoint.api_key, endpoint.auth_token, endpoint.headers) = (None, None, Vec::new());
            }
        }
        if let Some(model) = &self.base_model {
            let unknown = || format!("`model.base_model` is `{model}`, which is not in the catalogue; leave it out");
            endpoint.listing = Some(catalogue::find(model).ok_or_else(unknown)?);
        }
        self.check_keys_apply(&endpoint)?;

        let time = |key: &str, text: &Option<String>| {
            text.as_deref()
                .map(parse_time)
                .transpose()
                .map_err(|problem| format!("`model.{key}` is invalid: {problem}"))
        };
        let timeout = time("timeout", &self.timeout)?.unwrap_or(Endpoint::DEFAULT_TIMEOUT);
        let own = self.clone();
        Ok(Endpoint {
            base_url: own.base_url.or(endpoint.base_url),
            api_key: own.api_key.or(endpoint.api_key),
            headers: endpoint.headers.into_iter().chain(own.headers).collect(),
            api_version: own.api_version,
            region: own.region.or(endpoint.region),
            project: own.project.or(endpoint.project),
            timeout,
            // Whoever allows a slow model more time allows it longer pauses too.
            idle_timeout: time("idle_timeout", &self.idle_timeout)?.unwrap_or(timeout / 2),
            effort: own.effort,
            max_tokens_field: own.max_tokens_field,
            bounded_schema: own.bounded_schema,
            command: own.command,
            command_env: own.command_env,
            ..endpoint
        })
    }

    fn usual_name(&self, provider: Provider) -> Option<&str> {
        match provider {
            Provider::Anthropic | Provider::Vertex => Some("claude-sonnet-5-6"),
            Provider::Bedrock => Some("anthropic.claude-sonnet-5-6"),
            // A server of the operator's own has names of its own, as has a resource on Azure.
            Provider::OpenAi if self.base_url.is_some() && self.provider.is_some() => None,
            Provider::Azure => None,
            Provider::OpenAi => Some("gpt-6.2-sol"),
            Provider::Command => self.command.first().map(String::as_str),
        }
    }

    /// A setting that would have no effect is refused.
    fn check_keys_apply(&self, Endpoint { provider, name, listing, .. }: &Endpoint) -> Result<(), Problem> {
        if let Some((effort, listing)) =
            self.effort.zip(*listing).filter(|(effort, listing)| !listing.efforts.contains(effort))
        {
            let efforts: Vec<String> = listing.efforts.iter().map(ToString::to_string).collect();
            let remedy =
                if efforts.is_empty() { "leave it out".into() } else { format!("choose from {}", efforts.join(", ")) };
            return Err(format!("`model.effort` is `{effort}`, which `{name}` does not take; {remedy}"));
        }
        let useless = [
            ("headers", !self.headers.is_empty() && *provider == Provider::Command),
            ("region", self.region.is_some() && matches!(provider, Provider::OpenAi | Provider::Command)),
            ("project", self.project.is_some() && *provider != Provider::Vertex),
        ];
        match useless.iter().find(|(_, is_useless)| *is_useless) {
            Some((key, _)) => Err(format!("`model.{key}` has no meaning for the provider {provider}; leave it out")),
            None => Ok(()),
        }
    }
}

/// The endpoint that the vendor's SDK would use in this environment.
fn from_variables(provider: Provider, name: &str, variables: &Variables) -> Endpoint {
    let get = |variable: &str| variables.get(variable).map(|value| value.trim().to_owned());
    let headers = |variable: &str| headers_in(&get(variable).unwrap_or_default());
    let plain = Endpoint::new(provider, name);
    let claude = Endpoint { headers: headers("ANTHROPIC_CUSTOM_HEADERS"), ..plain.clone() };
    match provider {
        Provider::Anthropic => Endpoint {
            base_url: get("ANTHROPIC_BASE_URL"),
            api_key: get("ANTHROPIC_API_KEY"),
            auth_token: get("ANTHROPIC_AUTH_TOKEN"),
            ..claude
        },
        Provider::Bedrock => {
            let runtime =
                get("ANTHROPIC_BEDROCK_BASE_URL").map(|url| format!("{}/anthropic", url.trim_end_matches('/')));
            let mantle = get("ANTHROPIC_BEDROCK_MANTLE_BASE_URL");
            Endpoint {
                // Either gateway is better than passing both by.
                base_url: if is_inference_profile(name) { runtime.or(mantle) } else { mantle.or(runtime) },
                api_key: get("AWS_BEARER_TOKEN_BEDROCK"),
                region: get("AWS_REGION").or(get("AWS_DEFAULT_REGION")),
                ..claude
            }
        }
        Provider::Vertex => Endpoint {
            base_url: get("ANTHROPIC_VERTEX_BASE_URL"),
            region: get("CLOUD_ML_REGION"),
            project: get("ANTHROPIC_VERTEX_PROJECT_ID"),
            ..claude
        },
        Provider::OpenAi => {
            let account = [("OpenAI-Organization", "OPENAI_ORG_ID"), ("OpenAI-Project", "OPENAI_PROJECT_ID")];
            let account =
                account.into_iter().filter_map(|(header, variable)| Some((header.to_owned(), get(variable)?)));
            let headers = account.chain(headers("OPENAI_CUSTOM_HEADERS")).collect();
            Endpoint { base_url: get("OPENAI_BASE_URL"), api_key: get("OPENAI_API_KEY"), headers, ..plain }
        }
        Provider::Azure | Provider::Command => plain,
    }
}

/// One `Name: value` on each line. As in the SDKs, a line without a colon is passed over.
pub fn headers_in(text: &str) -> Vec<(String, String)> {
    let headers = text.lines().filter_map(|line| line.split_once(':'));
    headers.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
}
