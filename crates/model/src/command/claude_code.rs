//! What Claude Code prints with `--output-format json`. The fields are those of its SDK's `ResultMessage`.

use serde_json::Value;

use crate::classify::ProviderError;
use crate::failure::SecretFilter;
use crate::{Charge, Completion, Failure, FailureKind, Finish, anthropic};

/// `None` if the output is not Claude Code's.
pub(super) fn outcome(stdout: &str, secrets: &SecretFilter) -> Option<Result<Completion, Failure>> {
    let result: Value = serde_json::from_str(stdout).ok()?;
    let is_error = result["is_error"].as_bool().filter(|_| result["type"] == "result")?;
    // A run that stops at its budget says so only in its subtype.
    let has_failed = is_error || result["subtype"].as_str().is_some_and(|subtype| subtype != "success");
    Some(if has_failed { Err(failure(&result, secrets)) } else { completion(&result) })
}

fn completion(result: &Value) -> Result<Completion, Failure> {
    let usage = anthropic::usage(&result["usage"]);
    let finish = match result["stop_reason"].as_str() {
        // It hands in structured output through a tool, and older versions give no reason.
        None | Some("tool_use") => Finish::Complete,
        Some(reason) => anthropic::finish(reason, &result["stop_details"], usage)?,
    };
    let text = match &result["structured_output"] {
        Value::Null => result["result"].as_str().unwrap_or_default().to_owned(),
        structured => structured.to_string(),
    };
    Ok(Completion { text, finish, usage })
}

fn failure(result: &Value, secrets: &SecretFilter) -> Failure {
    let words = [&result["result"], &result["errors"][0], &result["subtype"]].into_iter().filter_map(Value::as_str);
    let reported = ProviderError {
        status: result["api_error_status"].as_u64().and_then(|status| status.try_into().ok()),
        message: { words }.find(|words| !words.is_empty()).unwrap_or_default().to_owned(),
        ..ProviderError::default()
    };
    let charge = match anthropic::usage(&result["usage"]) {
        Some(usage) => Charge::Metered(usage),
        None if reported.status.is_some() => Charge::Nothing,
        None => Charge::Unknown,
    };
    // Asking again would only spend the same budget on the same turns.
    let kind = if result["subtype"] == "error_max_budget_usd" { FailureKind::Rejected } else { reported.kind() };
    Failure::new(kind, charge, format!("model.command reported an error: {}", secrets.head(&reported.message)))
}
