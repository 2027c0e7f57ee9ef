//! Anthropic's Messages API.

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Map, Value, json};
use url::Url;

use crate::http::{Answer, Dialect, base_url, extended, key_header};
use crate::{Completion, Endpoint, Failure, Finish, Request, Usage, schema};

pub(crate) struct Anthropic {
    base: Url,
    headers: HeaderMap,
    bounded_schema: bool,
}

impl Dialect for Anthropic {
    type Answer = MessageAnswer;

    fn new(endpoint: &Endpoint) -> Result<Self, Failure> {
        let base = base_url(endpoint, "https://api.anthropic.com")?;
        let on_anthropic = base.domain() == Some("api.anthropic.com");
        if on_anthropic && endpoint.bounded_schema {
            return Err(Failure::config("Anthropic refuses length limits in a schema; turn model.bounded_schema off"));
        }
        let mut headers = HeaderMap::new();
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        match endpoint.key() {
            Some(key) => headers.insert("x-api-key", key_header(key)?),
            None if on_anthropic => return Err(Failure::config("this provider needs model.api_key")),
            None => None,
        };
        Ok(Self { base, headers, bounded_schema: endpoint.bounded_schema })
    }

    fn base(&self) -> &Url {
        &self.base
    }

    fn url(&self, _model: &str) -> Url {
        extended(&self.base, &["v1", "messages"])
    }

    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let content = blocks(&[(request.shared, request.reuse_shared), (request.own, false)]);
        let schema = schema::outgoing(request.schema, self.bounded_schema);
        json!({
            "model": request.model,
            "max_tokens": request.max_output_tokens,
            "system": blocks(&[(request.system, true)]),
            "messages": [{"role": "user", "content": content}],
            "output_config": {"format": {"type": "json_schema", "schema": schema}},
            "stream": true,
        })
    }
}

/// Text blocks, each ending a cached prefix if its flag is set. Blank ones are left out, since the API refuses them.
fn blocks(texts: &[(&str, bool)]) -> Vec<Value> {
    let block = |&(text, cached): &(&str, bool)| {
        let mut block = json!({"type": "text", "text": text});
        if cached {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
        block
    };
    texts.iter().filter(|(text, _)| !text.trim().is_empty()).map(block).collect()
}

#[derive(Default)]
pub(crate) struct MessageAnswer {
    text: String,
    stop_reason: Option<String>,
    counts: Map<String, Value>,
    closed: bool,
}

impl MessageAnswer {
    /// Takes a block or a delta, unless it is thinking.
    fn take_text(&mut self, block: &Value) {
        if matches!(block["type"].as_str(), Some("text" | "text_delta")) {
            self.text.push_str(block["text"].as_str().unwrap_or_default());
        }
    }

    /// Counts are cumulative, and an event may leave out or null the ones that have not changed.
    fn take_counts(&mut self, usage: &Value) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64());
        self.counts.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }

    fn take_ending(&mut self, ending: &Value, usage: &Value) {
        if let Some(reason) = ending["stop_reason"].as_str() {
            self.stop_reason = Some(reason.to_owned());
        }
        self.take_counts(usage);
    }
}

impl Answer for MessageAnswer {
    fn take(&mut self, event: &Value) {
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.take_counts(&event["message"]["usage"]),
            "content_block_start" => self.take_text(&event["content_block"]),
            "content_block_delta" => self.take_text(&event["delta"]),
            "message_delta" => self.take_ending(&event["delta"], &event["usage"]),
            "message_stop" => self.closed = true,
            "message" => {
                event["content"].as_array().into_iter().flatten().for_each(|block| self.take_text(block));
                self.take_ending(event, &event["usage"]);
                self.closed = true;
            }
            _ => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn finish(self, _request: &Request<'_>) -> Option<Completion> {
        let reason = self.stop_reason.filter(|_| self.closed)?;
        Some(Completion { text: self.text, finish: finish(&reason), usage: usage(&self.counts.into()) })
    }
}

pub(crate) fn finish(stop_reason: &str) -> Finish {
    match stop_reason {
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Finish::CutOff,
        "refusal" => Finish::Refused,
        _ => Finish::Complete,
    }
}

/// Anthropic's `input_tokens` leaves out what was read from the cache or written to it.
pub(crate) fn usage(usage: &Value) -> Option<Usage> {
    let cache_read = usage["cache_read_input_tokens"].as_u64().unwrap_or(0);
    let cache_write = usage["cache_creation_input_tokens"].as_u64().unwrap_or(0);
    let input = usage["input_tokens"].as_u64()?.saturating_add(cache_read).saturating_add(cache_write);
    let output = usage["output_tokens"].as_u64()?;
    (input > 0).then_some(Usage { input, cache_read, cache_write, output })
}
