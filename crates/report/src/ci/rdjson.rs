//! The Reviewdog Diagnostic Format.

use reviewfleet_domain::report::Report;
use serde_json::{Value, json};

use super::TOOL;
use super::annotations::{Annotation, Weight, annotations};

/// One `DiagnosticResult`. Without `-filter-mode=nofilter`, reviewdog drops what is not on an added line.
pub fn rdjson(report: &Report) -> String {
    let diagnostics: Vec<Value> = annotations(report).iter().map(diagnostic).collect();
    crate::json(&json!({"source": {"name": TOOL}, "diagnostics": diagnostics}))
}

fn diagnostic(annotation: &Annotation) -> Value {
    let mut diagnostic = json!({
        "message": annotation.message(),
        "location": {"path": annotation.location.path},
        "severity": match annotation.weight {
            Weight::Note => "INFO",
            Weight::Warning => "WARNING",
            Weight::Serious | Weight::Critical => "ERROR",
        },
        "code": {"value": annotation.rule.id()},
    });
    if let Some((first, last)) = annotation.location.lines {
        // Without columns, a range is whole lines and includes the last.
        let range = json!({"start": {"line": first}, "end": {"line": last}});
        if let Some(text) = annotation.replacement {
            diagnostic["suggestions"] = json!([{"range": range, "text": text}]);
        }
        diagnostic["location"]["range"] = range;
    }
    diagnostic
}
