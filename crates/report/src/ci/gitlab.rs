//! GitLab's Code Quality report.

use reviewfleet_domain::report::Report;
use serde_json::{Value, json};

use super::TOOL;
use super::annotations::{Annotation, Weight, annotations};

/// The artifact for `artifacts:reports:codequality`.
pub fn gitlab(report: &Report) -> String {
    crate::json(&annotations(report).iter().map(issue).collect::<Vec<_>>())
}

fn issue(annotation: &Annotation) -> Value {
    // A line is required.
    let (begin, end) = annotation.location.lines.unwrap_or((1, 1));
    json!({
        "description": annotation.one_line(),
        "check_name": format!("{TOOL}/{}", annotation.rule.id()),
        "fingerprint": annotation.fingerprint,
        "severity": match annotation.weight {
            Weight::Note => "info",
            Weight::Warning => "minor",
            Weight::Serious => "critical",
            Weight::Critical => "blocker",
        },
        "location": {"path": annotation.location.path, "lines": {"begin": begin, "end": end}},
    })
}
