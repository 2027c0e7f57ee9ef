//! OpenAI's Chat Completions, which Azure, vLLM, llama.cpp and most gateways speak too.

mod answer;

use std::sync::Arc;

use reqwest::header::{AUTHORIZATION, HeaderMap};
use serde_json::{Value, json};
use url::Url;

use crate::call::Part;
use crate::catalogue::Vendor;
use crate::classify::ProviderError;
use crate::cloud::azure::{self, Entra};
use crate::http::{Feature, Features, HttpModel, Server, WireFormat, base_url, extended, is_under, secret_header};
use crate::ollama::MaybeOllama;
use crate::provider::VariableKind::{Key, Plain, Secret};
use crate::{Effort, Endpoint, Failure, Model, Provider, Request, parse_headers, schema};

pub(crate) const PROVIDER: Provider = Provider {
    name: "openai",
    variables: &[
        ("OPENAI_API_KEY", Key, |it, key| it.api_key = Some(key.into())),
        ("OPENAI_BASE_URL", Plain, |it, url| it.base_url = Some(url.into())),
        ("OPENAI_ORG_ID", Plain, |it, id| it.headers.push(("OpenAI-Organization".into(), id.into()))),
        ("OPENAI_PROJECT_ID", Plain, |it, id| it.headers.push(("OpenAI-Project".into(), id.into()))),
        ("OPENAI_CUSTOM_HEADERS", Secret, |it, text| it.headers.extend(parse_headers(text))),
    ],
    // The operator's own server has its own names for models.
    default_model: |own| (own.base_url.is_none() || own.provider.is_none()).then_some("gpt-6.2-sol"),
    unused_keys: &["region", "project"],
    is_regional: |it| it.url().is_some_and(|url| is_under(&url, OPENAI_DOMAIN) && url.domain() != Some(OPENAI_DOMAIN)),
    connect,
};

const OPENAI_DOMAIN: &str = "api.openai.com";
const AZURE_DOMAINS: &[&str] =
    &["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com", "openai.azure.us", "openai.azure.cn"];
/// The first version of GPT whose cache needs explicit breakpoints.
const FIRST_WITH_BREAKPOINTS: (u32, u32) = (5, 6);

pub(crate) struct Chat {
    name: String,
    api_version: Option<String>,
    max_tokens_field: String,
    effort: Option<Effort>,
    bounded_schema: bool,
    /// The request ends up with OpenAI or Azure. Other servers may refuse a field that they do not know.
    reaches_openai: bool,
    has_breakpoints: bool,
}

fn connect(endpoint: &Endpoint) -> Result<Arc<dyn Model>, Failure> {
    let server = server(endpoint)?;
    let chat = Chat::new(endpoint, server.base())?;
    let may_be_ollama = !chat.reaches_openai && chat.api_version.is_none();
    let model = HttpModel::new(server, chat, Feature::unsupported_by(endpoint));
    if may_be_ollama {
        return Ok(Arc::new(MaybeOllama::new(model, self::server(endpoint)?, endpoint)));
    }
    Ok(Arc::new(model))
}

pub(crate) fn is_azure(provider: &Provider, base: Option<&Url>) -> bool {
    let is_azure_host = base.is_some_and(|base| AZURE_DOMAINS.iter().any(|domain| is_under(base, domain)));
    provider.name == azure::PROVIDER.name || (provider.name == PROVIDER.name && is_azure_host)
}

fn server(endpoint: &Endpoint) -> Result<Server, Failure> {
    let base = base_url(endpoint, "https://api.openai.com/v1")?;
    let (on_openai, on_azure) = (is_under(&base, OPENAI_DOMAIN), is_azure(endpoint.provider, Some(&base)));
    if on_openai && (on_azure || endpoint.settings.api_version.is_some()) {
        return Err(Failure::config("these settings are for Azure; set model.base_url to your Azure resource"));
    }
    let mut headers = HeaderMap::new();
    match endpoint.key() {
        Some(key) if on_azure || endpoint.settings.api_version.is_some() => {
            headers.insert("api-key", secret_header(key)?)
        }
        Some(key) => headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {key}"))?),
        None => None,
    };
    let entra = on_azure.then(|| Entra::new(&base));
    let server = Server::new(endpoint, base, headers)?;
    match entra {
        Some(entra) => Ok(server.with_fallback_credentials(entra)),
        None if on_openai && !server.is_identified() => Err(Failure::config("this provider needs model.api_key")),
        None => Ok(server),
    }
}

