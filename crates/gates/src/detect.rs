//! Tells contracts from other files without parsing them, so that a broken contract is still known to be one.

use std::sync::LazyLock;

use regex::Regex;

use crate::{Side, Versions, text};

const VERSION_ENTRY: &str = r#"(?x:
    (?:openapi|"openapi"|'openapi') \s*:\s* ["']?3\.\d
  | (?:swagger|"swagger"|'swagger') \s*:\s* ["']?2\.0(?:["'\s,}]|$)
)"#;

static ANYWHERE: LazyLock<Regex> = LazyLock::new(|| compile(VERSION_ENTRY));
static AT_LINE_START: LazyLock<Regex> = LazyLock::new(|| compile(&format!("(?m)^( *){VERSION_ENTRY}")));
static FLOW_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r#"{VERSION_ENTRY}[\d.]*"?|"(?:[^"\\]|\\.)*"|[\w-]+|[\[\]{{}}]"#)));

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Whether the file is worth reading to find out if it is a contract.
pub fn may_be_contract(path: &str) -> bool {
    is_protobuf(path) || is_yaml_or_json(path)
}

/// Whether either side is a protobuf file or declares OpenAPI 3 or Swagger 2.0, be it well formed or not.
pub fn is_contract(file: &Versions) -> bool {
    Side::BOTH.into_iter().any(|side| is_protobuf(file.path_on(side)) || is_openapi(file, side))
}

/// A guess for when the content is not at hand: `*.proto`, `openapi-v2.yaml`, `shop.swagger.json` and the like.
pub fn is_named_like_contract(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let names_a_format = name.contains("openapi") || name.contains("swagger");
    let configures_a_tool = name.starts_with('.') || ["config", "tools", "generator"].iter().any(|w| name.contains(w));
    is_protobuf(path) || (is_yaml_or_json(path) && names_a_format && !configures_a_tool)
}

pub fn is_protobuf(path: &str) -> bool {
    has_extension(path, "proto")
}

pub fn is_openapi(file: &Versions, side: Side) -> bool {
    is_yaml_or_json(file.path_on(side))
        && file.bytes_on(side).is_some_and(|bytes| declares_version(&text::decode(bytes)))
}

pub fn has_extension(path: &str, wanted: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case(wanted))
}

fn is_yaml_or_json(path: &str) -> bool {
    ["yaml", "yml", "json"].iter().any(|extension| has_extension(path, extension))
}

/// Only an entry at the top level counts: a dependency named `swagger` or a document inside a ConfigMap does not.
fn declares_version(text: &str) -> bool {
    if !ANYWHERE.is_match(text) {
        return false;
    }
    let is_content =
        |line: &&str| !line.trim().is_empty() && !line.trim().starts_with(['#', '%']) && !line.starts_with("---");
    let first_line = text.lines().find(is_content).unwrap_or_default();
    if first_line.trim_start().starts_with('{') {
        return declares_version_in_braces(text);
    }
    let indent = first_line.len() - first_line.trim_start().len();
    AT_LINE_START.captures_iter(text).any(|entry| entry[1].len() <= indent)
}

fn declares_version_in_braces(text: &str) -> bool {
    let mut depth = 0_isize;
    FLOW_TOKEN.find_iter(text).any(|token| {
        match token.as_str() {
            "{" | "[" => depth += 1,
            "}" | "]" => depth -= 1,
            other => return depth == 1 && AT_LINE_START.find(other).is_some_and(|entry| entry.start() == 0),
        }
        false
    })
}
