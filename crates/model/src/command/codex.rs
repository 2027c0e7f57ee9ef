//! What `codex exec --json` prints: one event on each line, as its `ThreadEvent` defines them.

use serde_json::Value;

use crate::classify::ProviderError;
use crate::failure::SecretFilter;
use crate::{Charge, Completion, Failure, Finish, Usage};

/// `None` if the output is not Codex's.
pub(super) fn outcome(stdout: &str, secrets: &SecretFilter) -> Option<Result<Completion, Failure>> {
    let events: Vec<Value> = stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    events.first().filter(|first| first["type"] == "thread.started")?;
    let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
    let Some(completed) = last("turn.completed") else {
        let error = last("turn.failed").or(last("error"));
        return Some(Err(error.map_or_else(Failure::unfinished, |error| failure(error, secrets))));
    };
    let message = events.iter().rfind(|event| event["item"]["type"] == "agent_message");
    let text = message.and_then(|event| event["item"]["text"].as_str()).unwrap_or_default().to_owned();
    Some(Ok(Completion { text, finish: Finish::Complete, usage: usage(&completed["usage"]) }))
}

fn usage(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input: usage["input_tokens"].as_u64().filter(|tokens| *tokens > 0)?,
        cache_read: usage["cached_input_tokens"].as_u64().unwrap_or(0),
        cache_write: usage["cache_write_input_tokens"].as_u64().unwrap_or(0),
        output: usage["output_tokens"].as_u64()?,
    })
}

fn failure(event: &Value, secrets: &SecretFilter) -> Failure {
    let reported = ProviderError::from_json(event);
    let message = format!("model.command reported an error: {}", secrets.head(&reported.message));
    Failure::new(reported.kind(), Charge::Unknown, message)
}
