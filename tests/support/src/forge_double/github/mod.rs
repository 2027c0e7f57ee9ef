//! GitHub's API, at the paths of Enterprise Server.

pub(super) mod app;
pub(super) mod comments;
pub(super) mod events;
mod graphql;
mod manifest;
mod repository;
mod reviews;
mod statuses;

use std::time::SystemTime;

use serde_json::{Value, json};

use super::record::{Hosted, Record, SERVICE_ACCOUNT, WORKFLOW_LOGIN, account_id, login_of};
use super::request::{Answer, Request, answer as reply, refusal};
use super::{APP_LOGIN, Access, User};

const MAX_BODY_CHARS: usize = 65_536;

struct Caller {
    login: &'static str,
    /// Those of an App or a workflow. An account has a role instead.
    permissions: Option<Value>,
}

impl Caller {
    fn may(&self, record: &Record, permission: &str, level: &str) -> bool {
        match &self.permissions {
            Some(granted) => granted[permission] == level || granted[permission] == "write",
            None => level == "read" || permission == "pull_requests" || record.has_role(self.login, Access::Write),
        }
    }
}

pub(super) fn answer(request: &Request, hosted: &mut Hosted) -> Answer {
    let (segments, bearer) = (request.segments(), request.header("authorization").trim_start_matches("Bearer "));
    let path = segments.strip_prefix(&["api", "v3"]).unwrap_or_default();
    if let Some(answer) = manifest::answer(request, hosted).or_else(|| app::answer(request, path, bearer, hosted)) {
        return answer;
    }
    let is_apps = |record: &Record| record.app_tokens.accepts(bearer);
    let caller = match login_of(bearer) {
        Some(WORKFLOW_LOGIN) => {
            let permissions = json!({"metadata": "read", "contents": "read", "pull_requests": "write"});
            Caller { login: WORKFLOW_LOGIN, permissions: Some(permissions) }
        }
        Some(login) => Caller { login, permissions: None },
        None if hosted.repositories.values().any(is_apps) => match path {
            ["repos", _, name, ..] if !hosted.repositories.get(*name).is_some_and(is_apps) => return not_found(),
            _ => Caller { login: APP_LOGIN, permissions: Some(hosted.app.permissions.clone()) },
        },
        None if bearer.is_empty() => return not_found(),
        None => return refusal(401, "Bad credentials"),
    };
    match path {
        [] if segments == ["api", "graphql"] => graphql::answer(request, &caller, hosted),
        ["user", ..] if caller.permissions.is_some() => forbidden(),
        ["user"] => reply(200, user(caller.login)),
        ["user", "repos"] => {
            let own = hosted.repositories.values().filter(|record| record.has_role(caller.login, Access::Read));
            request.page(own.map(repository::describe))
        }
        ["orgs", _, "hooks", rest @ ..] if caller.login == User::Author.name() => {
            repository::answer_hooks(request, &mut hosted.owner_hooks, rest)
        }
        ["repos", _, name, rest @ ..] => match hosted.repositories.get_mut(*name) {
            Some(record) => answer_repository(request, &caller, record, rest),
            None => not_found(),
        },
        _ => not_found(),
    }
}

fn answer_repository(request: &Request, caller: &Caller, record: &mut Record, path: &[&str]) -> Answer {
    let permission = match path {
        ["pulls" | "issues", ..] => "pull_requests",
        ["statuses", ..] | ["commits", _, "statuses"] => "statuses",
        ["check-runs", ..] | ["commits", _, "check-runs"] => "checks",
        ["contents" | "git", ..] => "contents",
        _ => "metadata",
    };
    let level = if request.method == "GET" || permission == "metadata" { "read" } else { "write" };
    if !caller.may(record, permission, level) {
        return forbidden();
    }
    let answer = comments::answer(request, caller, record, path)
        .or_else(|| statuses::answer(request, caller, record, path))
        .or_else(|| repository::answer(request, caller, record, path));
    answer.unwrap_or_else(|| match path {
        ["pulls", "1", rest @ ..] => reviews::answer(request, caller.login, record, rest),
        _ => not_found(),
    })
}

fn user(login: &str) -> Value {
    let kind = if login.ends_with("[bot]") || login == SERVICE_ACCOUNT { "Bot" } else { "User" };
    json!({"login": login, "id": account_id(login), "type": kind})
}

/// GitHub counts in whole seconds.
fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

fn body(post: &Value) -> Result<String, &'static str> {
    match post["body"].as_str().unwrap_or_default() {
        "" => Err("Body is required"),
        body if body.chars().count() > MAX_BODY_CHARS => Err("Body is too long (maximum is 65536 characters)"),
        body => Ok(body.to_owned()),
    }
}

fn not_found() -> Answer {
    refusal(404, "Not Found")
}

fn forbidden() -> Answer {
    refusal(403, "Resource not accessible by integration")
}

fn unprocessable(cause: &str) -> Answer {
    reply(422, json!({"message": "Unprocessable Entity", "errors": [cause]}))
}
