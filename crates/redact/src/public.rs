//! Tells which of a line's secrets are meant to be published. They are hidden all the same, in case that is wrong.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use regex::bytes::Regex;
use reviewfleet_domain::paths;

use crate::line::compile;
use crate::{Excerpt, Secret, values};

pub const SEALED: &str = "sealed secret";

/// How far the rest of a Firebase configuration may be from its key.
const NEAR_LINES: usize = 10;
const MAX_NAME_BYTES: usize = 100;

/// The marks of gitleaks and of detect-secrets.
static ALLOWED: LazyLock<Regex> = LazyLock::new(|| compile(r"gitleaks:allow|pragma: ?(?:allow|white)list[ -]secret"));
static NEXT_ALLOWED: LazyLock<Regex> = LazyLock::new(|| compile(r"pragma: ?allowlist[ -]nextline[ -]secret"));

/// The last name before a value.
static NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"([\w.-]+)(?:: *\w+ +=)?\W*$"));

static FIREBASE_FILE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?:^|/)(?:google-services\.json|GoogleService-Info[\w-]*\.plist)$"));
static FIREBASE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?i)auth_?domain|messaging_?sender_?id|firebase_?(?:config|options)|\.firebase(?:app|io)\.com")
});
/// Other Google keys have the same format, and can stand in the same file.
static FIREBASE_NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)firebase_?(?:web_?)?(?:api_?key|key|config)$"));
static PLAIN_KEY_NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)^api_?key$"));

/// The search key in the settings of a documentation site goes to every visitor.
static SITE_SETTINGS: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?:^|/)(?:docusaurus\.config|\.v(?:ite|ue)press/config)\.\w+$"));

/// Sealing starts with the length of an RSA block of 2,048 or 4,096 bits, in two bytes.
static SEALED_VALUE: LazyLock<Regex> = LazyLock::new(|| compile(r"^A[Qg][A-D][A-Za-z0-9+/]{360,}=*$"));
/// Ethereum's and its relatives', and Bech32. A private key has 64 digits, and does not match.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?:0x[0-9a-fA-F]{40}|(?:bc|tb|cosmos|osmo|addr)1[02-9ac-hj-np-z]{38,})$"));
/// Base58 looks like any other token, so only the name tells that it is an address.
static BASE58: LazyLock<Regex> = LazyLock::new(|| compile(r"^[1-9A-HJ-NP-Za-km-z]{32,44}$"));
static ADDRESS_NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)(?:mint|contract|program)$"));

/// Settings that hold the name of a secret which is kept elsewhere.
static REFERRING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?i)existing\w*secret|(?:pull|tls|cert|external|password|credentials?)_?secrets?$|secret_?(?:key_?)?ref$")
});
/// As Kubernetes and the clouds' stores name things.
static RESOURCE: LazyLock<Regex> = LazyLock::new(|| compile(r"^[a-z][a-z0-9]{0,15}(?:[-./][a-z0-9]{1,16})+$"));

static PUBLIC_NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)(?:^|[_.-])(?:public|publishable)"));
static PRIVATE_NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)secret|private|pass|admin"));

/// Whether the author has told secret scanners to pass over this line.
pub fn is_allowed(lines: &[&str], index: usize) -> bool {
    ALLOWED.is_match(lines[index].as_bytes())
        || lines[..index].last().is_some_and(|above| NEXT_ALLOWED.is_match(above.as_bytes()))
}

