//! A project on GitLab: its merge requests, files, members and hooks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{forbidden, merge_request, not_found};
use crate::forge_double::Access;
use crate::forge_double::record::{Record, account_named_by};
use crate::forge_double::request::{Answer, Request, answer as reply, refusal};

pub(super) fn answer(request: &Request, login: &str, record: &mut Record, path: &[&str]) -> Answer {
    match (request.method.as_str(), path) {
        ("GET", ["merge_requests"]) => {
            let is_listed = record.is_open || request.parameter("state").is_none();
            request.page(is_listed.then(|| merge_request::listed(record)).into_iter())
        }
        ("GET", ["repository", "files", _]) if request.parameter("ref").is_none() => refusal(400, "ref is missing"),
        ("GET", ["repository", "files", path]) => {
            match record.pull.file(request.parameter("ref"), &path.replace("%2F", "/")) {
                Some(text) => reply(200, json!({"encoding": "base64", "content": STANDARD.encode(text)})),
                None => refusal(404, "404 File Not Found"),
            }
        }
        ("GET", ["members", "all", id]) => match account_named_by(id).and_then(|name| record.roles.get(name)) {
            Some(role) => reply(200, json!({"access_level": 10 * (*role as usize + 1)})),
            None => not_found(),
        },
        (_, ["hooks", ..]) if !record.has_role(login, Access::Maintain) => forbidden(),
        (_, ["hooks", rest @ ..]) => answer_hooks(request, &mut record.hooks, rest),
        _ => not_found(),
    }
}

pub(super) fn describe(record: &Record) -> Value {
    json!({"id": record.id, "name": record.pull.name, "path_with_namespace": record.full_name()})
}

/// The hooks of a project or a group. One address can be registered many times, and a token is never shown again.
pub(super) fn answer_hooks(request: &Request, hooks: &mut Vec<Value>, path: &[&str]) -> Answer {
    let shown = |hook: &Value| {
        let mut hook = hook.clone();
        hook.as_object_mut().unwrap().remove("token");
        hook
    };
    let mut hook = request.json();
    let (status, position) = match (request.method.as_str(), path) {
        ("GET", []) => return request.page(hooks.iter().map(shown)),
        _ if !hook["url"].is_string() => return refusal(400, "url is missing"),
        ("POST", []) => {
            hooks.push(Value::Null);
            (201, hooks.len() - 1)
        }
        ("PUT", [id]) => match hooks.iter().position(|old| old["id"].as_u64() == id.parse().ok()) {
            Some(position) => (200, position),
            None => return not_found(),
        },
        _ => return not_found(),
    };
    (hook["id"], hook["alert_status"]) = (json!(position + 1), json!("executable"));
    hooks[position] = hook;
    reply(status, shown(&hooks[position]))
}
