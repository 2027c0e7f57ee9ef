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
    pub model: &'a str,
    pub system: &'a str,
    /// The start of the user's message, which other requests may have in common with this one.
    pub shared: &'a str,
    /// The rest of the user's message.
    pub own: &'a str,
    /// Whether another request will repeat `shared`. If not, writing it to a cache would only cost more.
    pub reuse_shared: bool,
    pub schema_name: &'a str,
    pub schema: &'a serde_json::Value,
    pub max_output_tokens: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// The answer, without the reasoning that a provider sends apart from it.
    pub text: String,
    pub finish: Finish,
    /// `None` if the provider did not say.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Complete,
    /// The answer reached `max_output_tokens` or the end of the window.
    CutOff,
    /// The model declined, or a content filter stopped it.
    Refused,
    /// The server answered, but counted so few tokens that it must have dropped part of the prompt.
    PromptTruncated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// All of the input, cached or not.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// All of the output, reasoning included.
    pub output: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub charge: Charge,
    /// The cause, and the remedy where there is one. It never holds the key.
    pub message: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}
