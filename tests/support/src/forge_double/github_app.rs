//! The one App that is installed on the double of GitHub.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, get_current_timestamp};
use serde_json::{Value, json};

use super::request::{Answer, Request, answer, refusal};
use super::{Hosted, token_of};

pub const APP_ID: &str = "4711";
pub const APP_LOGIN: &str = "fleet[bot]";

static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

/// In PEM. Each test process makes its own.
pub fn app_private_key() -> String {
    let label = ["PRIVATE", "KEY"].join(" ");
    let lines: Vec<String> = KEY.as_der().unwrap().as_ref().chunks(48).map(|bytes| STANDARD.encode(bytes)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

/// The endpoints that take the App's signed claim, and no token.
pub(super) fn answer_app(request: &Request, path: &[&str], bearer: &str, hosted: &Hosted) -> Option<Answer> {
    let reply = match (request.method.as_str(), path) {
        ("GET", ["app"]) => answer(200, json!({"slug": APP_LOGIN.trim_end_matches("[bot]")})),
        ("GET", ["repos", _, name, "installation"]) if hosted.contains_key(*name) => answer(200, json!({"id": 9})),
        ("GET", ["repos", _, _, "installation"]) => refusal(404, "Not Found"),
        ("POST", ["app", "installations", "9", "access_tokens"]) => answer(201, json!({"token": token_of(APP_LOGIN)})),
        _ => return None,
    };
    Some(if is_valid(bearer) { reply } else { refusal(401, "A JSON web token could not be decoded") })
}

fn is_valid(claim: &str) -> bool {
    let (key, now) = (DecodingKey::from_rsa_der(KEY.public_key().as_ref()), get_current_timestamp());
    jsonwebtoken::decode::<Value>(claim, &key, &Validation::new(Algorithm::RS256)).is_ok_and(|token| {
        let time = |name: &str| token.claims[name].as_u64().unwrap_or(u64::MAX);
        token.claims["iss"].to_string().trim_matches('"') == APP_ID && time("iat") <= now && time("exp") <= now + 600
    })
}
