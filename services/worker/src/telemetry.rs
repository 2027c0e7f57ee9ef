//! What traces and metrics learn of a model call: numbers and kinds, never a prompt, an answer or an error's message.

use std::time::Duration;

use opentelemetry::{Array, Value};
use reviewfleet_domain::cost::Money;
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_metrics::{ModelCall, TokenCounts};
use reviewfleet_model::{Completion, Failure, FailureKind, Finish};
use reviewfleet_state::{Bill, Claim, mark_failed};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub fn call_span(model: &ModelSpec) -> Span {
    tracing::info_span!(
        "chat",
        otel.name = format!("chat {}", model.name),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = model.provider,
        gen_ai.request.model = model.name,
        // An unsigned number would be exported as text.
        gen_ai.request.max_tokens = i64::from(model.max_output_tokens),
        gen_ai.output.r#type = "json",
    )
}

pub fn describe_result(span: &Span, result: &Result<Completion, Failure>) {
    let Completion { finish, usage, .. } = match result {
        Ok(completion) => completion,
        Err(failure) => return mark_failed(span, <&str>::from(failure.kind)),
    };
    let reason = match finish {
        Finish::Complete => "stop",
        Finish::CutOff => "length",
        Finish::Refused { .. } => "content_filter",
        Finish::PromptTruncated => "prompt_truncated",
    };
    span.set_attribute("gen_ai.response.finish_reasons", Value::Array(Array::String(vec![reason.into()])));
    let Some(usage) = usage else { return };
    for (name, tokens) in [
        ("gen_ai.usage.input_tokens", usage.input),
        ("gen_ai.usage.cache_read.input_tokens", usage.cache_read),
        ("gen_ai.usage.cache_creation.input_tokens", usage.cache_write),
        ("gen_ai.usage.output_tokens", usage.output),
    ] {
        span.set_attribute(name, i64::try_from(tokens).unwrap_or(i64::MAX));
    }
}

/// Counts what the review's ledger is charged.
pub fn count_call(claim: &Claim, model: &ModelSpec, took: Duration, bill: Bill, failure: Option<FailureKind>) {
    let (tokens, cost) = match bill {
        Bill::Nothing => (None, Money::default()),
        Bill::Metered(tokens, spend) => (Some(tokens), spend.cost),
        Bill::Unknown => (None, claim.reserved.cost),
    };
    reviewfleet_metrics::model_called(&ModelCall {
        tenant: &claim.review.tenant,
        model: &claim.model,
        provider: &model.provider,
        name: &model.name,
        took,
        tokens: tokens.map(|used| TokenCounts { input: used.input, cached: used.cache_read, output: used.output }),
        dollars: cost.dollars(),
        error: failure.map(Into::into),
    });
}

pub fn expect_failures(model: &str) {
    use FailureKind::*;
    let kinds = [Auth, Credit, Config, Unreachable, RateLimited, Transient, PromptTooLong, Rejected];
    reviewfleet_metrics::expect_provider_errors(model, &kinds.map(Into::into));
}
