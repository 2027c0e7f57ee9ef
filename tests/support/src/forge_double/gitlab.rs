//! GitLab's API. It also refuses a quick action, which the real one would obey.

use reviewfleet_diff::LineKind;
use serde_json::{Value, json};

use super::request::{Answer, Request, answer as reply, refusal};
use super::{BASE_BRANCH, Entry, Hosted, LABEL, Post, Record, State, TITLE, User, login_of};

const MAX_BODY_CHARS: usize = 1_000_000;
const MAX_DIFF_BYTES: usize = 200 << 10;
const MAX_DIFFS_PER_PAGE: usize = 30;

pub(super) fn answer(request: &Request, hosted: &mut Hosted) -> Answer {
    let login = match (request.header("private-token"), login_of(request.header("private-token"))) {
        (_, Some(login)) => login,
        ("", None) => return refusal(404, "404 Project Not Found"),
        (_, None) => return refusal(401, "401 Unauthorized"),
    };
    match request.segments().as_slice() {
        ["api", "v4", "user"] => reply(200, json!({"username": login})),
        ["api", "v4", "projects", project, "merge_requests", "1", path @ ..] => {
            match project.split_once("%2F").and_then(|(_, name)| hosted.get_mut(name)) {
                Some(record) => answer_request(request, login, record, path),
                None => refusal(404, "404 Project Not Found"),
            }
        }
        _ => refusal(404, "404 Not Found"),
    }
}

fn answer_request(request: &Request, login: &str, record: &mut Record, path: &[&str]) -> Answer {
    let approvals = || record.listed().filter(|(_, entry)| entry.post.state == State::Approves);
    let approval = approvals().find(|(_, entry)| entry.post.author == login).map(|(id, _)| id);
    match (request.method.as_str(), path) {
        ("GET", []) => {
            let request = json!({
                "title": TITLE, "description": TITLE, "labels": [LABEL], "state": "opened",
                "author": {"username": User::Author.name()}, "target_branch": BASE_BRANCH,
                "diff_refs": {"base_sha": record.base, "start_sha": record.base, "head_sha": record.head()},
            });
            reply(200, request)
        }
        ("GET", ["diffs"]) if request.number("per_page") > Some(MAX_DIFFS_PER_PAGE) => refusal(500, "500 Error"),
        ("GET", ["diffs"]) => request.page(record.changed.iter().map(|file| {
            let (path, too_large) = (&file.diff.path, file.hunks.len() > MAX_DIFF_BYTES);
            let diff = if too_large { String::new() } else { format!("{}\n", file.hunks) };
            let old_path = file.diff.old_path.as_ref().unwrap_or(path);
            json!({"new_path": path, "old_path": old_path, "diff": diff, "too_large": too_large})
        })),
        ("GET", ["discussions"]) => {
            let starts =
                |entry: &Entry| entry.parent.is_none() && !matches!(entry.post.state, State::Approves | State::Pending);
            request.page(record.listed().filter(|(_, entry)| starts(entry)).map(|(id, _)| thread(record, id)))
        }
        ("POST", [family @ ("discussions" | "notes")]) => match note(record, login, family, &request.json()) {
            Ok(post) => {
                let id = record.add(Entry { post, ..Entry::default() });
                let thread = thread(record, id);
                reply(201, if *family == "notes" { thread["notes"][0].clone() } else { thread })
            }
            Err(cause) => refusal(400, &format!("400 Bad request - Note {cause}")),
        },
        ("PUT", ["discussions", id]) => match record.entry(id) {
            Some(Entry { post, .. }) if post.state == State::RequestsChanges && request.json()["resolved"] == true => {
                post.state = State::Withdrawn;
                reply(200, json!({"id": id}))
            }
            _ => refusal(403, "403 Forbidden"),
        },
        ("GET", ["approvals"]) => {
            let by: Vec<_> = approvals().map(|(_, entry)| json!({"user": {"username": entry.post.author}})).collect();
            reply(200, json!({"approved_by": by}))
        }
        ("POST", ["approve"]) if request.json()["sha"] != record.head() => refusal(409, "SHA does not match HEAD"),
        ("POST", ["approve"]) if approval.is_some() || login == User::Author.name() => refusal(401, "401 Unauthorized"),
        ("POST", ["approve"]) => {
            let post = Post { author: login.into(), state: State::Approves, ..Post::default() };
            reply(201, json!({"id": record.add(Entry { post, ..Entry::default() })}))
        }
        ("POST", ["unapprove"]) if approval.is_some() => {
            record.entries[approval.unwrap()] = None;
            reply(201, json!({}))
        }
        _ => refusal(404, "404 Not Found"),
    }
}

fn thread(record: &Record, first: usize) -> Value {
    let entries: Vec<_> = record.listed().filter(|(id, entry)| *id == first || entry.parent == Some(first)).collect();
    let start = &entries[0].1.post;
    let is_thread = entries.len() > 1 || start.place.is_some() || start.state != State::Comment;
    let note = |(id, Entry { post, .. }): &(usize, &Entry)| {
        json!({
            "id": id, "author": {"username": post.author}, "body": post.body,
            "resolvable": is_thread, "resolved": is_thread.then_some(start.state == State::Withdrawn),
        })
    };
    json!({"id": first.to_string(), "individual_note": !is_thread, "notes": entries.iter().map(note).collect::<Vec<_>>()})
}

fn note(record: &Record, login: &str, family: &str, note: &Value) -> Result<Post, &'static str> {
    let body = note["body"].as_str().filter(|body| !body.is_empty()).ok_or("can't be blank")?;
    if body.chars().count() > MAX_BODY_CHARS {
        return Err("is too long (maximum is 1000000 characters)");
    }
    if body.lines().any(|line| line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic))) {
        return Err("holds a quick action");
    }
    let place = note.get("position").map(|position| place(record, position).ok_or("line_code can't be blank"));
    let state = if family == "discussions" && place.is_none() { State::RequestsChanges } else { State::Comment };
    Ok(Post { author: login.into(), body: body.into(), place: place.transpose()?, state })
}

fn place(record: &Record, position: &Value) -> Option<(String, i64)> {
    let file = &record.changed.iter().find(|file| position["new_path"] == *file.diff.path)?.diff;
    let expected = [
        ("position_type", "text"),
        ("base_sha", &record.base),
        ("start_sha", &record.base),
        ("head_sha", record.head()),
        ("old_path", file.path_before()),
    ];
    let row = file.numbered().find(|row| {
        position["old_line"] == json!((row.kind != LineKind::Added).then_some(row.old))
            && position["new_line"] == json!((row.kind != LineKind::Removed).then_some(row.new))
    })?;
    let line = if row.kind == LineKind::Removed { -i64::from(row.old) } else { row.new.into() };
    expected.iter().all(|(name, value)| position[name] == *value).then(|| (file.path.clone(), line))
}
