//! What a provider's error means.
//!
//! The body is read before the status, because an empty account arrives as a 400 from Anthropic and as a 429 from
//! OpenAI.

use serde_json::Value;

use crate::FailureKind::{self, Auth, Config, Credit, PromptTooLong, RateLimited, Rejected, Transient};

/// Error types and codes that say more than any status does.
const DECISIVE_CODES: &[(FailureKind, &[&str])] = &[
    (
        Credit,
        &[
            "insufficient_quota",
            "credit_balance_exhausted",
            "organization_usage_limit_exceeded",
            "organization_spend_limit_exceeded",
            "project_spend_limit_exceeded",
            "api_key_spend_limit_exceeded",
            "enforced_spend_limit_reached",
            "billing_error",
        ],
    ),
    (PromptTooLong, &["context_length_exceeded", "exceed_context_size_error", "request_too_large"]),
    (Auth, &["API_KEY_INVALID"]),
    (Rejected, &["content_filter", "content_policy_violation", "invalid_prompt"]),
    (Config, &["model_not_found", "unsupported_parameter", "unsupported_value", "unknown_parameter"]),
];

/// For bad requests that only the wording tells apart.
const DECISIVE_PHRASES: &[(FailureKind, &[&str])] = &[
    (Credit, &["credit balance is too low", "usage limit", "spend limit"]),
    (
        PromptTooLong,
        &[
            "prompt is too long",
            "input is too long",
            "maximum context length",
            "context limit",
            "maximum model length",
            "longer than the context length",
            "exceeds the context length",
            "exceeds the available context",
            "exceeds the maximum number of tokens",
        ],
    ),
    (Auth, &["api key not valid", "api key expired", "invalid api key", "incorrect api key"]),
    (
        Config,
        &[
            "unsupported parameter",
            "unrecognized request argument",
            "extra inputs are not permitted",
            "not supported",
            "model identifier is invalid",
            "does not support",
            "invalid schema",
            "max_tokens is too large",
            "maximum allowed number of output tokens",
        ],
    ),
];

/// The status that goes with a type or code, for an error that arrives inside a stream.
const USUAL_STATUS: &[(&str, u16)] = &[
    ("invalid_api_key", 401),
    ("authentication_error", 401),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("slow_down", 429),
    ("invalid_request_error", 400),
];

/// An error as a provider reported it.
#[derive(Debug, Default)]
pub(crate) struct ProviderError {
    pub status: Option<u16>,
    pub codes: Vec<String>,
    /// The provider's own words, which may hold the key.
    pub message: String,
    pub should_retry: Option<bool>,
}

impl ProviderError {
    /// Reads `{"error": {…}}`, `{"error": "…"}`, Google's list of those, or the bare fields that AWS and older
    /// versions of vLLM send.
    pub(crate) fn from_json(body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"], &error["details"][0]["reason"]];
        Self {
            status: error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).filter(|code| *code >= 400),
            codes: codes.into_iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            message: error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned),
            should_retry: None,
        }
    }

    /// Whether it refuses a request because of something that one of these words names.
    pub(crate) fn is_refusal_of(&self, words: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        matches!(self.status, Some(400 | 422))
            && matches!(self.kind(), Config | Rejected)
            && words.iter().any(|word| message.contains(word))
    }

    pub(crate) fn kind(&self) -> FailureKind {
        let has_code = |wanted: &str| self.codes.iter().any(|code| code == wanted);
        if let Some(kind) = first_match(DECISIVE_CODES, has_code) {
            return kind;
        }
        let status = self.status.or(USUAL_STATUS.iter().find(|(code, _)| has_code(code)).map(|(_, status)| *status));
        let message = self.message.to_lowercase();
        if matches!(status, None | Some(400 | 422))
            && let Some(kind) = first_match(DECISIVE_PHRASES, |phrase| message.contains(phrase))
        {
            return kind;
        }
        let by_status = match status {
            Some(401 | 403) => Auth,
            Some(402) => Credit,
            Some(300..=399 | 404) => Config,
            Some(413) => PromptTooLong,
            // OpenAI's words for a request above the account's tokens per minute, which no wait can cure.
            Some(429) if message.starts_with("request too large") => PromptTooLong,
            Some(429) => RateLimited,
            Some(408 | 409 | 500..) | None => Transient,
            Some(_) => Rejected,
        };
        match (self.should_retry, by_status) {
            (Some(true), Auth | Config | Rejected) => Transient,
            (Some(false), Transient | RateLimited) => Rejected,
            _ => by_status,
        }
    }
}

fn first_match(table: &[(FailureKind, &[&str])], matches: impl Fn(&str) -> bool) -> Option<FailureKind> {
    table.iter().find(|(_, signs)| signs.iter().any(|sign| matches(sign))).map(|(kind, _)| *kind)
}
