//! Private keys, whole and in part.

use reviewfleet_redact::{REDACTED, redact, redact_text};
use reviewfleet_test_support::random::{ALPHANUMERIC, random};

use crate::secrets::{file, texts};

/// Fills in `B` and `E` with fences, `K` with a line of the key and `Q` with its short last line.
fn fill(pattern: &str, kind: &str, hidden: bool) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut part = |c| match c {
        'B' => format!("-----BEGIN {kind}-----"),
        'E' => format!("-----END {kind}-----"),
        'K' | 'Q' if hidden => REDACTED.to_owned(),
        'K' => random(&mut rng, &format!("{ALPHANUMERIC}+/"), 64),
        'Q' => "abc=".to_owned(),
        c => c.to_string(),
    };
    pattern.chars().map(&mut part).collect()
}

const PRIVATE: &str = "RSA PRIVATE KEY";

#[test]
fn any_part_of_a_key_is_hidden_and_reported_once() {
    let cases: [(&str, &[u32]); 13] = [
        ("+B|+K|+K|+Q|+E|+done", &[10]),
        ("+key = '''B|+K|+K|+E|+'''|+B|+K|+E", &[10, 15]),
        ("+B|+Proc-Type: 4|+|+K|+QE", &[10]),
        (r#"+"B\n" +|+  "K\n" +|+  "Q\n" +|+"E";"#, &[10]),
        (r#"+add("B");|+add("K");|+add("E");"#, &[10]),
        (r#"+{"key": "B\nK\nE\n", "id": 1}"#, &[10]),
        ("+a|+B| K| K", &[]),
        (" B|-K|-K|+K|+K| E", &[11]),
        ("-B|-K|-E", &[]),
        (" K| K|-K|+K| K| K", &[12]),
        (" K| Q| E|+after", &[]),
        (" Q| E|+after", &[]),
        ("+K|+K|+E", &[10]),
    ];
    for (pattern, reported) in cases {
        let make = |hidden| file("a.py", 10, &fill(pattern, PRIVATE, hidden).split('|').collect::<Vec<_>>());
        let mut files = make(false);
        let lines: Vec<_> = redact(&mut files).iter().map(|found| found.line).collect();
        assert_eq!((texts(&files), &lines[..]), (texts(&make(true)), reported), "{pattern}");
    }
}

#[test]
fn text_keeps_its_lines() {
    let cases =
        [(r"B\nK\nK\nQ\nE\n", r"B\nK\nE\n"), ("B\r\nK\r\nQ\r\nE\r\n", "B\r\nK\r\nQ\r\nE\r\n"), ("K\nK\n", "K\nK\n")];
    for (pattern, expected) in cases {
        assert_eq!(redact_text(&fill(pattern, PRIVATE, false)), fill(expected, PRIVATE, true));
    }
}

#[test]
fn certificates_and_mentions_are_left_alone() {
    let cases = [
        ("B\nK\nK\nQ\nE\n", "CERTIFICATE"),
        ("K\nK\nE\n", "PUBLIC KEY"),
        ("if text.startswith('B'):\n    return\nelse\n    stop('E')\n", PRIVATE),
        ("pem = 'B\\n' + base64_of_the_material + '\\nE'", PRIVATE),
    ];
    for (pattern, kind) in cases {
        let text = fill(pattern, kind, false);
        assert_eq!(redact_text(&text), text);
    }
}
