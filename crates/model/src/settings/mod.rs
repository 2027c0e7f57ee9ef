//! The settings of one model. Their doc comments are the rows of docs/settings.md.

mod resolve;
mod spec;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

pub use self::resolve::{ResolvedModel, model_specs, resolve_models};
use crate::Provider;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelSettings {
    /// Default: `command` if that is set, else the vendor whose key is in the environment, Anthropic first
    #[schemars(with = "Option<String>", extend("enum" = Provider::names()))]
    pub provider: Option<&'static Provider>,
    /// The model, or Azure's deployment. Required for `azure`, and for `openai` with a `base_url`.
    /// Default: `claude-sonnet-5-6`, `gpt-6.2-sol`, or the command's program
    pub name: Option<String>,
    /// The catalogue's model behind a deployment, profile or gateway's alias. Default: `name`
    pub base_model: Option<String>,
    /// The alias of a model that takes over.
    pub fallback: Option<String>,
    /// How long it thinks. One that a listed model lacks is an error. Default: The vendor's
    pub effort: Option<Effort>,
    /// Optional for your own server. Best set in the environment. Default: The vendor's variable
    #[schemars(with = "Option<String>", extend("writeOnly" = true))]
    pub api_key: Option<SecretString>,
    /// With `/v1` for `openai`, without for `anthropic`. Default: The vendor's
    pub base_url: Option<String>,
    /// A table of secret HTTP headers. Its variable takes one `Name: value` a line.
    pub headers: BTreeMap<String, String>,
    /// Selects Azure's deployments URL.
    pub api_version: Option<String>,
    /// The [cloud's](reviews/models.md#clouds) region.
    pub region: Option<String>,
    /// Vertex's project.
    pub project: Option<String>,
    /// For one whole call. A bare number is seconds. Default: `10m`
    pub timeout: Option<String>,
    /// For a pause in an answer whose headers have arrived. Default: Half of `timeout`
    pub idle_timeout: Option<String>,
    /// In tokens. Chunks shrink to fit. Default: The catalogue's, else `128000`
    pub context_window: Option<NonZeroU32>,
    /// For one answer, thinking included. Default: `32000` for a listed model, `64000` from effort `xhigh`, else
    /// `8192`; at most a quarter of the window
    pub max_output_tokens: Option<NonZeroU32>,
    /// The name under which `openai` sends that limit.
    /// Default: `max_completion_tokens` for OpenAI's models and hosts, else `max_tokens`
    pub max_tokens_field: Option<String>,
    /// Keeps a tiny model from looping: arrays hold 3 items and strings 120 characters, so a call gives at most 3
    /// findings and no lookups. Anthropic refuses it.
    pub bounded_schema: bool,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The variables that it may see.
    pub command_env: Vec<String>,
    /// Dollars per million tokens. Default: [Listed](reviews/models.md#the-catalogue)
    pub input_price: Option<f64>,
    /// Likewise. Default: Listed
    pub output_price: Option<f64>,
    /// Likewise. Default: Listed
    pub cache_read_price: Option<f64>,
    /// Likewise. Default: Listed
    pub cache_write_price: Option<f64>,
    /// Calls at once, across all workers. Default: Unlimited
    pub max_in_flight: Option<NonZeroU32>,
    /// In and out, across all workers. A running call counts by estimate, and one above the limit goes alone.
    /// Default: Unlimited
    pub tokens_per_minute: Option<NonZeroU32>,
}

/// How long a model may think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// What is wrong with a model's settings, and the remedy.
pub(crate) type Problem = String;

impl ModelSettings {
    /// What can change a review's answers or its time, beyond what its plan knows of the model.
    pub fn behaviour(&self) -> impl Serialize + '_ {
        let address = (&self.base_url, &self.api_version, &self.region, &self.command_env);
        (address, &self.max_tokens_field, &self.timeout, self.max_in_flight, self.tokens_per_minute)
    }

    /// An alias that names no provider, URL or command is reached in the same way as the main model.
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
}

/// Reads one `Name: value` from each line. As in the SDKs, a line without a colon is ignored.
pub fn parse_headers(text: &str) -> Vec<(String, String)> {
    let headers = text.lines().filter_map(|line| line.split_once(':'));
    headers.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
}

/// A bare number is seconds.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds
        .map_or_else(|| humantime::parse_duration(text), Ok)
        .map_err(|error| format!("{error}; write it like 90s or 10m"))?;
    Ok(time.min(Duration::from_secs(365 * 24 * 60 * 60)))
}

#[cfg(test)]
mod tests;
