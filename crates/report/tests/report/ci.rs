//! The CI formats, against rules written from SARIF 2.1.0, `reviewdog.proto` and the docs of GitHub and GitLab.

use std::collections::HashSet;

use reviewfleet_domain::axis::AxisStatus;
use reviewfleet_domain::report::{CodeLine, Place, Report, ReportedFinding};
use reviewfleet_report::{gitlab, rdjson, sarif};
use serde_json::{Value, json};

use crate::forge::{ATTACKS, markup};
use crate::inertness::poisoned_reports;
use crate::monorepo::{item, monorepo};
use crate::samples::*;

fn list(output: &str, pointer: &str) -> Vec<Value> {
    let output: Value = serde_json::from_str(output).expect("JSON");
    output.pointer(pointer).and_then(Value::as_array).expect(pointer).clone()
}

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty()).expect(pointer)
}

fn reports() -> Vec<Report> {
    let samples = [clean(), second_round(), monorepo(), stopped(), without_model(), dry_run(), Report::default()];
    samples.into_iter().chain(poisoned_reports(&ATTACKS.join("\n"))).collect()
}

fn assert_relative(path: &str) {
    assert!(!path.starts_with('/') && !path.starts_with("./") && !path.split('/').any(|part| part == ".."), "{path}");
}

fn assert_inert(message: &str) {
    assert!(markup(message).is_empty(), "{message}");
}

#[test]
fn every_report_keeps_to_each_format() {
    let uri = regex::Regex::new("^([A-Za-z0-9/._~-]|%[0-9A-F]{2})+$").unwrap();
    for report in reports() {
        let (log, mut seen) = (sarif(&report), HashSet::new());
        let rules = list(&log, "/runs/0/tool/driver/rules");
        for result in list(&log, "/runs/0/results") {
            let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
            for required in ["/shortDescription/text", "/fullDescription/text", "/help/text"] {
                assert!(text(rule, required).len() <= 1024);
            }
            assert!(["error", "warning", "note"].contains(&text(&result, "/level")));
            assert!(seen.insert(text(&result, "/partialFingerprints/primaryLocationLineHash").to_owned()));
            let place = &result["locations"][0]["physicalLocation"];
            assert!(
                uri.is_match(text(place, "/artifactLocation/uri")) && place["region"]["startLine"].as_u64() >= Some(1)
            );
            assert_relative(text(place, "/artifactLocation/uri"));
            let message = text(&result, "/message/text");
            assert!(!message.contains("](") && !message.replace("{{", "").contains('{'), "{message}");
            assert_inert(message);
        }

        let diagnostics = list(&rdjson(&report), "/diagnostics");
        for diagnostic in &diagnostics {
            assert!(["ERROR", "WARNING", "INFO"].contains(&text(diagnostic, "/severity")));
            assert_relative(text(diagnostic, "/location/path"));
            assert_inert(text(diagnostic, "/message"));
            // reviewdog posts a suggestion only over the lines of its comment.
            assert!(
                diagnostic
                    .pointer("/suggestions/0/range")
                    .is_none_or(|range| *range == diagnostic["location"]["range"])
            );
        }

        let (issues, mut seen) = (list(&gitlab(&report), ""), HashSet::new());
        for issue in &issues {
            assert!(["info", "minor", "major", "critical", "blocker"].contains(&text(issue, "/severity")));
            assert!(
                seen.insert(text(issue, "/fingerprint")) && issue["location"]["lines"]["begin"].as_u64() >= Some(1)
            );
            assert!(text(issue, "/check_name").starts_with("reviewfleet/"));
            assert_relative(text(issue, "/location/path"));
            assert_inert(text(issue, "/description"));
        }
        assert_eq!(issues.len(), diagnostics.len());
    }
}

