//! The values of a Kubernetes Secret, in YAML or JSON, of which a hunk may show any part.
//!
//! Lines are read by their indentation, since neither a hunk nor a template is a document that a parser would accept.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::bytes::Regex;

use crate::line::{self, compile};
use crate::{Excerpt, Label, REDACTED, Secret, public, values};

const KIND: &str = "data of a Kubernetes Secret";

static SECTION: LazyLock<Regex> = LazyLock::new(|| compile(r#"(?:data|stringData|encryptedData)\\?["']?:"#));
static KEY: LazyLock<Regex> = LazyLock::new(|| compile(r#"^\s*(?:- +)?(["']?([\w./-]+)["']?):(?:\s+|$)"#));
/// A section that is written on one line, and a value in it.
static FLOW: LazyLock<Regex> = LazyLock::new(|| compile(r#"\b(?:data|stringData)\\?["']?:\s*\{[^{}]*\}"#));
static FLOW_VALUE: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"[{,]\s*\\?["']?([\w.-]+)\\?["']?:\s*(?:\\?"([^"\\]*)|'([^']*)|([A-Za-z0-9+/=]+)\s*)"#));
static FLOW_KIND: LazyLock<Regex> = LazyLock::new(|| compile(r#"\bkind\\?["']?:\s*\\?["']?Secret\b"#));
/// What is filled in later, is encrypted, or is only the syntax of YAML.
static NO_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\{\{|\{%|\$[{(]|^\$[A-Z_]+$|^<.*>$|^ENC\[|^[|>][-+\d]*$|^\*[a-z][\w-]*$|^[\[\]{}(),]*$|^(?:null|~)$")
});
static BASE64: LazyLock<Regex> = LazyLock::new(|| compile(r"^[A-Za-z0-9+/]{14,}=*$"));
static PUBLIC_KEY: LazyLock<Regex> = LazyLock::new(|| compile(r"\.(?:crt|cer|pub)$|^known_hosts$"));

/// What the lines of a section are known to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Secret,
    Sealed,
    /// Under `data`, with no kind in sight. It may be a ConfigMap's.
    Data,
    /// At the start of a hunk, under a key that is not in sight.
    Unknown,
}

type SecretsByLine = BTreeMap<usize, Vec<Secret>>;

/// The secrets by the position of their line.
pub fn find(excerpt: &Excerpt) -> SecretsByLine {
    let (lines, mut found) = (excerpt.lines, SecretsByLine::new());
    let is_yaml = excerpt.path.contains(".yaml") || excerpt.path.contains(".yml");
    let mut next = 0;
    if is_yaml && let Some(heading) = excerpt.heading {
        // In YAML, git's heading is the top-level key that the hunk starts under.
        let key = Entry::of(heading).filter(|entry| entry.indent == 0 && SECTION.is_match(heading.as_bytes()));
        let (section, indent) = match key {
            Some(key) => (section_of(&key, kind_among(lines.iter(), &key, false), true), 0),
            None => (Some(Section::Unknown), lines.iter().find_map(|line| indent(line)).unwrap_or(0).max(1) - 1),
        };
        if let Some(section) = section {
            let end = read(excerpt, 0, indent, section, false, &mut found);
            next = if section == Section::Unknown { 0 } else { end };
        }
    }
    for (index, line) in lines.iter().enumerate() {
        if index < next || !SECTION.is_match(line.as_bytes()) {
            continue;
        }
        let key = Entry::of(line).filter(|entry| matches!(entry.key, "data" | "stringData" | "encryptedData"));
        let section = key.as_ref().and_then(|key| {
            let above = || kind_among(lines[..index].iter().rev(), key, true).filter(|_| !key.starts_item);
            section_of(key, kind_among(lines[index + 1..].iter(), key, false).or_else(above), is_yaml)
        });
        if section == Some(Section::Secret) || FLOW_KIND.is_match(line.as_bytes()) {
            let secrets = in_flow(line, is_yaml);
            found.extend((!secrets.is_empty()).then_some((index, secrets)));
        }
        if let (Some(key), Some(section)) = (key, section)
            && let opening @ ("" | "{") = &line[key.value]
        {
            next = read(excerpt, index + 1, key.indent, section, opening == "{" && !is_yaml, &mut found);
        }
    }
    found
}

/// A line of the form `key: value`.
struct Entry<'a> {
    indent: usize,
    starts_item: bool,
    key: &'a str,
    value: Range<usize>,
    line: &'a str,
}

impl<'a> Entry<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let groups = KEY.captures(line.as_bytes())?;
        let (indent, key) = (groups.get(1)?.start(), line.get(groups.get(2)?.range())?);
        let value = scalar(line, groups.get_match().end());
        Some(Self { indent, starts_item: line[..indent].contains('-'), key, value, line })
    }
}

/// The value that starts at `start`, without its quotes or a comment.
fn scalar(line: &str, start: usize) -> Range<usize> {
    let rest = line[start..].trim_end();
    if let Some(quote) = rest.chars().next().filter(|first| matches!(first, '"' | '\''))
        && let Some(length) = rest[1..].rfind(quote)
    {
        return start + 1..start + 1 + length;
    }
    let value = if rest.starts_with('#') { "" } else { rest.split(" #").next().unwrap_or(rest) };
    start..start + value.trim_end().len()
}

/// `None` for lines that are no part of the structure: blank ones, comments and a template's directives.
fn indent(line: &str) -> Option<usize> {
    let text = line.trim_start();
    let is_aside = text.is_empty() || ["#", "{{", "{%"].iter().any(|start| text.starts_with(start));
    (!is_aside).then_some(line.len() - text.len())
}

/// Whether the keys beside `key` say that the object is a Secret, or that it is not. `lines` lead away from the key.
fn kind_among<'a>(lines: impl Iterator<Item = &'a &'a str>, key: &Entry, upwards: bool) -> Option<bool> {
    for line in lines {
        let Some(depth) = indent(line).filter(|depth| *depth <= key.indent) else { continue };
        let Some(entry) = Entry::of(line).filter(|entry| entry.indent == key.indent && entry.key != key.key) else {
            if depth < key.indent || line.starts_with("---") || SECTION.is_match(line.as_bytes()) {
                break;
            }
            continue;
        };
        let value = &entry.line[entry.value];
        match entry.key {
            _ if entry.starts_item && !upwards => break,
            "kind" => return Some(value == "Secret"),
            "type" if value == "Opaque" || value.contains("kubernetes.io/") => return Some(true),
            _ if entry.starts_item => break,
            _ => {}
        }
    }
    None
}

fn section_of(key: &Entry, is_secret: Option<bool>, is_yaml: bool) -> Option<Section> {
    match (key.key, is_secret) {
        ("encryptedData", _) => is_yaml.then_some(Section::Sealed),
        ("data" | "stringData", Some(true)) => Some(Section::Secret),
        ("stringData", None) if is_yaml => Some(Section::Secret),
        ("data", None) if is_yaml => Some(Section::Data),
        _ => None,
    }
}

/// Takes the values of the lines from `start` that are deeper than `outer`, and returns where they end. In a
/// program's text, `quoted_only` leaves the expressions alone.
fn read(
    excerpt: &Excerpt,
    start: usize,
    outer: usize,
    section: Section,
    quoted_only: bool,
    found: &mut SecretsByLine,
) -> usize {
    for (index, line) in excerpt.lines.iter().enumerate().skip(start) {
        let Some(depth) = indent(line) else { continue };
        if depth <= outer {
            return index;
        }
        let (key, span) = Entry::of(line).map_or_else(|| ("", scalar(line, depth)), |entry| (entry.key, entry.value));
        if !quoted_only || line[..span.start].ends_with(['"', '\'']) {
            found.extend(secret_in_value(section, key, line, span).map(|secret| (index, vec![secret])));
        }
    }
    excerpt.lines.len()
}

fn in_flow(line: &str, is_yaml: bool) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for section in FLOW.find_iter(line.as_bytes()) {
        for groups in FLOW_VALUE.captures_iter(section.as_bytes()).filter(|groups| is_yaml || groups.get(4).is_none()) {
            let (Some(key), Some(value)) = (groups.get(1), groups.iter().flatten().last()) else { continue };
            let key = str::from_utf8(key.as_bytes()).unwrap_or_default();
            let span = section.start() + value.start()..section.start() + value.end();
            secrets.extend(secret_in_value(Section::Secret, key, line, span));
        }
    }
    secrets
}

/// Every value of a Secret is hidden, but a user's name or a host is not reported.
fn secret_in_value(section: Section, key: &str, line: &str, span: Range<usize>) -> Option<Secret> {
    let value = line.get(span.clone()).filter(|value| *value != REDACTED && !NO_VALUE.is_match(value.as_bytes()))?;
    let bytes = BASE64_STANDARD.decode(value).ok();
    let text = bytes.as_deref().and_then(|bytes| str::from_utf8(bytes).ok()).map(str::trim_end);
    let text = text.filter(|text| text.bytes().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()));
    let is_hidden = match section {
        Section::Secret => true,
        Section::Sealed => {
            let label = Label { public: true, ..Label::guessed(public::SEALED) };
            return (bytes.is_some() && value.len() >= 40).then_some(Secret { span, label: Some(label) });
        }
        Section::Data if text.is_some() => value.len() >= 8,
        Section::Data => BASE64.is_match(value.as_bytes()) && values::is_random(value) && !values::is_hex(value),
        Section::Unknown => text.is_some() && value.len() >= 12,
    };
    let is_reported = || {
        let plain = text.unwrap_or(value);
        let is_generated = values::is_generated(plain) && values::is_random(plain) && !plain.contains(' ');
        let is_password = values::has_secret_word(key) && values::is_password(plain) && !plain.contains(' ');
        (section == Section::Secret || text.is_some())
            && !PUBLIC_KEY.is_match(key.as_bytes())
            && (is_generated || is_password || text.is_some_and(line::has_secret))
    };
    is_hidden.then(|| Secret { label: is_reported().then_some(Label::guessed(KIND)), span })
}
