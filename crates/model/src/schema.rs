//! The schema as it goes out: in words for a server without structured output, and with length limits for a model
//! that would otherwise repeat itself until it is cut off.

use serde_json::Value;

use crate::Request;

const MAX_ITEMS: u32 = 3;
const MAX_LENGTH: u32 = 120;
/// Such a model fills every list, and each item of these would cost further calls.
const KEPT_EMPTY: [&str; 2] = ["lookups", "reread"];

/// The schema as it is sent: with limits on its arrays and free strings if `bounded`, else as it is.
pub(crate) fn outgoing(schema: &Value, bounded: bool) -> Value {
    let mut schema = schema.clone();
    if bounded {
        for name in KEPT_EMPTY {
            if let Some(list) = schema.pointer_mut(&format!("/properties/{name}")) {
                list["maxItems"] = 0.into();
            }
        }
        bound(&mut schema);
    }
    schema
}

/// Asks for the schema in a prompt. It must hold the word "JSON", without which some servers refuse their JSON mode.
pub(crate) fn as_instruction(schema: &Value) -> String {
    format!("Answer with one JSON object that fits this JSON Schema, and nothing else:\n{schema}\n")
}

/// With the schema at its end, if that cannot be sent apart.
pub(crate) fn system_prompt(request: &Request<'_>, schema: Option<&Value>) -> String {
    let words = schema.map(|schema| format!("\n\n{}", as_instruction(schema)));
    format!("{}{}", request.system, words.unwrap_or_default())
}

fn bound(schema: &mut Value) {
    let is_a = |name: &str| match &schema["type"] {
        Value::Array(names) => names.iter().any(|one| one == name),
        one => one == name,
    };
    let (is_array, is_string) = (is_a("array"), is_a("string"));
    let Some(schema) = schema.as_object_mut() else { return };
    if is_array {
        schema.entry("maxItems").or_insert(MAX_ITEMS.into());
    }
    if is_string && !schema.contains_key("enum") && !schema.contains_key("const") {
        schema.entry("maxLength").or_insert(MAX_LENGTH.into());
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(bound),
            ("anyOf", Value::Array(options)) => options.iter_mut().for_each(bound),
            ("items", items) => bound(items),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn limits_reach_every_array_and_free_string() {
        let schema = json!({"type": "object", "properties": {
            "type": {"type": "string", "enum": ["bug"]},
            "items": {"type": "array", "items": {"type": ["string", "null"]}},
            "fix": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            "line": {"type": "integer"},
            "lookups": {"type": "array"},
        }});
        let bounded = json!({"type": "object", "properties": {
            "type": {"type": "string", "enum": ["bug"]},
            "items": {"type": "array", "items": {"type": ["string", "null"], "maxLength": 120}, "maxItems": 3},
            "fix": {"anyOf": [{"type": "string", "maxLength": 120}, {"type": "null"}]},
            "line": {"type": "integer"},
            "lookups": {"type": "array", "maxItems": 0},
        }});
        assert_eq!(outgoing(&schema, true), bounded);
        assert_eq!(outgoing(&schema, false), schema);
    }
}
