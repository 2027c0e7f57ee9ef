//! GitHub's API, at the paths of Enterprise Server.

use reviewfleet_diff::LineKind;
use serde_json::{Value, json};

use super::github_app::answer_app;
use super::request::{Answer, Request, answer as reply, refusal};
use super::{APP_LOGIN, BASE_BRANCH, Entry, Hosted, LABEL, Post, Record, State, TITLE, User, login_of};

pub(super) const WORKFLOW_LOGIN: &str = "github-actions[bot]";
const MAX_BODY_CHARS: usize = 65_536;
const MAX_FILES: usize = 3_000;
const MAX_PATCH_LINES: usize = 20_000;

pub(super) fn answer(request: &Request, hosted: &mut Hosted) -> Answer {
    let (segments, bearer) = (request.segments(), request.header("authorization").trim_start_matches("Bearer "));
    let path = segments.strip_prefix(&["api", "v3"]).unwrap_or_default();
    if let Some(answer) = answer_app(request, path, bearer, hosted) {
        return answer;
    }
    let is_apps = |record: &Record| record.app_tokens.accepts(bearer);
    let login = match login_of(bearer) {
        Some(login) => login,
        None if hosted.values().any(is_apps) => match path {
            ["repos", _, name, ..] if !hosted.get(*name).is_some_and(is_apps) => return refusal(404, "Not Found"),
            _ => APP_LOGIN,
        },
        None if bearer.is_empty() => return refusal(404, "Not Found"),
        None => return refusal(401, "Bad credentials"),
    };
    match path {
        [] if segments == ["api", "graphql"] => reply(200, json!({"data": {"viewer": {"login": login}}})),
        ["user"] if login.ends_with("[bot]") => refusal(403, "Resource not accessible by integration"),
        ["user"] => reply(200, json!({"login": login})),
        ["repos", _, name, family, "1", rest @ ..] if hosted.contains_key(*name) => {
            answer_pull(request, login, hosted.get_mut(*name).unwrap(), family, rest)
        }
        _ => refusal(404, "Not Found"),
    }
}

fn answer_pull(request: &Request, login: &str, record: &mut Record, family: &str, path: &[&str]) -> Answer {
    let list = |wanted: &dyn Fn(&Entry) -> bool| {
        let is_visible = |entry: &Entry| entry.post.state != State::Pending || entry.post.author == login;
        let entries = record.listed().filter(|(_, entry)| is_visible(entry) && wanted(entry));
        request.page(entries.map(|(id, entry)| item(record, id, entry)))
    };
    match (request.method.as_str(), family, path) {
        ("GET", "pulls", []) if request.header("accept").contains("diff") => refusal(406, "too_large"),
        ("GET", "pulls", []) => {
            let pull = json!({
                "title": TITLE, "body": TITLE, "labels": [{"name": LABEL}], "state": "open", "merged": false,
                "user": {"login": User::Author.name()},
                "base": {"ref": BASE_BRANCH, "sha": record.base}, "head": {"sha": record.head()},
            });
            reply(200, pull)
        }
        ("GET", "pulls", ["files"]) => request.page(record.changed.iter().take(MAX_FILES).map(|file| {
            let patch = Some(&file.hunks).filter(|hunks| hunks.lines().count() <= MAX_PATCH_LINES);
            json!({"filename": file.diff.path, "previous_filename": file.diff.old_path, "patch": patch})
        })),
        ("GET", "pulls", ["reviews"]) => list(&|entry| entry.is_review),
        ("GET", "pulls", ["reviews", id, "comments"]) => list(&|entry| entry.parent == id.parse().ok()),
        ("GET", "pulls", ["comments"]) => list(&|entry| entry.post.place.is_some()),
        ("GET", "issues", ["comments"]) => list(&|entry| !entry.is_review && entry.post.place.is_none()),
        ("POST", "issues", ["comments"]) => match body(&request.json()) {
            Ok(body) => {
                let post = Post { author: login.into(), body, ..Post::default() };
                reply(201, json!({"id": record.add(Entry { post, ..Entry::default() })}))
            }
            Err(cause) => unprocessable(cause),
        },
        ("POST", "pulls", ["reviews"]) => create_review(record, login, &request.json()).unwrap_or_else(unprocessable),
        ("DELETE", "pulls", ["reviews", id]) => {
            if record.entry(id).is_none_or(|entry| entry.post.state != State::Pending || entry.post.author != login) {
                return unprocessable("Can not delete a non-pending pull request review");
            }
            let id = id.parse().unwrap();
            record.entries[id] = None;
            record.entries.iter_mut().for_each(|entry| drop(entry.take_if(|entry| entry.parent == Some(id))));
            reply(200, json!({"id": id}))
        }
        ("PUT", "pulls", ["reviews", _, "dismissals"]) if record.restricts_dismissals => {
            refusal(403, "You are not allowed to dismiss reviews on this protected branch")
        }
        ("PUT", "pulls", ["reviews", id, "dismissals"]) => match record.entry(id) {
            Some(Entry { post, .. })
                if matches!(post.state, State::RequestsChanges | State::Approves)
                    && request.json()["message"].is_string() =>
            {
                post.state = State::Withdrawn;
                reply(200, json!({"state": "DISMISSED"}))
            }
            _ => unprocessable("Can not dismiss this pull request review"),
        },
        _ => refusal(404, "Not Found"),
    }
}

fn item(record: &Record, id: usize, Entry { post, parent, .. }: &Entry) -> Value {
    let state = match post.state {
        State::Comment => "COMMENTED",
        State::RequestsChanges => "CHANGES_REQUESTED",
        State::Approves => "APPROVED",
        State::Withdrawn => "DISMISSED",
        State::Pending => "PENDING",
    };
    json!({
        "id": id, "user": {"login": post.author}, "body": post.body, "state": state, "pull_request_review_id": parent,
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
    if record.listed().any(|(_, entry)| entry.post.state == State::Pending && entry.post.author == login) {
        return Err("User can only have one pending review per pull request");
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
    let entry = Entry { post, is_review: true, parent: None };
    let id = record.add(entry.clone());
    for post in comments {
        record.add(Entry { post, is_review: false, parent: Some(id) });
    }
    Ok(reply(200, item(record, id, &entry)))
}

fn body(post: &Value) -> Result<String, &'static str> {
    match post["body"].as_str().unwrap_or_default() {
        "" => Err("Body is required"),
        body if body.chars().count() > MAX_BODY_CHARS => Err("Body is too long (maximum is 65536 characters)"),
        body => Ok(body.to_owned()),
    }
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

fn unprocessable(cause: &str) -> Answer {
    reply(422, json!({"message": "Unprocessable Entity", "errors": [cause]}))
}
