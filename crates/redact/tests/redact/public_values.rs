//! Values that are meant to be published, each beside the secret that it could be mistaken for.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use crate::secrets::{fill, reported};

fn token(role: &str) -> String {
    let parts = [r#"{"alg":"HS256"}"#, &format!(r#"{{"iss":"shop","role":"{role}"}}"#)];
    format!("«{}.<a43>»", parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join("."))
}

#[test]
fn public_values_are_hidden_and_told_from_secrets() {
    let (anonymous, service) = (token("anon"), token("service_role"));
    let cases = [
        ("a.js", "+  apiKey: \"«AIza<a35>»\",\n   authDomain: \"shop.firebaseapp.com\",", true),
        ("a.js", "+  geminiKey: \"«AIza<a35>»\",\n   authDomain: \"shop.firebaseapp.com\",", false),
        ("a.js", "+  apiKey: \"«AIza<a35>»\",", false),
        (".env", "+VITE_FIREBASE_API_KEY=«AIza<a35>»", true),
        ("app/google-services.json", "+\"current_key\": \"«AIza<a35>»\"", true),
        ("a.ts", &format!("+const API_KEY = \"{anonymous}\";"), true),
        ("a.sh", &format!("+curl -H 'Authorization: Bearer {anonymous}'"), true),
        ("a.ts", &format!("+const ANON_KEY = \"{service}\";"), false),
        ("a.ts", &format!("+connect(\"{anonymous}\", \"«ghp_<a36>»\");"), false),
        ("a.yaml", "+spec:\n+  encryptedData:\n+    password: «<b400>»", true),
        ("a.yaml", "+    password: «AgB<b721>»", true),
        ("a.yaml", "+existingSecret: \"«pg15-db-x7k2p»\"", true),
        ("a.yaml", "+clientSecret: \"«<h8>-<h4>-<h4>-<h4>-<h12>»\"", false),
        ("a.ts", "+const USDC_TOKEN = \"«0x<h40>»\";", true),
        ("a.ts", "+const PRIVATE_KEY = \"«0x<h64>»\";", false),
        (".env", "+NEXT_PUBLIC_SEARCH_API_KEY=«<a32>»", true),
        (".env", "+NEXT_PUBLIC_CLIENT_SECRET=«<a32>»", false),
        (".env", "+NEXT_PUBLIC_TOKEN=«ghp_<a36>»", false),
        ("docs/docusaurus.config.js", "+  apiKey: \"«<h32>»\",", true),
        ("a.py", "+DEMO = \"«ghp_<a36>»\"  # gitleaks:allow", true),
        ("a.py", "+password = \"«<a16>»\"  # pragma: allowlist secret", true),
        ("a.py", " # pragma: allowlist nextline secret\n-DEMO = None\n+DEMO = \"«ghp_<a36>»\"", true),
        ("a.php", "+if ($auth['password'] === '«custom-headers»') {", true),
        ("a.php", "+if ($auth['password'] === '«custom-headers7»') {", false),
        ("a.php", "+$auth['password'] = '«custom-headers»';", false),
        ("tests/a_test.py", "+TOKEN = \"«ghp_1234567890<a26>»\"", true),
        ("tests/a_test.py", "+TOKEN = \"«ghp_<a36>»\"", false),
        ("a.py", "+TOKEN = \"«ghp_1234567890<a26>»\"", false),
        ("a.py", " # gitleaks:allow\n+DEMO = \"«ghp_<a36>»\"", false),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for (path, lines, public) in cases {
        let found: Vec<_> = reported(path, None, &fill(&mut rng, lines)).iter().map(|found| found.public).collect();
        assert_eq!(found, [public], "{lines}");
    }
}
