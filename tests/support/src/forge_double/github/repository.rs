//! A repository on GitHub: its pull requests, files, refs, collaborators and hooks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{Caller, not_found, time, unprocessable, user};
use crate::forge_double::record::{Record, account_id};
use crate::forge_double::request::{Answer, Request, answer as reply, refusal};
use crate::forge_double::{Access, BASE_BRANCH, HEAD_BRANCH, LABEL, TITLE, User};

/// GitHub breaks a file's Base64 into lines of 60 characters.
const BYTES_A_LINE: usize = 45;

pub(super) fn answer(request: &Request, caller: &Caller, record: &mut Record, path: &[&str]) -> Option<Answer> {
    Some(match (request.method.as_str(), path) {
        ("GET", []) => {
            let mut repository = describe(record);
            repository["permissions"] = json!({"pull": true, "push": record.has_role(caller.login, Access::Write)});
            reply(200, repository)
        }
        ("GET", ["pulls"]) => request.page(record.is_open.then(|| pull(record)).into_iter()),
        ("GET", ["pulls", "1"]) if request.header("accept").contains("diff") => refusal(406, "too_large"),
        ("GET", ["pulls", "1"]) => reply(200, pull(record)),
        ("GET", ["contents"]) => reply(200, json!([])),
        ("GET", ["contents", path @ ..]) => match record.pull.file(request.parameter("ref"), &path.join("/")) {
            Some(text) => {
                let lines = text.as_bytes().chunks(BYTES_A_LINE).map(|bytes| STANDARD.encode(bytes) + "\n");
                reply(200, json!({"type": "file", "encoding": "base64", "content": lines.collect::<String>()}))
            }
            None => not_found(),
        },
        ("GET", ["git", "matching-refs", start @ ..]) => {
            let start = format!("refs/{}", start.join("/"));
            let all = record.pull.git(&["for-each-ref", "--format=%(refname) %(objectname)"]);
            let matching = all.lines().filter(|line| line.starts_with(&start)).filter_map(|line| line.split_once(' '));
            reply(
                200,
                matching.map(|(name, id)| json!({"ref": name, "object": {"type": "commit", "sha": id}})).collect(),
            )
        }
        ("GET", ["collaborators", login, "permission"]) => permission(caller, record, login),
        (_, ["hooks", rest @ ..]) if record.has_role(caller.login, Access::Admin) => {
            answer_hooks(request, &mut record.hooks, rest)
        }
        _ => return None,
    })
}

pub(super) fn describe(record: &Record) -> Value {
    json!({
        "id": record.id, "name": record.pull.name, "full_name": record.full_name(), "private": true, "archived": false,
        "owner": user(User::Author.name()), "default_branch": BASE_BRANCH,
    })
}

pub(super) fn pull(record: &Record) -> Value {
    json!({
        "id": 9_000 + record.id, "number": 1, "html_url": record.pull.url, "title": TITLE, "body": TITLE,
        "labels": [{"name": LABEL}], "state": if record.is_open { "open" } else { "closed" }, "merged": false,
        "draft": false, "user": user(User::Author.name()), "updated_at": time(record.updated),
        "base": {"ref": BASE_BRANCH, "sha": record.base, "repo": describe(record)},
        "head": {"ref": HEAD_BRANCH, "sha": record.head(), "repo": {"id": record.source_id()}},
    })
}

/// The hooks of a repository or an organisation. A secret is never shown again.
pub(super) fn answer_hooks(request: &Request, hooks: &mut Vec<Value>, path: &[&str]) -> Answer {
    let shown = |hook: &Value| {
        let mut hook = hook.clone();
        hook["config"]["secret"] = json!("********");
        hook
    };
    let mut hook = request.json();
    let (status, position) = match (request.method.as_str(), path) {
        ("GET", []) => return request.page(hooks.iter().map(shown)),
        ("POST", []) if hooks.iter().any(|old| old["config"]["url"] == hook["config"]["url"]) => {
            return unprocessable("Hook already exists on this repository");
        }
        ("POST", []) if hook["name"] != "web" => return unprocessable("name must be web"),
        ("POST", []) => {
            hooks.push(Value::Null);
            (201, hooks.len() - 1)
        }
        ("PATCH", [id]) => match hooks.iter().position(|old| old["id"].as_u64() == id.parse().ok()) {
            Some(position) => (200, position),
            None => return not_found(),
        },
        _ => return not_found(),
    };
    hook["id"] = json!(position + 1);
    hooks[position] = hook;
    reply(status, shown(&hooks[position]))
}

fn permission(caller: &Caller, record: &Record, login: &str) -> Answer {
    if caller.permissions.is_none() && !record.has_role(caller.login, Access::Write) {
        return refusal(403, "Must have push access to view collaborator permission.");
    }
    let (permission, role) = match record.roles.get(login) {
        None if account_id(login).is_none() => return refusal(404, &format!("{login} is not a user")),
        None => ("none", ""),
        Some(Access::Read) => ("read", "read"),
        Some(Access::Triage) => ("read", "triage"),
        Some(Access::Write) => ("write", "write"),
        Some(Access::Maintain) => ("write", "maintain"),
        Some(Access::Admin) => ("admin", "admin"),
    };
    reply(200, json!({"permission": permission, "role_name": role, "user": user(login)}))
}
