//! What holds for any report at any width.

use reviewfleet_domain::report::Report;
use textwrap::core::display_width;

use crate::monorepo::monorepo;
use crate::plain;
use crate::samples::*;

#[test]
fn lines_fit_the_width() {
    let wide_script = Report { summary: "支払いの再試行を追加する。".repeat(20), ..clean() };
    for report in [second_round(), monorepo(), stopped(), without_model(), dry_run(), wide_script] {
        for width in 60..=120 {
            for line in plain(&report, width, false).lines() {
                assert!(display_width(line) <= width && line == line.trim_end(), "at {width}: {line:?}");
            }
        }
    }
}

#[test]
fn a_long_path_stays_clickable() {
    let (mut report, path) = (second_round(), "deep-folder/".repeat(12) + "charge.py");
    report.findings[1].path = path.clone();
    for width in [0, 60, usize::MAX] {
        assert!(plain(&report, width, false).contains(&format!("│ {path}:99")), "at {width}");
    }
}

#[test]
fn all_leaves_nothing_out() {
    let report = second_round();
    let text = plain(&report, 80, true);
    for finding in &report.findings {
        assert_eq!(text.matches(&format!("id {}", finding.id)).count(), 1, "{}", finding.title);
    }
    assert_eq!(plain(&stopped(), 80, true).matches("pkg/mod").count(), 9_100);
}

#[test]
fn a_duplicate_without_its_leader_is_printed_in_full() {
    let mut report = second_round();
    report.findings.remove(1);
    assert!(plain(&report, 80, false).contains("\nP3 Reuse the key across attempts\n"));
}

#[test]
fn a_review_that_stopped_before_it_had_files_is_no_empty_change() {
    let text = plain(&Report { files: Vec::new(), ..stopped() }, 80, false);
    assert!(text.starts_with("INCOMPLETE") && text.contains("\nStopped: The review reached"), "{text}");
}
