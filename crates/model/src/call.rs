//! What every provider takes and gives.

use std::time::Duration;

use async_trait::async_trait;

#[async_trait]
pub trait Model: Send + Sync {
    async fn complete(&self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure>;
}

/// Called once the answer starts to arrive, which is when the provider's cache can serve the prompt to others.
pub type Begun<'a> = &'a (dyn Fn() + Send + Sync);

#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub system: &'a str,
    /// The start of the user's message, which other requests may have in common with this one.
    pub shared: &'a str,
    /// The rest of the user's message.
    pub own: &'a str,
    /// Whether another request will repeat `shared`. If not, writing it to a cache would only cost more.
    pub reuse_shared: bool,
    /// Rising byte offsets in `own`, up to each of which a later request may repeat this one.
    pub reuse_own_up_to: &'a [usize],
    pub schema_name: &'a str,
    pub schema: &'a serde_json::Value,
    pub context_window: u32,
    pub max_output_tokens: u32,
    /// The dollars after which a program that takes several turns must start no more of them.
    pub max_cost: Option<f64>,
}

/// A part of a prompt.
pub(crate) struct Part<'a> {
    pub text: &'a str,
    /// Whether the prompt up to its end is worth caching.
    pub ends_cached_prefix: bool,
}

impl<'a> Request<'a> {
    /// The user's message, cut wherever a cached prefix ends.
    pub(crate) fn user_parts(&self) -> Vec<Part<'a>> {
        /// Both vendors allow four breakpoints, of which the system prompt and `shared` take two.
        const MOST_IN_OWN: usize = 2;
        let mut parts = vec![Part { text: self.shared, ends_cached_prefix: self.reuse_shared }];
        let (mut start, unmarked) = (0, self.reuse_own_up_to.len().saturating_sub(MOST_IN_OWN));
        for (number, &end) in self.reuse_own_up_to.iter().enumerate() {
            let Some(text) = self.own.get(start..end) else { continue };
            parts.push(Part { text, ends_cached_prefix: number >= unmarked });
            start = end;
        }
        parts.push(Part { text: &self.own[start..], ends_cached_prefix: false });
        // Anthropic refuses a blank block.
        parts.retain(|part| !part.text.trim().is_empty());
        parts
    }

    pub(crate) fn user_text(&self) -> String {
        format!("{}{}", self.shared, self.own)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// The answer, without the reasoning that a provider sends apart from it.
    pub text: String,
    pub finish: Finish,
    /// `None` if the provider did not say.
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finish {
    Complete,
    /// The answer reached `max_output_tokens` or the end of the window.
    CutOff,
    /// The model declined, or a content filter stopped it.
    Refused {
        /// The vendor's word for the cause, such as `cyber`.
        category: Option<String>,
    },
    /// The server answered, but counted so few tokens that it must have dropped part of the prompt.
    PromptTruncated,
}

/// What a provider counted. The output includes reasoning.
pub type Usage = reviewfleet_domain::cost::Tokens;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub charge: Charge,
    /// The cause, and the remedy where there is one. It never holds the key.
    pub message: String,
    pub retry_after: Option<Duration>,
}

/// Traces and metrics name it in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    /// The key was refused.
    Auth,
    /// The account is empty or at its spending limit.
    Credit,
    /// No request can succeed with these settings: an unknown model, a wrong URL, an unsupported parameter.
    Config,
    /// Nothing accepted the connection.
    Unreachable,
    RateLimited,
    /// Overload, a timeout or a broken connection.
    Transient,
    PromptTooLong,
    /// This request will never be accepted, though others may be.
    Rejected,
}

/// Whether a failed call may be on the bill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charge {
    Nothing,
    Unknown,
    /// The provider counted it, though what came is no answer.
    Metered(Usage),
}
