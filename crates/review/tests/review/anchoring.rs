//! Where a finding lands, and the evidence that a serious one needs.

use reviewfleet_diff::Encoding;
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::report::ReportedFinding;
use serde_json::{Value, json};

use crate::harness::*;
use crate::script::*;

fn reported(fields: &Value) -> ReportedFinding {
    let lines = " retry()\n-guard()\n+retry()\n+mean = total / count\n+retry()\n+key = \"[REDACTED]\"";
    let files = [renamed("shop/basket.py", file(CART, lines)), file("shop/tax.py", "+retry()")];
    let answer = finds([with(division("P1"), fields.clone())]);
    World::new("", files).round(by_pass([("engineer", answer)])).only().clone()
}

#[test]
fn the_quote_decides_the_line() {
    let cases = [
        (json!({"line": 99}), CART, Some(3)),
        (json!({"quote": "total /  count"}), CART, Some(3)),
        (json!({"quote": "3 +mean = total / count"}), CART, Some(3)),
        (json!({"quote": "retry()", "line": 1}), CART, Some(2)),
        (json!({"quote": "retry()", "line": 4}), CART, Some(4)),
        (json!({"quote": "guard()"}), CART, Some(2)),
        (json!({"path": "shop/basket.py"}), CART, Some(3)),
        (json!({"path": "b/shop/cart.py"}), CART, Some(3)),
        (json!({"path": "cart.py"}), CART, Some(3)),
        (json!({"path": "invented.py"}), CART, Some(3)),
        (json!({"path": "invented.py", "quote": "retry()"}), "invented.py", None),
        (json!({"quote": "nothing like it"}), CART, None),
        (json!({"quote": ""}), CART, None),
    ];
    for (fields, path, line) in cases {
        let finding = reported(&fields);
        assert_eq!((finding.path.as_str(), finding.line, finding.priority), (path, line, Priority::P1), "{fields}");
        assert_eq!(finding.on_removed_line, fields["quote"] == "guard()", "{fields}");
        assert_eq!(finding.notes.is_empty(), line.is_some(), "{fields}");
    }
}

#[test]
fn a_serious_finding_without_evidence_drops_visibly() {
    let cases = [
        (json!({"failure_scenario": " "}), Priority::P2, true),
        (json!({"failure_scenario": null, "priority": "P0"}), Priority::P2, true),
        (json!({"failure_scenario": "N/A"}), Priority::P2, true),
        (json!({"failure_scenario": "", "priority": "P3"}), Priority::P3, false),
        (json!({"failure_scenario": "None is passed as the cart."}), Priority::P1, false),
        (json!({"body": "shop/tax.py was not updated."}), Priority::P2, true),
        (json!({"body": "shop/stock.py was not updated."}), Priority::P1, false),
    ];
    for (fields, priority, lowered) in cases {
        let finding = reported(&fields);
        assert_eq!((finding.priority, finding.notes.concat().contains("Lowered")), (priority, lowered), "{fields}");
    }
}

#[test]
fn a_replacement_needs_whole_lines_that_exist_and_hide_no_secret() {
    let patch = "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -3,1 +3,1 @@\n-mean = total / count\n+fixed()\n";
    let cases = [
        ("mean = total / count", Some(patch)),
        ("total / count", None),
        ("guard()", None),
        ("key = \"[REDACTED]\"", None),
    ];
    for (quote, diff) in cases {
        let finding = reported(&json!({"quote": quote, "replacement": "fixed()"}));
        assert_eq!((finding.diff.as_deref(), finding.replacement.is_some()), (diff, diff.is_some()), "{quote}");
    }
}

#[test]
fn only_a_file_in_utf8_gets_a_replacement() {
    for (encoding, is_offered) in [(Encoding::Utf8, true), (Encoding::InvalidUtf8, false), (Encoding::Utf16, false)] {
        let mut file = file(CART, "+mean = total / count");
        file.form.encodings = (encoding, encoding);
        let answer = finds([with(division("P1"), json!({"quote": "mean = total / count", "replacement": "fixed()"}))]);
        let finding = World::new("", [file]).round(by_pass([("engineer", answer)])).only().clone();
        assert_eq!((finding.line, finding.replacement.is_some()), (Some(1), is_offered), "{encoding}");
    }
}
