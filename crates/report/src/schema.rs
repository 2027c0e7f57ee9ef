//! The JSON Schemas that are published in `schemas/`.

use reviewfleet_domain::policy::Policy;
use reviewfleet_domain::report::Report;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

/// The schema of what `--format json` prints. Every field is always there, and later versions may add more.
pub fn report_schema() -> String {
    crate::json(&SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Report>())
}

/// The schema of the policy file, in draft 7, which editors of TOML know best.
pub fn policy_schema() -> String {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Policy>();
    // `Policy::check` enforces these ranges, which the types do not express.
    let ranges = [
        ("/properties/depth", 1, 3),
        ("/properties/chunk_tokens", 200, 32_000),
        ("/properties/block_confidence", 0, 1),
        ("/properties/show_confidence", 0, 1),
        ("/definitions/Visual/properties/tolerance", 0, 1),
        ("/definitions/Ultra/properties/block_confidence", 0, 1),
    ];
    for (pointer, minimum, maximum) in ranges {
        if let Some(Value::Object(key)) = schema.pointer_mut(pointer) {
            key.extend([("minimum".to_owned(), json!(minimum)), ("maximum".to_owned(), json!(maximum))]);
        }
    }
    crate::json(&schema)
}
