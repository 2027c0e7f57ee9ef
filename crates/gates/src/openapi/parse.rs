//! Parses YAML or JSON. The parsers' own messages quote the file, so only the kind of error is passed on.

use serde_json::Value;
use serde_saphyr::{Error, NonFiniteFloatPolicy};

use super::yaml_value::YamlValue;
use crate::{detect, text};

const MAX_NODES: usize = 2_000_000;

pub fn parse(path: &str, bytes: &[u8]) -> Result<Value, String> {
    let source = text::decode_for_parsing(bytes)?;
    if detect::has_extension(path, "json") { parse_json(&source) } else { parse_yaml(&source) }
}

fn parse_json(source: &str) -> Result<Value, String> {
    // Each value takes far more memory than its text, and all but the first follow one of these.
    if source.bytes().filter(|byte| b",[{".contains(byte)).count() > MAX_NODES {
        return Err("its JSON holds too many values".to_owned());
    }
    serde_json::from_str(source).map_err(|error| {
        let message = error.to_string();
        format!("it is not valid JSON ({})", message.split(" at line ").next().unwrap_or_default())
    })
}

fn parse_yaml(source: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        // OpenAPI asks for YAML 1.2, in which the country code NO is not a boolean.
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        emit_comments: false,
        with_snippet: false,
        // A property may be called `null`.
        null_as_string: true,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            // One anchor for every error response is ordinary. Other limits bound what aliases expand to.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(source, options)
        .map(|YamlValue(value)| value)
        .map_err(|error| yaml_cause(&error).to_owned())
}

fn yaml_cause(error: &Error) -> &'static str {
    match error.original_error() {
        Error::Budget { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => "its YAML is too deep or expands to too much",
        Error::DuplicateMappingKey { .. } => "it is not valid YAML (a mapping repeats a key)",
        Error::UnknownAnchor { .. } => "it is not valid YAML (an alias has no anchor)",
        Error::MultipleDocuments { .. } => "it holds more than one YAML document",
        _ => "it is not valid YAML (check its brackets, quotes and indentation)",
    }
}
