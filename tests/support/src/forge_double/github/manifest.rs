//! Creating a GitHub App from a manifest. The person's confirmation in the browser is taken as given.

use axum::response::Response;
use reqwest::Url;
use serde_json::{Value, json};

use super::app::{self, App, app_private_key};
use super::{not_found, unprocessable};
use crate::forge_double::record::Hosted;
use crate::forge_double::request::{Answer, Request, answer as reply, field, text};

/// An App can have an event only with the permission that it needs.
const NEEDS: [(&str, &str); 5] = [
    ("issue_comment", "issues"),
    ("merge_group", "merge_queues"),
    ("pull_request", "pull_requests"),
    ("pull_request_review", "pull_requests"),
    ("pull_request_review_comment", "pull_requests"),
];

pub(super) fn answer(request: &Request, hosted: &mut Hosted) -> Option<Answer> {
    Some(match (request.method.as_str(), request.segments().as_slice()) {
        ("POST", ["settings", "apps", "new"] | ["organizations", _, "settings", "apps", "new"]) => {
            take(request, hosted).unwrap_or_else(unprocessable)
        }
        ("POST", ["api", "v3", "app-manifests", code, "conversions"]) => match hosted.manifests.remove(*code) {
            Some(manifest) => convert(request, &manifest, hosted),
            None => not_found(),
        },
        _ => return None,
    })
}

fn take(request: &Request, hosted: &mut Hosted) -> Result<Answer, &'static str> {
    let manifest = field(&String::from_utf8_lossy(&request.bytes), "manifest").unwrap_or_default();
    let manifest: Value = serde_json::from_str(&manifest).map_err(|_| "The manifest is not valid JSON")?;
    if !manifest["url"].is_string() || !manifest["hook_attributes"]["url"].is_string() {
        return Err("url wasn't supplied");
    }
    let is_supported = |event: &Value| {
        NEEDS.iter().any(|(name, needs)| event == name && manifest["default_permissions"][needs].is_string())
    };
    if !manifest["default_events"].as_array().into_iter().flatten().all(is_supported) {
        return Err("Default events are not supported by permissions");
    }
    let mut back = Url::parse(&text(&manifest["redirect_url"])).map_err(|_| "redirect_url must be a valid URL")?;
    let code = format!("{:016x}", fastrand::u64(..));
    back.query_pairs_mut().append_pair("code", &code).extend_pairs(request.parameter("state").map(|it| ("state", it)));
    hosted.manifests.insert(code, manifest);
    Ok(Response::builder().status(302).header("location", back.as_str()).body("".into()).unwrap())
}

/// The new App takes the place of the installed one.
fn convert(request: &Request, manifest: &Value, hosted: &mut Hosted) -> Answer {
    hosted.app = App {
        permissions: manifest["default_permissions"].clone(),
        events: manifest["default_events"].as_array().into_iter().flatten().map(text).collect(),
        hook_url: text(&manifest["hook_attributes"]["url"]),
        webhook_secret: format!("{:016x}", fastrand::u64(..)),
        is_suspended: false,
    };
    let mut created = app::describe();
    created["html_url"] = json!(format!("http://{}/github-apps/{}", request.header("host"), text(&created["slug"])));
    (created["pem"], created["webhook_secret"]) = (json!(app_private_key()), json!(hosted.app.webhook_secret));
    reply(201, created)
}
