//! GitHub's comments. Those on lines and those of the conversation have separate endpoints.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::reviews::{ONE_PENDING_REVIEW, has_pending_review, list};
use super::{Caller, body, forbidden, not_found, time, unprocessable, user};
use crate::forge_double::record::{Entry, Record};
use crate::forge_double::request::{Answer, Request, answer as reply, no_content};
use crate::forge_double::{Access, Post};

const REACTIONS: [&str; 8] = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];

pub(super) fn answer(request: &Request, caller: &Caller, record: &mut Record, path: &[&str]) -> Option<Answer> {
    let login = caller.login;
    let outcome = match (request.method.as_str(), path) {
        ("GET", [family @ ("pulls" | "issues"), "1", "comments"]) => {
            Ok(list(request, login, record, |entry| belongs_to(family, entry)))
        }
        ("POST", ["issues", "1", "comments"]) => body(&request.json()).map(|body| {
            let id = record.add(Entry::of(Post::plain(login, &body)));
            reply(201, describe(record, id))
        }),
        ("POST", ["pulls", "1", "comments", id, "replies"]) => create_reply(request, login, record, id),
        (_, [family @ ("pulls" | "issues"), "comments", id, rest @ ..]) => match record.entry(id) {
            Some(entry) if belongs_to(family, entry) => change(request, caller, record, id.parse().ok()?, rest),
            _ => Ok(not_found()),
        },
        _ => return None,
    };
    Some(outcome.unwrap_or_else(unprocessable))
}

/// A reply is part of a review of its own, which has no text.
pub(in crate::forge_double) fn add_reply(record: &mut Record, first: usize, post: Post) -> usize {
    let review = record.add(Entry::review(Post::plain(&post.author, "")));
    record.add(Entry { review: Some(review), answers: Some(first), ..Entry::of(post) })
}

pub(super) fn describe(record: &Record, id: usize) -> Value {
    let Entry { post, review, answers, created, updated, .. } = record.entries[id].as_ref().unwrap();
    let anchor = if post.place.is_some() { "discussion_r" } else { "issuecomment-" };
    let mut comment = json!({
        "id": id, "user": user(&post.author), "body": post.body, "created_at": time(*created),
        "updated_at": time(*updated), "html_url": format!("{}#{anchor}{id}", record.pull.url),
    });
    if let Some((path, line)) = &post.place {
        (comment["path"], comment["line"]) = (json!(path), json!(line.abs()));
        comment["pull_request_review_id"] = json!(review);
    }
    if let Some(first) = answers {
        comment["in_reply_to_id"] = json!(first);
    }
    comment
}

fn belongs_to(family: &str, entry: &Entry) -> bool {
    !entry.is_review && entry.post.place.is_some() == (family == "pulls")
}

fn create_reply(request: &Request, login: &str, record: &mut Record, id: &str) -> Result<Answer, &'static str> {
    let Some(first) = record.entry(id).filter(|entry| entry.post.place.is_some()).cloned() else {
        return Ok(not_found());
    };
    if first.answers.is_some() {
        return Err("Replies to replies are not supported");
    }
    if has_pending_review(record, login) {
        return Err(ONE_PENDING_REVIEW);
    }
    let post = Post { place: first.post.place, ..Post::plain(login, &body(&request.json())?) };
    let id = add_reply(record, id.parse().unwrap(), post);
    Ok(reply(201, describe(record, id)))
}

fn change(
    request: &Request,
    caller: &Caller,
    record: &mut Record,
    id: usize,
    path: &[&str],
) -> Result<Answer, &'static str> {
    let may_change_any = record.has_role(caller.login, Access::Write);
    let entry = record.entries[id].as_mut().unwrap();
    Ok(match (request.method.as_str(), path) {
        ("POST", ["reactions"]) if !REACTIONS.iter().any(|known| request.json()["content"] == *known) => {
            return Err("content is not included in the list");
        }
        ("POST", ["reactions"]) if entry.thumbs.iter().any(|by| by == caller.login) => reply(200, request.json()),
        ("POST", ["reactions"]) => {
            entry.thumbs.push(caller.login.into());
            reply(201, request.json())
        }
        ("PATCH" | "DELETE", []) if entry.post.author != caller.login && !may_change_any => forbidden(),
        ("PATCH", []) => {
            (entry.post.body, entry.updated) = (body(&request.json())?, SystemTime::now());
            reply(200, describe(record, id))
        }
        ("DELETE", []) => {
            record.entries[id] = None;
            no_content()
        }
        _ => not_found(),
    })
}
