//! A merge request on GitLab: its description, its diffs and its approvals.

use serde_json::{Value, json};

use super::statuses::{describe_pipeline, head_pipeline};
use super::{not_found, time, user};
use crate::forge_double::record::{Entry, Record};
use crate::forge_double::request::{Answer, Request, answer as reply, refusal};
use crate::forge_double::{BASE_BRANCH, HEAD_BRANCH, LABEL, Post, State, TITLE, User};

const MAX_DIFF_BYTES: usize = 200 << 10;
const MAX_DIFFS_PER_PAGE: usize = 30;

pub(super) fn answer(request: &Request, login: &str, record: &mut Record, path: &[&str]) -> Answer {
    let approvals = || record.listed().filter(|(_, entry)| entry.post.state == State::Approves);
    let approval = approvals().find(|(_, entry)| entry.post.author == login).map(|(id, _)| id);
    match (request.method.as_str(), path) {
        ("GET", []) => {
            let mut request = listed(record);
            request["diff_refs"] =
                json!({"base_sha": record.base, "start_sha": record.base, "head_sha": record.head()});
            request["head_pipeline"] = json!(head_pipeline(record).map(|pipeline| describe_pipeline(record, pipeline)));
            reply(200, request)
        }
        ("GET", ["diffs"]) if request.number("per_page") > Some(MAX_DIFFS_PER_PAGE) => refusal(500, "500 Error"),
        ("GET", ["diffs"]) => request.page(record.changed.iter().map(|file| {
            let (path, too_large) = (&file.diff.path, file.hunks.len() > MAX_DIFF_BYTES);
            let diff = if too_large { String::new() } else { format!("{}\n", file.hunks) };
            let old_path = file.diff.old_path.as_ref().unwrap_or(path);
            json!({"new_path": path, "old_path": old_path, "diff": diff, "too_large": too_large})
        })),
        ("GET", ["approvals"]) => {
            let by: Vec<_> = approvals().map(|(_, entry)| json!({"user": {"username": entry.post.author}})).collect();
            reply(200, json!({"approved_by": by}))
        }
        ("POST", ["approve"]) if request.json()["sha"] != record.head() => refusal(409, "SHA does not match HEAD"),
        ("POST", ["approve"]) if approval.is_some() || login == User::Author.name() => refusal(401, "401 Unauthorized"),
        ("POST", ["approve"]) => {
            let post = Post { author: login.into(), state: State::Approves, ..Post::default() };
            reply(201, json!({"id": record.add(Entry::of(post))}))
        }
        ("POST", ["unapprove"]) if approval.is_some() => {
            record.entries[approval.unwrap()] = None;
            reply(201, json!({}))
        }
        _ => not_found(),
    }
}

/// A list gives neither the diff's commits nor the pipeline.
pub(super) fn listed(record: &Record) -> Value {
    json!({
        "id": 9_000 + record.id, "iid": 1, "title": TITLE, "description": TITLE, "labels": [LABEL], "draft": false,
        "state": if record.is_open { "opened" } else { "closed" }, "author": user(User::Author.name()),
        "source_branch": HEAD_BRANCH, "target_branch": BASE_BRANCH, "sha": record.head(),
        "source_project_id": record.source_id(), "target_project_id": record.id, "updated_at": time(record.updated),
        "references": {"full": format!("{}!1", record.full_name())},
    })
}
