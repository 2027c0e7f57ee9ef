//! The published schemas. `INSTA_UPDATE=always` rewrites them, as it does the snapshots.

use std::path::Path;

use reviewfleet_domain::policy::Policy;
use reviewfleet_report::{json, policy_schema, report_schema};
use serde_json::Value;

use crate::monorepo::monorepo;
use crate::samples::*;

/// Compiling also checks a schema against its draft.
fn validator(schema: &str) -> impl Fn(&Value) -> Result<(), String> + use<> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:schema", serde_json::from_str(schema).expect("JSON")).expect("a valid address");
    let index = compiler.compile("urn:schema", &mut schemas).expect("a valid schema");
    move |value| schemas.validate(value, index).map_err(|error| format!("{error:#}"))
}

#[test]
fn the_published_schemas_are_current() {
    for (name, schema) in [("report.schema.json", report_schema()), ("policy.schema.json", policy_schema())] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas").join(name);
        if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
            std::fs::write(&path, &schema).unwrap();
        }
        let remedy = "INSTA_UPDATE=always cargo test -p reviewfleet-report";
        assert!(std::fs::read_to_string(&path).unwrap() == schema, "schemas/{name} is stale; run {remedy}");
    }
}

#[test]
fn reports_validate() {
    let validate = validator(&report_schema());
    for report in [clean(), second_round(), monorepo(), stopped(), without_model(), dry_run()] {
        let mut value: Value = serde_json::from_str(&json(&report)).unwrap();
        assert_eq!(validate(&value), Ok(()));
        value["verdict"] = "maybe".into();
        assert!(validate(&value).is_err());
    }
}

#[test]
fn the_schema_and_the_program_agree_on_policies() {
    let (validate, defaults) = (validator(&policy_schema()), toml::to_string(&Policy::default()).unwrap());
    let cases = [
        ("", true),
        (&defaults, true),
        ("level = 'light'\ndepth = 3\nchunk_tokens = 200\nblock_confidence = 1\n[ultra]\nauto = true", true),
        ("depth = 1\nchunk_tokens = 32000\n[[checklists]]\ninclude = ['*.sql']\nitems = ['Can it be undone?']", true),
        ("exlude = []", false),
        ("level = 'deep'", false),
        ("depth = 0", false),
        ("depth = 4", false),
        ("chunk_tokens = 199", false),
        ("chunk_tokens = 32001", false),
        ("block_confidence = 1.1", false),
        ("show_confidence = -0.1", false),
        ("visual.tolerance = 2", false),
        ("ultra.block_confidence = 2", false),
        ("[[checklists]]\ninclude = []", false),
    ];
    for (file, is_valid) in cases {
        let by_schema = validate(&toml::from_str(file).unwrap()).is_ok();
        assert_eq!((by_schema, Policy::keys_in("policy", file).is_ok()), (is_valid, is_valid), "{file}");
    }
}
