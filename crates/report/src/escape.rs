//! Keeps other people's text from commanding a terminal or a CI system.

use serde::Serialize;

/// Pretty JSON that ends in a newline. It is inert on a terminal and in CI logs, and still the same value.
///
/// A value that has no JSON form, such as a map with structs for keys, gives the JSON of an internal error.
pub fn json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_else(|error| {
        let message = format!("the output cannot be written as JSON: {error}");
        format!("{:#}", serde_json::json!({"error": {"kind": "internal", "message": message, "retryable": false}}))
    });
    let mut escaped = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        // Such characters occur only inside JSON strings, where serde has already escaped the newlines.
        if (c != '\n' && is_unsafe(c)) || opens_command(&escaped, c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped + "\n"
}

/// One line that is safe on a terminal and in CI logs, even at the start of a line.
pub fn inert(text: &str) -> String {
    let mut line = visible(text);
    // GitHub Actions obeys a line that starts with `::`, even after spaces.
    let start = line.len() - line.trim_start().len();
    if line[start..].starts_with("::") {
        line.insert(start, '\\');
    }
    line
}

/// Like [`inert`], for text that never starts a line, where `::std::mem` can stay as it is.
pub(crate) fn visible(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            line.extend(c.escape_default());
        } else if opens_command(&line, c) {
            line.push_str("\\[");
        } else {
            line.push(c);
        }
    }
    line
}

pub(crate) fn is_unsafe(c: char) -> bool {
    let bidi = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let separator = matches!(c, '\u{2028}' | '\u{2029}');
    let unseen = matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}');
    c.is_control() || bidi || separator || unseen
}

/// Whether `next` would complete `##[`, `##vso[` or `##teamcity[`, which CI systems obey anywhere in a line.
pub(crate) fn opens_command(before: &str, next: char) -> bool {
    next == '[' && before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).ends_with("##")
}
