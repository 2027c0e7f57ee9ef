//! GitHub's commit statuses, which pile up, and its check runs, which only an App can write.

use serde_json::{Value, json};

use super::{Caller, app, not_found, unprocessable};
use crate::forge_double::Status;
use crate::forge_double::record::Record;
use crate::forge_double::request::{Answer, Request, answer as reply, is_web_address, refusal, text};

const MAX_DESCRIPTION_CHARS: usize = 140;
const MAX_SUMMARY_CHARS: usize = 65_535;
const STATES: [&str; 4] = ["error", "failure", "pending", "success"];
const UNFINISHED: [&str; 2] = ["queued", "in_progress"];
const CONCLUSIONS: [&str; 7] =
    ["action_required", "cancelled", "failure", "neutral", "skipped", "success", "timed_out"];
const NO_COMMIT: &str = "No commit found for SHA";

pub(super) fn answer(request: &Request, caller: &Caller, record: &mut Record, path: &[&str]) -> Option<Answer> {
    let newest_first = |commit: &str, is_check: bool| -> Vec<Value> {
        let name = request.parameter("check_name");
        let is_meant = |status: &Status| {
            status.commit == commit && status.is_check == is_check && name.as_ref().is_none_or(|it| *it == status.name)
        };
        let ids = (1..=record.statuses.len()).rev().filter(|id| is_meant(&record.statuses[id - 1]));
        ids.map(|id| describe(record, id)).collect()
    };
    let outcome = match (request.method.as_str(), path) {
        ("GET", ["commits", commit, "statuses"]) => Ok(request.page(newest_first(commit, false).into_iter())),
        ("GET", ["commits", commit, "check-runs"]) => {
            Ok(request.counted_page("check_runs", newest_first(commit, true)))
        }
        ("POST", ["statuses", commit]) => create_status(record, commit, &request.json()),
        (_, ["check-runs", ..]) if caller.permissions.is_none() => {
            Ok(refusal(403, "You must authenticate via a GitHub App."))
        }
        ("POST", ["check-runs"]) => create_check(record, &request.json()),
        ("PATCH", ["check-runs", id]) => update_check(record, id.parse().ok()?, &request.json()),
        _ => return None,
    };
    Some(outcome.unwrap_or_else(unprocessable))
}

pub(super) fn describe(record: &Record, id: usize) -> Value {
    let Status { name, commit, state, description, url, is_check, external_id, .. } = &record.statuses[id - 1];
    if !is_check {
        let url = Some(url).filter(|url| !url.is_empty());
        return json!({"id": id, "context": name, "state": state, "description": description, "target_url": url});
    }
    let conclusion = Some(state).filter(|state| CONCLUSIONS.contains(&state.as_str()));
    json!({
        "id": id, "name": name, "head_sha": commit, "external_id": external_id, "app": app::describe(),
        "status": if conclusion.is_some() { "completed" } else { state.as_str() }, "conclusion": conclusion,
        // A check without a link gets that of its App.
        "details_url": if url.is_empty() { "https://app.example.com" } else { url.as_str() },
        "output": {"title": description},
    })
}

fn create_status(record: &mut Record, commit: &str, body: &Value) -> Result<Answer, &'static str> {
    let [name, state, description, url] = ["context", "state", "description", "target_url"].map(|key| text(&body[key]));
    first_fault([
        (!record.has_commit(commit), NO_COMMIT),
        (!STATES.contains(&state.as_str()), "state is not included in the list"),
        (description.chars().count() > MAX_DESCRIPTION_CHARS, "description is too long (maximum is 140 characters)"),
        (description.chars().any(|c| c.len_utf8() == 4), "description doesn't accept 4-byte Unicode"),
        (!is_web_address(&body["target_url"]), "target_url must use http(s) scheme"),
    ])?;
    record.statuses.push(Status { name, commit: commit.into(), state, description, url, ..Status::default() });
    Ok(reply(201, describe(record, record.statuses.len())))
}

fn create_check(record: &mut Record, body: &Value) -> Result<Answer, &'static str> {
    let commit = text(&body["head_sha"]);
    first_fault([(!record.has_commit(&commit), NO_COMMIT), (!body["name"].is_string(), "name wasn't supplied")])?;
    let queued = Status { commit, state: "queued".into(), is_check: true, ..Status::default() };
    record.statuses.push(changed(queued, body)?);
    Ok(reply(201, describe(record, record.statuses.len())))
}

fn update_check(record: &mut Record, id: usize, body: &Value) -> Result<Answer, &'static str> {
    let Some(check) = record.statuses.get_mut(id.wrapping_sub(1)).filter(|status| status.is_check) else {
        return Ok(not_found());
    };
    *check = changed(check.clone(), body)?;
    Ok(reply(200, describe(record, id)))
}

/// A check that has a conclusion keeps one, whatever status it is given.
fn changed(check: Status, body: &Value) -> Result<Status, &'static str> {
    let (output, conclusion) = (&body["output"], body["conclusion"].as_str());
    first_fault([
        (body["status"] == "completed" && conclusion.is_none(), "conclusion wasn't supplied"),
        (conclusion.is_some_and(|word| !CONCLUSIONS.contains(&word)), "conclusion is not included in the list"),
        (output.is_object() && !(output["title"].is_string() && output["summary"].is_string()), "output is incomplete"),
        (text(&output["summary"]).chars().count() > MAX_SUMMARY_CHARS, "Only 65535 characters are allowed"),
        (!is_web_address(&body["details_url"]), "details_url must use the http or https scheme"),
    ])?;
    let status = body["status"].as_str().filter(|_| UNFINISHED.contains(&check.state.as_str()));
    let or = |new: &Value, old: String| new.as_str().map_or(old, str::to_owned);
    Ok(Status {
        name: or(&body["name"], check.name),
        state: conclusion.or(status).map_or(check.state, str::to_owned),
        description: or(&output["title"], check.description),
        url: or(&body["details_url"], check.url),
        external_id: or(&body["external_id"], check.external_id),
        ..check
    })
}

fn first_fault<const N: usize>(faults: [(bool, &'static str); N]) -> Result<(), &'static str> {
    faults.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, fault)| Err(fault))
}
