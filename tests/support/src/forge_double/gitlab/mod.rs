//! GitLab's API.

pub(super) mod events;
mod merge_request;
mod notes;
mod project;
pub(super) mod statuses;

use std::time::SystemTime;

use serde_json::{Value, json};

use super::record::{Hosted, Record, SERVICE_ACCOUNT, account_id, account_named_by, login_of};
use super::request::{Answer, Request, answer as reply, refusal};
use super::{Access, User};

pub(super) fn answer(request: &Request, hosted: &mut Hosted) -> Answer {
    let login = match (request.header("private-token"), login_of(request.header("private-token"))) {
        (_, Some(login)) => login,
        ("", None) => return refusal(404, "404 Project Not Found"),
        (_, None) => return refusal(401, "401 Unauthorized"),
    };
    let segments = request.segments();
    match segments.strip_prefix(&["api", "v4"]).unwrap_or_default() {
        ["user"] => reply(200, user(login)),
        ["users", id] => match account_named_by(id) {
            Some(name) => reply(200, json!({"id": account_id(name), "username": name, "bot": name == SERVICE_ACCOUNT})),
            None => refusal(404, "404 User Not Found"),
        },
        ["personal_access_tokens", "self"] => reply(200, json!({"scopes": ["api"], "user_id": account_id(login)})),
        ["groups", _, "hooks", ..] if login != User::Author.name() => forbidden(),
        ["groups", _, "hooks", rest @ ..] => project::answer_hooks(request, &mut hosted.owner_hooks, rest),
        ["projects"] => {
            let own = hosted.repositories.values().filter(|record| record.has_role(login, Access::Read));
            request.page(own.map(project::describe))
        }
        ["projects", name, path @ ..] => answer_project(request, login, hosted, name, path),
        _ => not_found(),
    }
}

/// A project is named by its id, or by its whole path as one segment.
fn answer_project(request: &Request, login: &str, hosted: &mut Hosted, name: &str, path: &[&str]) -> Answer {
    let id = name.parse::<usize>().ok();
    let is_named = |record: &&mut Record| {
        [Some(record.id), Some(record.source_id())].contains(&id) || name == record.full_name().replace('/', "%2F")
    };
    let Some(record) = hosted.repositories.values_mut().find(is_named) else {
        return refusal(404, "404 Project Not Found");
    };
    match (request.method.as_str(), path) {
        // The fork is as private as the project, and has none of its members.
        _ if id.is_some_and(|id| id != record.id) => refusal(404, "404 Project Not Found"),
        (_, ["merge_requests", "1", rest @ ..]) => notes::answer(request, login, record, rest)
            .unwrap_or_else(|| merge_request::answer(request, login, record, rest)),
        ("GET", ["repository", "commits", commit, "statuses"]) => statuses::list(request, record, commit),
        ("POST", ["statuses", commit]) => statuses::set(&request.json(), login, record, commit),
        _ => project::answer(request, login, record, path),
    }
}

/// As a note or a merge request shows it, which does not say whether it is a bot.
fn user(login: &str) -> Value {
    json!({"id": account_id(login), "username": login})
}

fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

fn not_found() -> Answer {
    refusal(404, "404 Not Found")
}

fn forbidden() -> Answer {
    refusal(403, "403 Forbidden")
}
