//! Consensus, duplicates and disagreements.

use reviewfleet_domain::status::Status::{Confirmed, Open};
use serde_json::{Value, json};

use crate::harness::*;
use crate::script::*;

fn panel(engineer: Value, qa: Value) -> Round {
    let files =
        [file(CART, &format!("{CART_LINES}{}\n+far_away()", "\n pass".repeat(10))), file("shop/tax.py", CART_LINES)];
    World::new("level = 'balanced'", files).round(by_pass([("engineer", finds([engineer])), ("qa", finds([qa]))]))
}

#[test]
fn equal_reports_are_one_finding_that_names_its_reviewers() {
    let round = panel(division("P3"), division("P2"));
    let finding = round.only();
    assert_eq!((finding.reviewers.join(" "), finding.priority.to_string()), ("qa engineer".into(), "P2".into()));
    assert_eq!((finding.status, finding.history[0].by.as_str()), (Confirmed, "engineer"));
}

#[test]
fn reports_are_grouped_when_they_are_near_and_alike() {
    let cases = [
        (reworded("P2"), true),
        (with(reworded("P2"), json!({"quote": "return mean"})), true),
        (with(reworded("P2"), json!({"quote": "far_away()"})), false),
        (with(reworded("P2"), json!({"path": "shop/tax.py"})), false),
        (rounding("P2"), false),
    ];
    for (other, grouped) in cases {
        let round = panel(division("P3"), other.clone());
        let (leader, status) = (round.report.findings[0].id.clone(), if grouped { Confirmed } else { Open });
        let found = round.each(|f| (f.reviewers[0].as_str(), f.duplicate_of.clone(), f.status));
        assert_eq!(found, [("qa", None, status), ("engineer", grouped.then_some(leader), status)], "{other}");
    }
}

#[test]
fn an_author_cannot_confirm_itself() {
    let claimed = with(reworded("P2"), json!({"status": "confirmed", "reviewer": "qa", "author": "qa"}));
    let round =
        World::new("", [cart()]).round(by_pass([("engineer", finds([division("P2"), division("P2"), claimed]))]));
    assert_eq!(round.each(|f| (f.reviewers.join(" "), f.status)), vec![("engineer".to_owned(), Open); 2]);
}

#[test]
fn a_refuted_report_neither_leads_nor_confirms() {
    let round = World::new("level = 'balanced'", [cart()]).round(|call| match call.pass.as_str() {
        "engineer" => finds([division("P0")]),
        "qa" => finds([reworded("P2")]),
        "verify" => call.rules(false, "len(prices)", None),
        _ => None,
    });
    let found = round.each(|f| format!("{} {} {}", f.priority, f.status, f.duplicate_of.is_some()));
    assert_eq!(found, ["P2 open false", "P0 refuted true"]);
}

#[test]
fn a_group_that_the_synthesis_made_outlasts_its_round() {
    let mut world = World::new("", [cart()]);
    let synthesis = says(json!({"summary": "It averages.", "duplicates": [{"numbers": [1, 2, 77]}]}));
    let first = world.round(by_pass([("engineer", finds([division("P2"), rounding("P3")])), ("synthesis", synthesis)]));
    for round in [first, world.round(silence)] {
        assert_eq!(round.each(|f| f.duplicate_of.is_some()), [false, true]);
    }
}

#[test]
fn reviewers_disagree_on_overlapping_lines() {
    let cases = [
        (division("P3"), 1),
        (rounding("P3"), 1),
        (with(rounding("P1"), json!({"kind": "suggestion"})), 1),
        (with(rounding("P1"), json!({"kind": "question"})), 0),
        (rounding("P2"), 0),
        (with(rounding("P3"), json!({"quote": "return mean"})), 0),
    ];
    for (other, count) in cases {
        assert_eq!(panel(division("P1"), other.clone()).report.disagreements.len(), count, "{other}");
    }
}