/// Changes the labels of the public values among the secrets of one line.
pub fn mark(excerpt: &Excerpt, index: usize, secrets: &mut [Secret]) {
    let line = excerpt.lines[index];
    let is_near_firebase = LazyCell::new(|| {
        let near = excerpt.lines.iter().take(index + 1 + NEAR_LINES).skip(index.saturating_sub(NEAR_LINES));
        near.chain(&excerpt.heading).any(|line| FIREBASE_FIELD.is_match(line.as_bytes()))
    });
    let is_firebase = |name: &str| {
        FIREBASE_FILE.is_match(excerpt.path.as_bytes())
            || FIREBASE_NAME.is_match(name.as_bytes())
            || (PLAIN_KEY_NAME.is_match(name.as_bytes()) && *is_near_firebase)
    };
    for Secret { span, label } in secrets.iter_mut() {
        let (Some(label), Some(value)) = (label.as_mut(), line.get(span.clone())) else { continue };
        let name = name_before(line, span.start);
        let kind = if value.starts_with("AIza") {
            is_firebase(name).then_some("Firebase web key")
        } else if is_anonymous_token(value) {
            Some("token of the anonymous role")
        } else if values::is_sequence(value) && paths::is_test(excerpt.path) {
            Some("made-up value in a test")
        } else if label.certain || label.public {
            None
        } else if PLAIN_KEY_NAME.is_match(name.as_bytes()) && SITE_SETTINGS.is_match(excerpt.path.as_bytes()) {
            Some("search key of a site")
        } else {
            harmless_kind(name, value)
        };
        if let Some(kind) = kind {
            (label.kind, label.public) = (kind, true);
        }
    }

    // A public value stays public even if it is assigned to a secret's name or follows `Bearer`.
    let public = secrets.iter().filter(|secret| secret.label.is_some_and(|label| label.public));
    let public_spans: HashSet<_> = public.map(|secret| secret.span.clone()).collect();
    let is_allowed = is_allowed(excerpt.lines, index);
    for Secret { span, label } in secrets {
        if is_allowed && let Some(label) = label {
            label.public = true;
        } else if public_spans.contains(span) {
            label.take_if(|label| !label.public && (!label.certain || label.kind == "bearer token"));
        }
    }
}

fn name_before(line: &str, start: usize) -> &str {
    let before = line.get(line.ceil_char_boundary(start.saturating_sub(MAX_NAME_BYTES))..start).unwrap_or_default();
    let name = NAME.captures(before.as_bytes()).and_then(|groups| groups.get(1));
    name.and_then(|name| before.get(name.range())).unwrap_or_default()
}

/// A JSON web token for visitors who have not signed in, such as Supabase gives to browsers.
fn is_anonymous_token(value: &str) -> bool {
    let claims = || {
        let payload = BASE64_URL_SAFE_NO_PAD.decode(value.strip_prefix("eyJ")?.split('.').nth(1)?).ok()?;
        serde_json::from_slice::<serde_json::Value>(&payload).ok()
    };
    claims().is_some_and(|claims| matches!(claims["role"].as_str(), Some("anon" | "anonymous" | "web_anon")))
}

/// What a value really is that was taken for a secret only because of its place.
fn harmless_kind(name: &str, value: &str) -> Option<&'static str> {
    let (name_is, value_is) =
        (|pattern: &Regex| pattern.is_match(name.as_bytes()), |pattern: &Regex| pattern.is_match(value.as_bytes()));
    // A name has a word in it, which a UUID or a licence key has not.
    let has_word = || {
        let is_word = |part: &str| part.len() >= 3 && !values::has_digit(part) && !values::is_hex(part);
        value.split(['-', '.', '/']).any(|part| is_word(part) && values::is_words(part))
    };
    let names_secret = || name.to_ascii_lowercase().ends_with("secret") && has_word() && !values::is_random(value);
    if value_is(&SEALED_VALUE) {
        Some(SEALED)
    } else if !name_is(&PRIVATE_NAME) && (value_is(&ADDRESS) || (value_is(&BASE58) && name_is(&ADDRESS_NAME))) {
        Some("chain address")
    } else if value_is(&RESOURCE) && (name_is(&REFERRING_NAME) || names_secret()) {
        Some("name of a secret")
    } else {
        (name_is(&PUBLIC_NAME) && !name_is(&PRIVATE_NAME)).then_some("key that is named as public")
    }
}
