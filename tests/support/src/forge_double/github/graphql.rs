//! The few queries of GitHub's GraphQL API that REST has nothing for. Its errors come with the status 200.

use serde_json::{Value, json};

use super::Caller;
use crate::forge_double::PAGE_SIZE;
use crate::forge_double::record::{Hosted, Record};
use crate::forge_double::request::{Answer, Request, answer as reply};

pub(super) fn answer(request: &Request, caller: &Caller, hosted: &mut Hosted) -> Answer {
    let body = request.json();
    let (query, variables) = (body["query"].as_str().unwrap_or_default(), &body["variables"]);
    let data = if query.contains("viewer") {
        Ok(json!({"viewer": {"login": caller.login}}))
    } else if query.contains("reviewThreads") {
        let record = variables["name"].as_str().and_then(|name| hosted.repositories.get(name));
        record.filter(|_| variables["number"] == 1).map(|record| threads(record, variables)).ok_or("NOT_FOUND")
    } else if query.starts_with("mutation") && query.contains("resolveReviewThread") {
        resolve(caller, hosted, &variables["id"], !query.contains("unresolveReviewThread"))
    } else {
        Err("UNDEFINED_FIELD")
    };
    reply(200, data.map_or_else(|kind| json!({"data": null, "errors": [{"type": kind}]}), |data| json!({"data": data})))
}

fn threads(record: &Record, variables: &Value) -> Value {
    let after = variables["after"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let left: Vec<_> = record.listed().filter(|(id, entry)| *id > after && entry.starts_thread_on_a_line()).collect();
    let page = &left[..left.len().min(PAGE_SIZE)];
    let nodes = page.iter().map(|(id, entry)| {
        // A BigInt is sent as a string.
        let comments = json!({"nodes": [{"fullDatabaseId": id.to_string()}]});
        json!({"id": format!("PRRT_{}_{id}", record.pull.name), "isResolved": entry.is_resolved, "comments": comments})
    });
    let info = json!({"hasNextPage": left.len() > page.len(), "endCursor": page.last().map(|(id, _)| id.to_string())});
    json!({"repository": {"pullRequest": {"reviewThreads": {"pageInfo": info, "nodes": nodes.collect::<Vec<_>>()}}}})
}

fn resolve(caller: &Caller, hosted: &mut Hosted, node: &Value, resolves: bool) -> Result<Value, &'static str> {
    let (name, id) = node.as_str().and_then(|node| node.strip_prefix("PRRT_")?.split_once('_')).ok_or("NOT_FOUND")?;
    let record = hosted.repositories.get_mut(name).ok_or("NOT_FOUND")?;
    if !caller.may(record, "contents", "write") {
        return Err("FORBIDDEN");
    }
    record.entry(id).ok_or("NOT_FOUND")?.is_resolved = resolves;
    let verb = if resolves { "resolveReviewThread" } else { "unresolveReviewThread" };
    Ok(json!({verb: {"thread": {"id": node}}}))
}
