//! Reads the values that all forges write alike.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reviewfleet_domain::publication::{CommitStatus, StatusState};
use reviewfleet_domain::remote::is_commit_id;
use reviewfleet_domain::{Error, ErrorKind, Result};
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// A forge can write a comment's two times in steps, so they may differ by a moment without an edit.
const MAX_UNEDITED_MS: i64 = 2_000;

/// A string or a number as text. Anything else gives an empty string.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn required(value: &Value, what: &str) -> Result<String> {
    Some(text(value))
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Error::config(format!("the forge's reply has no {what}; check its kind, url and api_url")))
}

/// A new merge request has no commits until GitLab has worked out its diff.
pub(super) fn commit(value: &Value) -> Result<String> {
    let message = "the forge does not name the pull request's commits yet; check that it has some, and try again";
    Some(text(value)).filter(|id| is_commit_id(id)).ok_or_else(|| Error::new(ErrorKind::Unavailable, message))
}

/// 0 if the value is no time.
pub(super) fn time_ms(value: &Value) -> i64 {
    OffsetDateTime::parse(&text(value), &Rfc3339)
        .map_or(0, |time| time.unix_timestamp() * 1_000 + i64::from(time.millisecond()))
}

pub(super) fn is_edited(comment: &Value) -> bool {
    time_ms(&comment["updated_at"]) > time_ms(&comment["created_at"]) + MAX_UNEDITED_MS
}

pub(super) fn from_base64(value: &Value) -> Vec<u8> {
    STANDARD.decode(text(value).replace('\n', "")).unwrap_or_default()
}

/// The newest of a commit's statuses whose field `name_field` has our name.
pub(super) fn our_status(statuses: &[Value], name_field: &str) -> Option<CommitStatus> {
    let ours = statuses.iter().filter(|status| status[name_field] == super::STATUS_NAME);
    let newest = ours.max_by_key(|status| status["id"].as_u64())?;
    let state = match newest["state"].as_str().or(newest["status"].as_str())? {
        "success" => StatusState::Success,
        "pending" | "running" => StatusState::Pending,
        _ => StatusState::Failure,
    };
    Some(CommitStatus { state, description: text(&newest["description"]), url: text(&newest["target_url"]) })
}

/// Accounts that programs use are by custom named so, and not every forge marks them.
pub(super) fn is_name_of_a_bot(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["[bot]", "-bot", "_bot"].iter().any(|end| name.ends_with(end)) || name.contains("_bot_")
}