#[test]
fn a_gap_never_looks_green() {
    let mut many_breaks = monorepo();
    many_breaks.axes[2].items =
        (0..900).map(|at| item(&at.to_string(), "a.proto", AxisStatus::Fail, "Gone.")).collect();
    // The report, whether it ran to the end, and the annotations of each kind: incomplete, unreviewed, gate, all.
    let cases = [
        (clean(), true, [0, 0, 0, 0]),
        (second_round(), true, [0, 0, 0, 3]),
        (monorepo(), true, [0, 0, 2, 12]),
        (many_breaks, true, [0, 0, 52, 62]),
        (stopped(), false, [1, 50, 0, 51]),
        (Report { files: Vec::new(), ..stopped() }, false, [1, 0, 0, 1]),
        (without_model(), false, [1, 1, 0, 3]),
        (dry_run(), false, [1, 20, 0, 22]),
    ];
    for (report, is_successful, expected) in cases {
        let all = list(&rdjson(&report), "/diagnostics");
        let count = |rule: &str| all.iter().filter(|diagnostic| diagnostic["code"]["value"] == rule).count();
        assert_eq!([count("incomplete"), count("unreviewed"), count("gate"), all.len()], expected);
        assert_eq!(list(&sarif(&report), "/runs/0/invocations")[0]["executionSuccessful"], is_successful);
    }
    assert!(gitlab(&stopped()).contains("Only 50 of 8,100 unreviewed files"));
}

#[test]
fn a_finding_lands_on_a_file_of_the_repository() {
    let sound = second_round().findings[1].clone();
    let at = |path: &str, line| ReportedFinding { path: path.into(), line, end_line: line, ..sound.clone() };
    let mut removed = second_round().findings[0].clone();
    removed.excerpt.push(CodeLine { number: 31, sign: " ".into(), ..CodeLine::default() });
    let stand_in = "services/billing/charge.py";
    // The finding, its URI and line, whether it has a fix, and what its message says.
    let cases = [
        (at("a b/é#1?:%.py", Some(4)), "a%20b/%C3%A9%231%3F%3A%25.py", 4, true, "twice"),
        (at("./uv.lock", None), "uv.lock", 1, false, "twice"),
        (at("uv.lock", Some(0)), "uv.lock", 1, false, "`uv.lock:0`"),
        (at("invented.py", None), stand_in, 1, false, "`invented.py`, which is not in the change"),
        (at("/srv/app.py", Some(4)), stand_in, 1, false, "`/srv/app.py:4`"),
        (at("C:\\app.py", Some(4)), stand_in, 1, false, "app.py:4"),
        (at("a/../../app.py", Some(4)), stand_in, 1, false, "app.py:4"),
        (removed, "services/billing/refund.go", 31, false, "removed, `services/billing/refund.go:18`"),
    ];
    for (finding, uri, line, has_fix, said) in cases {
        let result = list(&sarif(&Report { findings: vec![finding], ..second_round() }), "/runs/0/results").remove(0);
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!((text(place, "/artifactLocation/uri"), &place["region"]["startLine"]), (uri, &json!(line)));
        assert_eq!(result.get("fixes").is_some(), has_fix, "{result}");
        assert!(text(&result, "/message/text").contains(said), "{result}");
    }
}

#[test]
fn fingerprints_outlast_a_push_that_moves_the_code() {
    let fingerprints = |report: &Report| -> Vec<Value> {
        list(&gitlab(report), "").iter().map(|issue| issue["fingerprint"].clone()).collect()
    };
    let mut moved = Report { id: "another".into(), round: 3, ..monorepo() };
    (moved.findings[1].line, moved.findings[1].end_line) = (Some(7), Some(8));
    moved.findings[1].also_at.iter_mut().for_each(|place| place.line += 5);
    assert_eq!(fingerprints(&moved), fingerprints(&monorepo()));
}

#[test]
fn a_dismissed_finding_is_no_result() {
    let report = second_round();
    let dismissed = report.findings.iter().find(|finding| finding.status.to_string() == "dismissed").unwrap();
    let results = list(&sarif(&report), "/runs/0/results");
    assert!(results.len() == 3 && results.iter().all(|result| !result.to_string().contains(&dismissed.id)));
}

#[test]
fn sarif_stays_within_what_github_accepts() {
    let mut report = without_model();
    report.findings[0].also_at = (0..25_000).map(|at| Place { path: format!("{at}.py"), line: 1 }).collect();
    let log = sarif(&report);
    assert_eq!(log.matches("\"ruleId\"").count(), 25_000);
    assert!(log.contains("Left out to stay within 25000: 3 results."));
}
