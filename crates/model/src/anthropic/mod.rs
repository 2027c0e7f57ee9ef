//! Anthropic's Messages API, which Bedrock and Vertex speak too.

mod answer;

use std::sync::Arc;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use url::Url;

pub(crate) use self::answer::{finish, usage};
use crate::call::Part;
use crate::classify::ProviderError;
use crate::http::{Feature, Features, HttpModel, Server, WireFormat, base_url, extended, is_under, secret_header};
use crate::provider::Variable;
use crate::provider::VariableKind::{Key, Plain, Secret};
use crate::{Effort, Endpoint, Failure, Model, Provider, Request, parse_headers, schema};

pub(crate) const PROVIDER: Provider = Provider {
    name: "anthropic",
    variables: &[
        ("ANTHROPIC_API_KEY", Key, |it, key| it.api_key = Some(key.into())),
        ("ANTHROPIC_AUTH_TOKEN", Key, |it, token| it.auth_token = Some(token.into())),
        ("ANTHROPIC_BASE_URL", Plain, |it, url| it.base_url = Some(url.into())),
        CUSTOM_HEADERS,
    ],
    default_model: |_| Some("claude-sonnet-5-6"),
    unused_keys: &["project"],
    is_regional: |it| it.region.as_ref().is_some_and(|region| region != "global"),
    connect,
};
pub(crate) const CUSTOM_HEADERS: Variable =
    ("ANTHROPIC_CUSTOM_HEADERS", Secret, |it, text| it.headers = parse_headers(text));

pub(crate) struct Messages {
    /// From the server's base URL.
    pub path: Vec<String>,
    /// What every body starts with, such as the model's name.
    pub fixed_fields: Value,
    effort: Option<Effort>,
    bounded_schema: bool,
}

fn connect(endpoint: &Endpoint) -> Result<Arc<dyn Model>, Failure> {
    let base = base_url(endpoint, "https://api.anthropic.com")?;
    let mut headers = version_header();
    match (endpoint.key(), endpoint.token()) {
        (Some(key), _) => headers.insert("x-api-key", secret_header(key)?),
        (None, Some(token)) => headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {token}"))?),
        (None, None) => None,
    };
    let server = Server::new(endpoint, base, headers)?;
    if is_under(server.base(), "api.anthropic.com") && !server.is_identified() {
        return Err(Failure::config("this provider needs model.api_key"));
    }
    let mut messages = Messages::new(endpoint);
    if let Some(region) = &endpoint.region {
        messages.fixed_fields["inference_geo"] = region.as_str().into();
    }
    messages.on(server, endpoint)
}

pub(crate) fn version_header() -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    headers
}

impl Messages {
    pub(crate) fn new(endpoint: &Endpoint) -> Self {
        Self {
            path: vec!["v1".into(), "messages".into()],
            fixed_fields: json!({"model": endpoint.name}),
            effort: endpoint.settings.effort,
            bounded_schema: endpoint.settings.bounded_schema,
        }
    }

    pub(crate) fn on(self, server: Server, endpoint: &Endpoint) -> Result<Arc<dyn Model>, Failure> {
        let is_claude = endpoint.provider.name != PROVIDER.name || is_under(server.base(), "api.anthropic.com");
        if is_claude && self.bounded_schema {
            return Err(Failure::config("Anthropic refuses length limits in a schema; turn model.bounded_schema off"));
        }
        Ok(Arc::new(HttpModel::new(server, self, Feature::unsupported_by(endpoint))))
    }
}

impl WireFormat for Messages {
    type Answer = answer::MessageAnswer;

    fn url(&self, base: &Url) -> Url {
        extended(base, &self.path.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn body(&self, request: &Request<'_>, refused: &Features) -> Value {
        let block = |Part { text, ends_cached_prefix }| {
            let mut block = json!({"type": "text", "text": text});
            if ends_cached_prefix && !refused.contains(&Feature::CacheHints) {
                block["cache_control"] = json!({"type": "ephemeral"});
            }
            block
        };
        let schema = schema::outgoing(request.schema, self.bounded_schema);
        let has_format = !refused.contains(&Feature::JsonSchema);
        let system = schema::system_prompt(request, (!has_format).then_some(&schema));

        let mut body = self.fixed_fields.clone();
        body["max_tokens"] = request.max_output_tokens.into();
        body["system"] = json!([block(Part { text: &system, ends_cached_prefix: true })]);
        body["messages"] =
            json!([{"role": "user", "content": request.user_parts().into_iter().map(block).collect::<Value>()}]);
        if has_format {
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
        }
        if let Some(effort) = self.effort {
            body["output_config"]["effort"] = json!(effort);
        }
        body["stream"] = true.into();
        body
    }

    fn refused_feature(&self, reported: &ProviderError, _refused: &Features) -> Option<Feature> {
        if reported.is_refusal_of(&["cache_control"]) {
            return Some(Feature::CacheHints);
        }
        let is_about_format = reported.is_refusal_of(&["output_config", "output format", "structured output"]);
        (is_about_format && !reported.is_refusal_of(&["effort", "invalid schema"])).then_some(Feature::JsonSchema)
    }
}
