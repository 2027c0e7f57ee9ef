//! The one App that is installed on the double of GitHub.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, get_current_timestamp};
use serde_json::{Value, json};

use super::{not_found, repository, time};
use crate::forge_double::record::Hosted;
use crate::forge_double::request::{Answer, Request, answer as reply, refusal};

pub const APP_ID: &str = "4711";
pub const APP_LOGIN: &str = "fleet[bot]";

const LIFETIME: Duration = Duration::from_secs(3_600);
/// It is for all repositories, and good only for listing them.
const LISTING_TOKEN: &str = "app-token-for-listing";

static MINTED: AtomicUsize = AtomicUsize::new(0);
static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

/// In PEM. Each test process makes its own.
pub fn app_private_key() -> String {
    let label = ["PRIVATE", "KEY"].join(" ");
    let lines: Vec<String> = KEY.as_der().unwrap().as_ref().chunks(48).map(|bytes| STANDARD.encode(bytes)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

/// Its settings. It is installed on every repository.
pub struct App {
    pub permissions: Value,
    pub events: Vec<String>,
    /// Empty if it has no webhook.
    pub hook_url: String,
    pub webhook_secret: String,
    pub is_suspended: bool,
}

impl Default for App {
    fn default() -> Self {
        let permissions = json!({
            "checks": "write", "contents": "read", "issues": "write", "merge_queues": "read", "metadata": "read",
            "pull_requests": "write",
        });
        let events =
            ["issue_comment", "merge_group", "pull_request", "pull_request_review", "pull_request_review_comment"];
        let (events, hook_url, webhook_secret) = (events.map(String::from).into(), String::new(), String::new());
        Self { permissions, events, hook_url, webhook_secret, is_suspended: false }
    }
}

impl App {
    /// Whoever may write checks gets the requests to run them again.
    pub(in crate::forge_double) fn subscriber(&self, event: &str) -> Option<(String, String)> {
        let wants = self.events.iter().any(|wanted| wanted == event)
            || (event.starts_with("check_") && self.permissions["checks"] == "write");
        (wants && !self.hook_url.is_empty()).then(|| (self.hook_url.clone(), self.webhook_secret.clone()))
    }

    fn installation(&self) -> Value {
        let suspended_at = self.is_suspended.then(|| time(SystemTime::now()));
        json!({"id": 9, "permissions": self.permissions, "events": self.events, "suspended_at": suspended_at})
    }
}

pub(super) fn describe() -> Value {
    json!({"id": APP_ID.parse::<u64>().unwrap(), "slug": APP_LOGIN.trim_end_matches("[bot]")})
}

/// The endpoints that take the App's signed claim and no token, and the list of its repositories.
pub(super) fn answer(request: &Request, path: &[&str], bearer: &str, hosted: &mut Hosted) -> Option<Answer> {
    if path == ["installation", "repositories"] && bearer == LISTING_TOKEN {
        let all = hosted.repositories.values().map(repository::describe);
        return Some(request.counted_page("repositories", all.collect()));
    }
    if !matches!(path, ["app", ..] | ["repos", _, _, "installation"]) {
        return None;
    }
    let app = &hosted.app;
    Some(match (request.method.as_str(), path) {
        _ if !is_valid(bearer) => refusal(401, "A JSON web token could not be decoded"),
        ("GET", ["app"]) => reply(200, describe()),
        ("GET", ["app", "hook", "config"]) if !app.hook_url.is_empty() => {
            reply(200, json!({"url": app.hook_url, "content_type": "json", "secret": "********"}))
        }
        ("GET", ["app", "installations"]) => request.page([app.installation()].into_iter()),
        ("GET", ["repos", _, name, _]) if hosted.repositories.contains_key(*name) => reply(200, app.installation()),
        ("POST", _) if app.is_suspended => refusal(403, "This installation has been suspended"),
        ("POST", ["app", "installations", "9", "access_tokens"]) => mint(request, hosted),
        _ => not_found(),
    })
}

/// The tokens that the App has been given for one repository.
#[derive(Default)]
pub(in crate::forge_double) struct AppTokens {
    /// Each with the time at which it expires.
    pub valid: Vec<(String, SystemTime)>,
    /// Replaces GitHub's one hour.
    pub lifetime: Option<Duration>,
}

impl AppTokens {
    pub fn accepts(&self, token: &str) -> bool {
        self.valid.iter().any(|(known, expires)| known == token && SystemTime::now() < *expires)
    }
}

fn mint(request: &Request, hosted: &mut Hosted) -> Answer {
    let scope = request.json();
    if scope["repositories"].is_null() {
        return reply(201, json!({"token": LISTING_TOKEN, "expires_at": time(SystemTime::now() + LIFETIME)}));
    }
    let Some(record) = scope["repositories"][0].as_str().and_then(|name| hosted.repositories.get_mut(name)) else {
        return refusal(422, "There is at least one repository that does not exist or is not accessible");
    };
    let expires = SystemTime::now() + record.app_tokens.lifetime.unwrap_or(LIFETIME);
    let token = format!("app-token-{}", MINTED.fetch_add(1, Ordering::Relaxed));
    record.app_tokens.valid.push((token.clone(), expires));
    reply(201, json!({"token": token, "expires_at": time(expires)}))
}

fn is_valid(claim: &str) -> bool {
    let (key, now) = (DecodingKey::from_rsa_der(KEY.public_key().as_ref()), get_current_timestamp());
    jsonwebtoken::decode::<Value>(claim, &key, &Validation::new(Algorithm::RS256)).is_ok_and(|token| {
        let time = |name: &str| token.claims[name].as_u64().unwrap_or(u64::MAX);
        token.claims["iss"].to_string().trim_matches('"') == APP_ID && time("iat") <= now && time("exp") <= now + 600
    })
}
