//! GitLab's notes and threads. It also refuses a quick action, which the real one would obey.

use std::time::SystemTime;

use reviewfleet_diff::LineKind;
use serde_json::{Value, json};

use super::{forbidden, not_found, time, user};
use crate::forge_double::record::{Entry, Record};
use crate::forge_double::request::{Answer, Request, answer as reply, no_content, refusal};
use crate::forge_double::{Access, Post, State, User};

const MAX_BODY_CHARS: usize = 1_000_000;

pub(super) fn answer(request: &Request, login: &str, record: &mut Record, path: &[&str]) -> Option<Answer> {
    let outcome = match (request.method.as_str(), path) {
        ("GET", ["discussions"]) => {
            let starts = |entry: &Entry| {
                entry.answers.is_none() && !matches!(entry.post.state, State::Approves | State::Pending)
            };
            let threads = record.listed().filter(|(_, entry)| starts(entry)).map(|(id, _)| thread(record, id));
            Ok(request.page([system_note(record)].into_iter().chain(threads)))
        }
        ("POST", [family @ ("discussions" | "notes")]) => note(record, login, family, &request.json()).map(|post| {
            let id = record.add(Entry::of(post));
            let thread = thread(record, id);
            reply(201, if *family == "notes" { thread["notes"][0].clone() } else { thread })
        }),
        (_, ["discussions", id, rest @ ..]) => {
            let first = id.strip_prefix('d').filter(|id| record.entry(id).is_some_and(|it| it.answers.is_none()))?;
            change_thread(request, login, record, first.parse().ok()?, rest)
        }
        (_, ["notes", id, rest @ ..]) if record.entry(id).is_some() => {
            change_note(request, login, record, id.parse().ok()?, rest)
        }
        _ => return None,
    };
    Some(outcome.unwrap_or_else(|cause| refusal(400, &format!("400 Bad request - Note {cause}"))))
}

fn change_thread(
    request: &Request,
    login: &str,
    record: &mut Record,
    id: usize,
    path: &[&str],
) -> Result<Answer, &'static str> {
    let may_resolve = (record.has_role(login, Access::Write) || login == User::Author.name())
        && thread(record, id)["individual_note"] == false;
    let first = record.entries[id].as_mut().unwrap();
    Ok(match (request.method.as_str(), path) {
        ("POST", ["notes"]) => {
            let post = Post { place: first.post.place.clone(), ..Post::plain(login, body(&request.json())?) };
            reply(201, json!({"id": record.add(Entry { answers: Some(id), ..Entry::of(post) })}))
        }
        ("PUT", []) if !may_resolve => forbidden(),
        ("PUT", []) => {
            first.is_resolved = request.json()["resolved"].as_bool().ok_or("resolved is missing")?;
            if first.post.state != State::Comment {
                first.post.state = if first.is_resolved { State::Withdrawn } else { State::RequestsChanges };
            }
            reply(200, thread(record, id))
        }
        _ => not_found(),
    })
}

fn change_note(
    request: &Request,
    login: &str,
    record: &mut Record,
    id: usize,
    path: &[&str],
) -> Result<Answer, &'static str> {
    let may_change_any = record.has_role(login, Access::Maintain);
    let entry = record.entries[id].as_mut().unwrap();
    Ok(match (request.method.as_str(), path) {
        ("POST", ["award_emoji"]) if entry.thumbs.iter().any(|by| by == login) => {
            refusal(404, "404 Award Emoji Name has already been taken Not Found")
        }
        ("POST", ["award_emoji"]) if request.json()["name"] == "thumbsup" => {
            entry.thumbs.push(login.into());
            reply(201, request.json())
        }
        ("PUT" | "DELETE", []) if entry.post.author != login && !may_change_any => forbidden(),
        ("PUT", []) => {
            (entry.post.body, entry.updated) = (body(&request.json())?.into(), SystemTime::now());
            reply(200, json!({"id": id, "body": entry.post.body}))
        }
        ("DELETE", []) => {
            record.entries[id] = None;
            no_content()
        }
        _ => not_found(),
    })
}

/// GitLab lists its own records among people's notes, under their names.
fn system_note(record: &Record) -> Value {
    let note = json!({
        "id": 0, "author": user(User::Author.name()), "body": "added 1 commit", "system": true, "resolvable": false,
        "created_at": time(record.updated), "updated_at": time(record.updated),
    });
    json!({"id": "d0", "individual_note": true, "notes": [note]})
}

/// A thread's id is not that of its first note.
fn thread(record: &Record, first: usize) -> Value {
    let entries: Vec<_> = record.listed().filter(|(id, entry)| *id == first || entry.answers == Some(first)).collect();
    let Entry { post: start, is_resolved, .. } = entries[0].1;
    let is_thread = entries.len() > 1 || start.place.is_some() || start.state != State::Comment;
    let note = |(id, Entry { post, created, updated, .. }): &(usize, &Entry)| {
        json!({
            "id": id, "author": user(&post.author), "body": post.body.trim_end(), "system": false,
            "created_at": time(*created), "updated_at": time(*updated),
            "position": post.place.as_ref().map(|(path, _)| json!({"position_type": "text", "new_path": path})),
            "resolvable": is_thread, "resolved": is_thread.then_some(*is_resolved || start.state == State::Withdrawn),
        })
    };
    let notes: Vec<_> = entries.iter().map(note).collect();
    json!({"id": format!("d{first}"), "individual_note": !is_thread, "notes": notes})
}

fn body(note: &Value) -> Result<&str, &'static str> {
    let body = note["body"].as_str().filter(|body| !body.is_empty()).ok_or("can't be blank")?;
    if body.chars().count() > MAX_BODY_CHARS {
        return Err("is too long (maximum is 1000000 characters)");
    }
    if body.lines().any(|line| line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic))) {
        return Err("holds a quick action");
    }
    Ok(body)
}

fn note(record: &Record, login: &str, family: &str, note: &Value) -> Result<Post, &'static str> {
    let body = body(note)?;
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
