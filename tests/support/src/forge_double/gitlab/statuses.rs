//! GitLab's commit statuses, each of which is a job of some pipeline.

use serde_json::{Value, json};

use super::forbidden;
use crate::forge_double::record::{Pipeline, Record};
use crate::forge_double::request::{Answer, Request, answer as reply, is_web_address, refusal, text};
use crate::forge_double::{Access, HEAD_BRANCH, PipelineKind, Status};

const MAX_FIELD_CHARS: usize = 255;

/// The newest that ran for the merge request or on its branch, even if a push has outdated it.
pub(in crate::forge_double) fn head_pipeline(record: &Record) -> Option<&Pipeline> {
    let is_on_branch = |pipeline: &Pipeline| pipeline.reference == HEAD_BRANCH && !record.is_from_fork;
    record.pipelines.iter().rfind(|pipeline| pipeline.kind != PipelineKind::External || is_on_branch(pipeline))
}

pub(super) fn describe_pipeline(record: &Record, pipeline: &Pipeline) -> Value {
    let project = if pipeline.kind == PipelineKind::InFork { record.source_id() } else { record.id };
    json!({
        "id": pipeline.id, "iid": pipeline.id - 400, "project_id": project, "sha": pipeline.commit,
        "ref": pipeline.reference, "status": "running",
    })
}

/// A later job of the same name hides an earlier one in its pipeline.
pub(super) fn list(request: &Request, record: &Record, commit: &str) -> Answer {
    if !record.has_commit(commit) {
        return refusal(404, "404 Commit Not Found");
    }
    let is_meant = |(position, status): &(usize, &Status)| {
        let replaces = |later: &Status| (&later.name, later.pipeline) == (&status.name, status.pipeline);
        status.commit == commit
            && request.parameter("name").is_none_or(|name| name == status.name)
            && request.number("pipeline_id").is_none_or(|id| Some(id) == status.pipeline)
            && !record.statuses[position + 1..].iter().any(replaces)
    };
    request.page(record.statuses.iter().enumerate().filter(is_meant).map(|(position, _)| describe(record, position)))
}

pub(super) fn set(body: &Value, login: &str, record: &mut Record, commit: &str) -> Answer {
    let [name, state, description, url] = ["name", "state", "description", "target_url"].map(|key| text(&body[key]));
    if !record.has_role(login, Access::Write) {
        return forbidden();
    } else if !record.has_commit(commit) {
        return refusal(404, "404 Commit Not Found");
    } else if !["pending", "running", "success", "failed", "canceled", "skipped"].contains(&state.as_str()) {
        return refusal(400, "state does not have a valid value");
    } else if [&description, &url].iter().any(|field| field.chars().count() > MAX_FIELD_CHARS) {
        return refusal(400, "is too long (maximum is 255 characters)");
    } else if !is_web_address(&body["target_url"]) {
        return refusal(400, "target_url is blocked: Only allowed schemes are http, https");
    }
    let Some(pipeline) = pipeline_for(body, record, commit) else {
        return refusal(404, "404 References for commit Not Found");
    };
    let is_open = |old: &Status| matches!(old.state.as_str(), "pending" | "running");
    let open =
        record.statuses.iter().position(|old| old.pipeline == Some(pipeline) && old.name == name && is_open(old));
    if let Some(old) = open.map(|position| &record.statuses[position].state)
        && (state == "pending" || state == *old)
    {
        let step = if state == "pending" { "enqueue" } else { "run" };
        return refusal(400, &format!("Cannot transition status via :{step} from :{old}"));
    }
    let position = open.unwrap_or_else(|| {
        record.statuses.push(Status::default());
        record.statuses.len() - 1
    });
    let (commit, pipeline) = (commit.into(), Some(pipeline));
    record.statuses[position] = Status { name, commit, state, description, url, pipeline, ..Status::default() };
    reply(201, describe(record, position))
}

/// The newest that fits, or else a new one. That needs a ref, and no branch of the project has the commit of a fork.
fn pipeline_for(body: &Value, record: &mut Record, commit: &str) -> Option<usize> {
    let fits = |pipeline: &&Pipeline| {
        pipeline.commit == commit
            && pipeline.kind != PipelineKind::InFork
            && body.get("pipeline_id").is_none_or(|id| *id == pipeline.id)
            && body.get("ref").is_none_or(|reference| *reference == pipeline.reference)
    };
    if let Some(pipeline) = record.pipelines.iter().rfind(fits) {
        return Some(pipeline.id);
    }
    let is_on_branch = !record.is_from_fork && record.heads.iter().any(|head| head == commit);
    let reference = body["ref"].as_str().or(is_on_branch.then_some(HEAD_BRANCH))?;
    Some(record.add_pipeline(PipelineKind::External, commit.into(), reference.into()))
}

fn describe(record: &Record, position: usize) -> Value {
    let Status { name, commit, state, description, url, pipeline, .. } = &record.statuses[position];
    json!({
        "id": position + 1, "sha": commit, "name": name, "status": state, "description": description,
        "target_url": Some(url).filter(|url| !url.is_empty()), "pipeline_id": pipeline,
    })
}
