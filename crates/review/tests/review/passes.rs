//! The questions, the sweep and the synthesis.

use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::status::Status;
use serde_json::json;

use crate::harness::*;
use crate::script::*;

#[test]
fn ten_questions_reach_every_chunk_and_later_rounds() {
    let mut world = World::new("depth = 2", [filler("big.py", 1_000)]);
    let questions: Vec<String> = (1..=12).map(|n| format!("Question {n}?")).collect();
    let first = world.round(by_pass([("questions", says(json!({"questions": questions})))]));
    let second = world.push([cart()]).round(silence);
    assert_eq!([first.passes(), second.passes()], ["questions engineer engineer synthesis", "engineer synthesis"]);
    for call in first.of("engineer").into_iter().chain(second.of("engineer")) {
        assert!(call.shows("Question 10?") && !call.shows("Question 11?"));
    }
}

#[test]
fn the_sweep_sees_the_findings_and_adds_only_new_ones() {
    let script = by_pass([
        ("engineer", finds([division("P2")])),
        ("sweep", finds([division("P2"), reworded("P2"), rounding("P1")])),
    ]);
    let round = World::new("depth = 3", [cart()]).round(script);
    assert!(round.of("sweep")[0].shows("Division by zero"));
    let found = round.each(|f| (f.reviewers.join(" "), f.status));
    assert_eq!(found, [("sweep".into(), Status::Confirmed), ("engineer".into(), Status::Open)]);
}

#[test]
fn a_file_that_was_read_is_swept_though_its_neighbour_was_not() {
    let mut world = World::new("depth = 3", [cart(), filler("shop/tax.py", 1)]);
    let round = world.round(|call| (call.pass == "engineer" && call.shows("tax.py")).then_some(Ok(Reply::CutOff)));
    let swept: Vec<_> = round.of("sweep").iter().map(|call| (call.shows(CART), call.shows("tax.py"))).collect();
    assert_eq!(swept, [(true, false)]);
}

#[test]
fn the_synthesis_writes_the_overview_drops_its_repeats_and_has_the_rest_verified() {
    let answer = json!({"summary": "It averages.", "walkthrough": vec!["A point."; 12],
        "insights": [{"cohort": 1, "insight": "Mind the count."}, {"cohort": 9, "insight": "Invented."}],
        "findings": [reworded("P1"), rounding("P1")]});
    let mut world = World::new("", [cart()]);
    let round = world.round(by_pass([("engineer", finds([division("P2")])), ("synthesis", says(answer))]));
    assert_eq!(round.passes(), "engineer synthesis verify");
    for report in [round.report, world.round(silence).report] {
        assert_eq!((report.summary.as_str(), report.walkthrough.len()), ("It averages.", 8));
        assert_eq!(report.cohorts[0].insight.as_deref(), Some("Mind the count."));
        let found: Vec<_> = report.findings.iter().map(|f| (f.reviewers[0].as_str(), f.status)).collect();
        assert_eq!(found, [("synthesis", Status::Confirmed), ("engineer", Status::Open)]);
    }
}

#[test]
fn the_synthesis_is_shown_split_cohorts_first() {
    let round = World::new("", [filler("a/small.py", 1), filler("b/big.py", 1_000)]).round(silence);
    assert!(
        round.of("synthesis")[0].shows("1. b (1 file, read in several parts): b/big.py\n2. a (1 file): a/small.py")
    );
}
