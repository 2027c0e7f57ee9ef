//! GitHub's reviews, and the diff that their comments must fit.

use reviewfleet_diff::LineKind;
use serde_json::{Value, json};

use super::{body, comments, not_found, time, unprocessable, user};
use crate::forge_double::record::{Entry, Record, WORKFLOW_LOGIN};
use crate::forge_double::request::{Answer, Request, answer as reply, refusal};
use crate::forge_double::{Post, State, User};

pub(super) const ONE_PENDING_REVIEW: &str = "User can only have one pending review per pull request";
const MAX_FILES: usize = 3_000;
const MAX_PATCH_LINES: usize = 20_000;

pub(super) fn answer(request: &Request, login: &str, record: &mut Record, path: &[&str]) -> Answer {
    match (request.method.as_str(), path) {
        ("GET", ["files"]) => request.page(record.changed.iter().take(MAX_FILES).map(|file| {
            let patch = Some(&file.hunks).filter(|hunks| hunks.lines().count() <= MAX_PATCH_LINES);
            json!({"filename": file.diff.path, "previous_filename": file.diff.old_path, "patch": patch})
        })),
        ("GET", ["reviews"]) => list(request, login, record, |entry| entry.is_review),
        ("GET", ["reviews", id, "comments"]) => list(request, login, record, |entry| entry.review == id.parse().ok()),
        ("POST", ["reviews"]) => create_review(record, login, &request.json()).unwrap_or_else(unprocessable),
        ("DELETE", ["reviews", id]) => {
            if record.entry(id).is_none_or(|entry| entry.post.state != State::Pending || entry.post.author != login) {
                return unprocessable("Can not delete a non-pending pull request review");
            }
            let id = id.parse().unwrap();
            record.entries[id] = None;
            record.entries.iter_mut().for_each(|entry| drop(entry.take_if(|entry| entry.review == Some(id))));
            reply(200, json!({"id": id}))
        }
        ("PUT", ["reviews", _, "dismissals"]) if record.restricts_dismissals => {
            refusal(403, "You are not allowed to dismiss reviews on this protected branch")
        }
        ("PUT", ["reviews", id, "dismissals"]) => match record.entry(id) {
            Some(Entry { post, .. })
                if matches!(post.state, State::RequestsChanges | State::Approves)
                    && request.json()["message"].is_string() =>
            {
                post.state = State::Withdrawn;
                reply(200, json!({"state": "DISMISSED"}))
            }
            _ => unprocessable("Can not dismiss this pull request review"),
        },
        _ => not_found(),
    }
}

/// Only its author sees what is pending.
pub(super) fn list(request: &Request, login: &str, record: &Record, wanted: impl Fn(&Entry) -> bool) -> Answer {
    let is_visible = |entry: &Entry| entry.post.state != State::Pending || entry.post.author == login;
    let entries = record.listed().filter(|(_, entry)| is_visible(entry) && wanted(entry));
    request.page(
        entries.map(|(id, entry)| if entry.is_review { describe(record, id) } else { comments::describe(record, id) }),
    )
}

pub(super) fn has_pending_review(record: &Record, login: &str) -> bool {
    record.listed().any(|(_, entry)| entry.post.state == State::Pending && entry.post.author == login)
}

pub(super) fn describe(record: &Record, id: usize) -> Value {
    let Entry { post, created, .. } = record.entries[id].as_ref().unwrap();
    let state = match post.state {
        State::Comment => "COMMENTED",
        State::RequestsChanges => "CHANGES_REQUESTED",
        State::Approves => "APPROVED",
        State::Withdrawn => "DISMISSED",
        State::Pending => "PENDING",
    };
    json!({
        "id": id, "user": user(&post.author), "body": post.body, "state": state, "submitted_at": time(*created),
        "html_url": format!("{}#pullrequestreview-{id}", record.pull.url),
    })
}

/// One fault fails it all.
fn create_review(record: &mut Record, login: &str, review: &Value) -> Result<Answer, &'static str> {
    let is_own = login == User::Author.name();
    let state = match review["event"].as_str() {
        Some("APPROVE") if is_own => return Err("Can not approve your own pull request"),
        Some("REQUEST_CHANGES") if is_own => return Err("Can not request changes on your own pull request"),
        Some("APPROVE") if login == WORKFLOW_LOGIN => {
            return Err("GitHub Actions is not permitted to approve pull requests.");
        }
        Some("APPROVE") => State::Approves,
        Some("REQUEST_CHANGES") => State::RequestsChanges,
        Some("COMMENT") => State::Comment,
        Some(_) => return Err("Variable $event was provided invalid value"),
        None => State::Pending,
    };
    if has_pending_review(record, login) {
        return Err(ONE_PENDING_REVIEW);
    }
    if !record.heads.iter().any(|head| review["commit_id"] == **head) {
        return Err("The commitOID is not part of the pull request");
    }
    let comment = |comment| {
        Ok(Post { author: login.into(), body: body(comment)?, place: Some(place(record, comment)?), ..Post::default() })
    };
    let comments =
        review["comments"].as_array().into_iter().flatten().map(comment).collect::<Result<Vec<_>, &str>>()?;
    let post = Post { author: login.into(), body: body(review)?, place: None, state };
    let id = record.add(Entry::review(post));
    for post in comments {
        record.add(Entry { review: Some(id), ..Entry::of(post) });
    }
    Ok(reply(200, describe(record, id)))
}

fn place(record: &Record, comment: &Value) -> Result<(String, i64), &'static str> {
    let file =
        record.changed.iter().find(|file| comment["path"] == *file.diff.path).ok_or("Path could not be resolved")?;
    let hunk_of = |line: &str, side: &str| {
        let hunk = file.diff.hunks.iter().position(|hunk| {
            let side_of = |kind| if kind == LineKind::Removed { "LEFT" } else { "RIGHT" };
            hunk.numbered().any(|row| comment[line] == row.number() && comment[side] == side_of(row.kind))
        });
        hunk.ok_or("Line could not be resolved")
    };
    let (hunk, line) = (hunk_of("line", "side")?, comment["line"].as_i64().unwrap());
    if let Some(start) = comment["start_line"].as_i64()
        && (hunk_of("start_line", "start_side")? != hunk || start >= line)
    {
        return Err("start line must precede the end line, and be part of the same hunk");
    }
    Ok((file.diff.path.clone(), if comment["side"] == "LEFT" { -line } else { line }))
}
