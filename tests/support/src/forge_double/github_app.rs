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

use super::Hosted;
use super::request::{Answer, Request, answer, refusal};

pub const APP_ID: &str = "4711";
pub const APP_LOGIN: &str = "fleet[bot]";

static MINTED: AtomicUsize = AtomicUsize::new(0);
static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

/// In PEM. Each test process makes its own.
pub fn app_private_key() -> String {
    let label = ["PRIVATE", "KEY"].join(" ");
    let lines: Vec<String> = KEY.as_der().unwrap().as_ref().chunks(48).map(|bytes| STANDARD.encode(bytes)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

/// The endpoints that take the App's signed claim, and no token.
pub(super) fn answer_app(request: &Request, path: &[&str], bearer: &str, hosted: &mut Hosted) -> Option<Answer> {
    let reply = match (request.method.as_str(), path) {
        ("GET", ["app"]) => answer(200, json!({"slug": APP_LOGIN.trim_end_matches("[bot]")})),
        ("GET", ["repos", _, name, "installation"]) if hosted.contains_key(*name) => answer(200, json!({"id": 9})),
        ("GET", ["repos", _, _, "installation"]) => refusal(404, "Not Found"),
        ("POST", ["app", "installations", "9", "access_tokens"]) => mint(request, hosted),
        _ => return None,
    };
    Some(if is_valid(bearer) { reply } else { refusal(401, "A JSON web token could not be decoded") })
}

/// The tokens that the App has been given for one repository.
#[derive(Default)]
pub(super) struct AppTokens {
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
    let Some(record) = request.json()["repositories"][0].as_str().and_then(|name| hosted.get_mut(name)) else {
        return refusal(422, "There is at least one repository that does not exist or is not accessible");
    };
    let expires = SystemTime::now() + record.app_tokens.lifetime.unwrap_or(Duration::from_secs(3_600));
    let token = format!("app-token-{}", MINTED.fetch_add(1, Ordering::Relaxed));
    record.app_tokens.valid.push((token.clone(), expires));
    answer(201, json!({"token": token, "expires_at": humantime::format_rfc3339_seconds(expires).to_string()}))
}

fn is_valid(claim: &str) -> bool {
    let (key, now) = (DecodingKey::from_rsa_der(KEY.public_key().as_ref()), get_current_timestamp());
    jsonwebtoken::decode::<Value>(claim, &key, &Validation::new(Algorithm::RS256)).is_ok_and(|token| {
        let time = |name: &str| token.claims[name].as_u64().unwrap_or(u64::MAX);
        token.claims["iss"].to_string().trim_matches('"') == APP_ID && time("iat") <= now && time("exp") <= now + 600
    })
}
