//! SARIF 2.1.0, with what GitHub code scanning requires beyond the standard.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reviewfleet_domain::finding::Category;
use reviewfleet_domain::report::Report;
use serde_json::{Value, json};

use super::TOOL;
use super::annotations::{Annotation, Rule, Weight, annotations, is_complete};
use crate::units::counted;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub refuses a run with more.
const MAX_RESULTS: usize = 25_000;
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Renders one run. The run of an incomplete review is not `executionSuccessful`, so that it closes no alerts.
///
/// Dismissed findings are left out, since GitHub shows a suppressed result as an open alert.
pub fn sarif(report: &Report) -> String {
    let all = annotations(report);
    let (kept, cut) = all.split_at(all.len().min(MAX_RESULTS));
    let rules: BTreeSet<Rule> = kept.iter().map(|annotation| annotation.rule).collect();

    let gaps = kept.iter().filter(|annotation| annotation.rule == Rule::Incomplete);
    let mut notifications: Vec<Value> =
        gaps.map(|gap| json!({"level": "error", "message": message(&gap.message())})).collect();
    if !cut.is_empty() {
        let text = format!("Left out to stay within {MAX_RESULTS}: {}.", counted(cut.len() as u64, "result"));
        notifications.push(json!({"level": "warning", "message": message(&text)}));
    }
    let run = json!({
        "tool": {"driver": {
            "name": TOOL,
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_iter().map(rule).collect::<Vec<_>>(),
        }},
        "invocations": [{"executionSuccessful": is_complete(report), "toolExecutionNotifications": notifications}],
        "results": kept.iter().map(result).collect::<Vec<_>>(),
        "properties": {"review": report.id, "verdict": report.verdict, "round": report.round},
    });
    crate::json(&json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn rule(rule: Rule) -> Value {
    let (short, full) = match rule {
        Rule::Finding(Category::Correctness) => ("Correctness", "The code may not do what it is meant to."),
        Rule::Finding(Category::Security) => ("Security", "The code may expose data or allow what it must not."),
        Rule::Finding(Category::Stability) => ("Stability", "The code may crash, hang or run out of a resource."),
        Rule::Finding(Category::DataIntegrity) => ("Data integrity", "The code may lose, repeat or corrupt data."),
        Rule::Finding(Category::Performance) => ("Performance", "The code may do needless work."),
        Rule::Finding(Category::Maintainability) => ("Maintainability", "The code may be hard to read or change."),
        Rule::Finding(Category::Tests) => ("Tests", "A test may be missing, or may not check what it should."),
        Rule::Gate => ("A gate is shut", "A check that the verdict depends on fails, or has no result."),
        Rule::Incomplete => {
            ("The review is incomplete", "Some of the change was not read, so problems may be missing.")
        }
        Rule::Unreviewed => ("A file was not reviewed", "This file was not read, so problems in it may be missing."),
    };
    let help = match rule {
        Rule::Finding(_) => "Check the claim against the code. Fix it, or dismiss the finding with a reason.",
        Rule::Gate => "Undo the difference or approve it. If the result is missing, record it.",
        Rule::Incomplete | Rule::Unreviewed => "Remove the cause that the message names, and run the review again.",
    };
    json!({
        "id": rule.id(),
        "shortDescription": {"text": short},
        "fullDescription": {"text": full},
        "help": {"text": help},
        "properties": {"tags": [rule.id()]},
    })
}

fn result(annotation: &Annotation) -> Value {
    let file = json!({"uri": utf8_percent_encode(annotation.location.path, ENCODED).to_string()});
    // GitHub requires a line. Without columns, a region is whole lines, less the last line break.
    let (first, last) = annotation.location.lines.unwrap_or((1, 1));
    let region = json!({"startLine": first, "endLine": last});
    let mut result = json!({
        "ruleId": annotation.rule.id(),
        "level": match annotation.weight {
            Weight::Note => "note",
            Weight::Warning => "warning",
            Weight::Serious | Weight::Critical => "error",
        },
        "message": message(&annotation.message()),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
        // The only key that GitHub reads.
        "partialFingerprints": {"primaryLocationLineHash": annotation.fingerprint},
    });
    if let Some(text) = annotation.replacement {
        let replacement = json!({"deletedRegion": region, "insertedContent": {"text": text}});
        result["fixes"] = json!([{
            "description": {"text": "Suggested change"},
            "artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}],
        }]);
    }
    result
}

/// SARIF has links and placeholders of its own, which a code span does not stop.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}
