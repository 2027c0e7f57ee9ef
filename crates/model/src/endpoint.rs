//! The operator's settings for one model, and the provider that they select.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::anthropic::Anthropic;
use crate::command::Program;
use crate::http::{HttpModel, printable};
use crate::openai::OpenAi;
use crate::{Failure, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Anthropic,
    Command,
}

#[derive(Clone)]
pub struct Endpoint {
    pub provider: Provider,
    /// As in each vendor's SDK: with `/v1` for OpenAI, without it for Anthropic. `None` is the vendor's own API.
    pub base_url: Option<String>,
    /// Needed only by the vendors' own hosts.
    pub api_key: Option<String>,
    /// Selects Azure's deployments URL.
    pub api_version: Option<String>,
    /// For the whole call, to the last byte of the answer.
    pub timeout: Duration,
    /// `None` is `max_completion_tokens` for OpenAI's and Azure's own hosts, and `max_tokens` elsewhere.
    pub max_tokens_field: Option<String>,
    /// Limits the length of arrays and strings, so that a tiny local model cannot loop.
    pub bounded_schema: bool,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The names of the environment variables that the program may see.
    pub command_env: Vec<String>,
}

impl Endpoint {
    /// The key, without the newline that a secret file usually ends in.
    pub(crate) fn key(&self) -> Option<&str> {
        self.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base_url = self.base_url.as_deref().map(|text| match Url::parse(text) {
            Ok(url) if url.has_host() => printable(&url),
            _ => "[invalid]".to_owned(),
        });
        f.debug_struct("Endpoint")
            .field("provider", &self.provider)
            .field("base_url", &base_url)
            .field("api_key", &self.api_key.as_ref().map(|_| "[hidden]"))
            .field("api_version", &self.api_version)
            .field("timeout", &self.timeout)
            .field("max_tokens_field", &self.max_tokens_field)
            .field("bounded_schema", &self.bounded_schema)
            .field("program", &self.command.first())
            .finish_non_exhaustive()
    }
}

/// Checks the settings and returns their provider. It does no I/O: that waits for the first call.
pub fn connect(endpoint: &Endpoint) -> Result<Arc<dyn Model>, Failure> {
    if endpoint.timeout.is_zero() {
        return Err(Failure::config("model.timeout is zero; give it a length such as 10m"));
    }
    Ok(match endpoint.provider {
        Provider::OpenAi => Arc::new(HttpModel::<OpenAi>::new(endpoint)?),
        Provider::Anthropic => Arc::new(HttpModel::<Anthropic>::new(endpoint)?),
        Provider::Command => Arc::new(Program::new(endpoint)?),
    })
}
