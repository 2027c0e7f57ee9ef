//! The providers, through `connect`, against the vendors' double and real shell scripts.
#![allow(clippy::unwrap_used, reason = "a broken fixture should fail its test at once")]

mod answers;
mod caching;
mod command;
mod errors;
mod other_servers;
mod requests;
mod settings;

use std::sync::LazyLock;
use std::time::Duration;

use reviewfleet_model::{Completion, Endpoint, Failure, ModelSettings, Provider, Request, connect};
use reviewfleet_test_support::model_double::{ModelDouble, Reply};
use serde_json::{Value, json};

const KEY: &str = "not-a-real-key-0123";
const VENDORS: [&str; 2] = ["openai", "anthropic"];

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "type": "object",
        "properties": {"findings": {"type": "array", "items": {"type": "string"}}},
        "required": ["findings"],
        "additionalProperties": false,
    })
});

fn request() -> Request<'static> {
    Request {
        system: "Review.",
        shared: "The diff. ",
        own: "The brief.",
        reuse_shared: true,
        reuse_own_up_to: &[],
        schema_name: "review",
        schema: &SCHEMA,
        context_window: 128_000,
        max_output_tokens: 100,
        max_cost: Some(0.25),
    }
}

fn model_of(provider: &str, name: &str) -> Endpoint {
    Endpoint::new(Provider::named(provider).unwrap(), name)
}

/// Changes settings that the endpoint uses just as they were set.
fn with(mut endpoint: Endpoint, change: impl FnOnce(&mut ModelSettings)) -> Endpoint {
    change(&mut endpoint.settings);
    endpoint
}

fn settings(provider: &str) -> Endpoint {
    Endpoint { api_key: Some(KEY.into()), timeout: Duration::from_secs(120), ..model_of(provider, "small") }
}

fn endpoint(provider: &str, double: &ModelDouble) -> Endpoint {
    let path = if provider == "openai" { "/v1" } else { "" };
    Endpoint { base_url: Some(double.url() + path), ..settings(provider) }
}

async fn ask(endpoint: &Endpoint, request: &Request<'_>) -> Result<Completion, Failure> {
    connect(endpoint).unwrap().complete(request, &|| ()).await
}

/// What a provider makes of `reply`, which it must ask for exactly once.
async fn outcome(provider: &str, reply: Reply) -> Result<Completion, Failure> {
    let double = ModelDouble::start(move |_| reply.clone()).await;
    let outcome = ask(&endpoint(provider, &double), &request()).await;
    assert_eq!(double.calls().len(), 1);
    outcome
}

fn sse(events: &[Value]) -> Reply {
    Reply::Sse(events.iter().map(|event| format!("data: {event}\n\n")).collect())
}