impl Chat {
    fn new(endpoint: &Endpoint, base: &Url) -> Result<Self, Failure> {
        let is_newer = endpoint.known.is_none() && gpt_version(&endpoint.name) >= Some(FIRST_WITH_BREAKPOINTS);
        let reaches_openai = is_under(base, OPENAI_DOMAIN)
            || is_azure(endpoint.provider, Some(base))
            || is_newer
            || endpoint.known.is_some_and(|known| known.vendor == Vendor::OpenAi);
        // Models that think refuse the old name, and many other servers ignore the new one.
        let usual_field = if reaches_openai { "max_completion_tokens" } else { "max_tokens" };
        let max_tokens_field = endpoint.settings.max_tokens_field.as_deref().unwrap_or(usual_field);
        // A server would ignore a misspelt field, and answers would then have no limit for the budget to rely on.
        if !matches!(max_tokens_field, "max_tokens" | "max_completion_tokens") {
            return Err(Failure::config("model.max_tokens_field must be max_tokens or max_completion_tokens"));
        }
        Ok(Self {
            name: endpoint.name.clone(),
            api_version: endpoint.settings.api_version.clone(),
            max_tokens_field: max_tokens_field.to_owned(),
            effort: endpoint.settings.effort,
            bounded_schema: endpoint.settings.bounded_schema,
            reaches_openai,
            has_breakpoints: is_newer || endpoint.known.is_some_and(|known| known.cache_breakpoints),
        })
    }
}

/// (6, 2) for `gpt-6.2-sol`.
fn gpt_version(name: &str) -> Option<(u32, u32)> {
    let version = name.strip_prefix("gpt-")?.split('-').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    // Azure spells GPT-3.5 as `gpt-35`.
    Some((major.parse().ok().filter(|major| *major != 35)?, minor.parse().ok()?))
}

impl WireFormat for Chat {
    type Answer = answer::ChatAnswer;

    fn url(&self, base: &Url) -> Url {
        let Some(version) = &self.api_version else { return extended(base, &["chat", "completions"]) };
        let rest: &[&str] = match base.path().trim_end_matches('/') {
            path if path.contains("/deployments/") || path.ends_with("/v1") => &["chat", "completions"],
            path if path.ends_with("/openai") => &["deployments", &self.name, "chat", "completions"],
            _ => &["openai", "deployments", &self.name, "chat", "completions"],
        };
        let mut url = extended(base, rest);
        url.query_pairs_mut().append_pair("api-version", version);
        url
    }

    fn body(&self, request: &Request<'_>, refused: &Features) -> Value {
        let takes = |feature| !refused.contains(&feature);
        let schema = schema::outgoing(request.schema, self.bounded_schema);
        let system = schema::system_prompt(request, (!takes(Feature::JsonSchema)).then_some(&schema));
        let has_breakpoints = self.has_breakpoints && takes(Feature::CacheHints);
        let (system, user): (Value, Value) = match has_breakpoints {
            true => (
                json!([block(Part { text: &system, ends_cached_prefix: true })]),
                request.user_parts().into_iter().map(block).collect(),
            ),
            false => (system.into(), request.user_text().into()),
        };
        let mut body = json!({
            "model": self.name,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            &self.max_tokens_field: request.max_output_tokens,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        if takes(Feature::JsonSchema) {
            let format = json!({"name": request.schema_name, "strict": true, "schema": schema});
            body["response_format"] = json!({"type": "json_schema", "json_schema": format});
        } else if takes(Feature::JsonMode) {
            body["response_format"] = json!({"type": "json_object"});
        }
        if let Some(effort) = self.effort {
            body["reasoning_effort"] = json!(effort);
        }
        // Without this field the project's setting decides, and that may store the code.
        if self.reaches_openai && takes(Feature::Store) {
            body["store"] = false.into();
        }
        if self.reaches_openai && takes(Feature::CacheHints) {
            let mut shared = blake3::Hasher::new();
            shared.update(request.system.as_bytes()).update(request.shared.as_bytes());
            body["prompt_cache_key"] = shared.finalize().to_string().into();
        }
        // By default the whole prompt is written to the cache, at a price, though no later request repeats all of it.
        if has_breakpoints {
            body["prompt_cache_options"] = json!({"mode": "explicit"});
        }
        body
    }

    fn refused_feature(&self, reported: &ProviderError, refused: &Features) -> Option<Feature> {
        let is_about_format =
            reported.is_refusal_of(&["response_format", "response format", "json_schema", "json mode"]);
        if is_about_format && !reported.is_refusal_of(&["invalid schema"]) {
            Some(if refused.contains(&Feature::JsonSchema) { Feature::JsonMode } else { Feature::JsonSchema })
        } else if reported.is_refusal_of(&["prompt_cache"]) {
            Some(Feature::CacheHints)
        } else {
            (self.reaches_openai && reported.is_refusal_of(&["'store'", "\"store\"", ": store"]))
                .then_some(Feature::Store)
        }
    }
}

fn block(Part { text, ends_cached_prefix }: Part<'_>) -> Value {
    let mut block = json!({"type": "text", "text": text});
    if ends_cached_prefix {
        block["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
    }
    block
}

#[cfg(test)]
mod tests;
