//! OpenAI's Chat Completions, which Azure, vLLM, Ollama and llama.cpp speak too.

use reqwest::header::{AUTHORIZATION, HeaderMap};
use serde_json::{Value, json};
use url::Url;

use crate::http::{Answer, Dialect, base_url, extended, key_header};
use crate::{Completion, Endpoint, Failure, Finish, Request, Usage, schema, truncation};

const OPENAI_DOMAIN: &str = "api.openai.com";
const AZURE_DOMAINS: &[&str] =
    &["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com", "openai.azure.us", "openai.azure.cn"];

pub(crate) struct OpenAi {
    base: Url,
    headers: HeaderMap,
    api_version: Option<String>,
    max_tokens_field: String,
    bounded_schema: bool,
}

impl Dialect for OpenAi {
    type Answer = ChatAnswer;

    fn new(endpoint: &Endpoint) -> Result<Self, Failure> {
        let base = base_url(endpoint, "https://api.openai.com/v1")?;
        let on_openai = is_under(&base, OPENAI_DOMAIN);
        let on_azure = AZURE_DOMAINS.iter().any(|domain| is_under(&base, domain));
        if on_openai && endpoint.api_version.is_some() {
            return Err(Failure::config("model.api_version is for Azure; set model.base_url to your Azure resource"));
        }

        let mut headers = HeaderMap::new();
        match endpoint.key() {
            Some(key) if on_azure || endpoint.api_version.is_some() => headers.insert("api-key", key_header(key)?),
            Some(key) => headers.insert(AUTHORIZATION, key_header(&format!("Bearer {key}"))?),
            None if on_openai || on_azure => return Err(Failure::config("this provider needs model.api_key")),
            None => None,
        };

        // Reasoning models refuse the old name, and Ollama ignores the new one.
        let usual_field = if on_openai || on_azure { "max_completion_tokens" } else { "max_tokens" };
        let max_tokens_field = endpoint.max_tokens_field.as_deref().unwrap_or(usual_field);
        // A server would ignore a misspelt field, and answers would then have no limit for the budget to rely on.
        if !matches!(max_tokens_field, "max_tokens" | "max_completion_tokens") {
            return Err(Failure::config("model.max_tokens_field must be max_tokens or max_completion_tokens"));
        }
        Ok(Self {
            base,
            headers,
            api_version: endpoint.api_version.clone(),
            max_tokens_field: max_tokens_field.to_owned(),
            bounded_schema: endpoint.bounded_schema,
        })
    }

    fn base(&self) -> &Url {
        &self.base
    }

    fn url(&self, model: &str) -> Url {
        let Some(version) = &self.api_version else { return extended(&self.base, &["chat", "completions"]) };
        let rest: &[&str] = match self.base.path().trim_end_matches('/') {
            path if path.contains("/deployments/") || path.ends_with("/v1") => &["chat", "completions"],
            path if path.ends_with("/openai") => &["deployments", model, "chat", "completions"],
            _ => &["openai", "deployments", model, "chat", "completions"],
        };
        let mut url = extended(&self.base, rest);
        url.query_pairs_mut().append_pair("api-version", version);
        url
    }

    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let mut body = json!({
            "model": request.model,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": format!("{}{}", request.shared, request.own)},
            ],
            "response_format": {"type": "json_schema", "json_schema": {
                "name": request.schema_name,
                "strict": true,
                "schema": schema::outgoing(request.schema, self.bounded_schema),
            }},
            &self.max_tokens_field: request.max_output_tokens,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        // Other servers may refuse a field that they do not know.
        if is_under(&self.base, OPENAI_DOMAIN) {
            let hash =
                blake3::Hasher::new().update(request.system.as_bytes()).update(request.shared.as_bytes()).finalize();
            body["prompt_cache_key"] = hash.to_string().into();
        }
        body
    }
}

fn is_under(url: &Url, domain: &str) -> bool {
    url.domain().and_then(|host| host.strip_suffix(domain)).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[derive(Default)]
pub(crate) struct ChatAnswer {
    text: String,
    refused: bool,
    finish_reason: Option<String>,
    usage: Option<Usage>,
}

impl Answer for ChatAnswer {
    fn take(&mut self, event: &Value) {
        let choice = &event["choices"][0];
        let message = choice.get("delta").unwrap_or(&choice["message"]);
        let refusal = message["refusal"].as_str().unwrap_or_default();
        self.text.push_str(message["content"].as_str().unwrap_or_default());
        self.text.push_str(refusal);
        self.refused |= !refusal.is_empty();
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        self.usage = usage(&event["usage"]).or(self.usage);
    }

    /// Usage follows the finish, so only `[DONE]` or the end of the body closes the stream.
    fn is_closed(&self) -> bool {
        false
    }

    fn finish(self, request: &Request<'_>) -> Option<Completion> {
        let truncated = self.usage.is_some_and(|usage| truncation::dropped_some(request, usage.input));
        let finish = match self.finish_reason?.as_str() {
            // vLLM's reasons for a request that its engine gave up.
            "abort" | "error" => return None,
            _ if truncated => Finish::PromptTruncated,
            _ if self.refused => Finish::Refused,
            "content_filter" => Finish::Refused,
            "length" => Finish::CutOff,
            _ => Finish::Complete,
        };
        Some(Completion { text: self.text, finish, usage: self.usage })
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    let details = &usage["prompt_tokens_details"];
    Some(Usage {
        // No prompt is free: zero comes from a server that does not count.
        input: usage["prompt_tokens"].as_u64().filter(|tokens| *tokens > 0)?,
        cache_read: details["cached_tokens"].as_u64().unwrap_or(0),
        cache_write: details["cache_write_tokens"].as_u64().unwrap_or(0),
        output: usage["completion_tokens"].as_u64()?,
    })
}

#[cfg(test)]
mod tests;
