//! Serious findings go before a verifier.

use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::report::Verdict;
use reviewfleet_domain::status::Status;
use serde_json::json;

use crate::harness::*;
use crate::script::*;

fn many(count: usize) -> ScriptedReply {
    finds(
        (1..=count)
            .map(|n| with(division("P1"), json!({"title": format!("Defect d{n}"), "quote": format!("value_{n:05}")}))),
    )
}

#[test]
fn a_refutation_needs_real_code_and_then_outweighs_agreement() {
    let cases = [
        (true, "", (Status::Confirmed, 0.4, Verdict::Hold)),
        (false, "count = len(prices)", (Status::Refuted, 0.4, Verdict::Ship)),
        (false, "if not prices: return 0", (Status::Confirmed, 0.9, Verdict::Block)),
        (false, "=", (Status::Confirmed, 0.9, Verdict::Block)),
        (false, "", (Status::Confirmed, 0.9, Verdict::Block)),
    ];
    for (confirmed, quote, expected) in cases {
        let round = World::new("level = 'balanced'", [cart()]).round(|call| match call.pass.as_str() {
            "verify" => call.rules(confirmed, quote, Some(0.4)),
            "synthesis" => None,
            _ => finds([division("P0")]),
        });
        assert_eq!((round.only().status, round.only().confidence, round.report.verdict), expected, "{quote}");
        assert_eq!(round.of("verify").iter().map(|call| call.candidates()).collect::<Vec<_>>(), [1]);
    }
}

#[test]
fn only_p0_and_p1_are_verified() {
    for (priority, status) in
        [("P0", Status::Confirmed), ("P1", Status::Confirmed), ("P2", Status::Open), ("P3", Status::Open)]
    {
        let round = World::new("", [cart()]).round(by_pass([("engineer", finds([division(priority)]))]));
        assert_eq!((round.only().status, round.of("verify").len()), (status, usize::from(status == Status::Confirmed)));
    }
}

#[test]
fn batches_are_small_and_any_number_of_them_is_sent() {
    let round = World::new("", [filler(CART, 50)]).round(by_pass([("engineer", many(42))]));
    assert_eq!(round.of("verify").iter().map(|call| call.candidates()).collect::<Vec<_>>(), [8, 8, 8, 8, 8, 2]);
    assert_eq!(round.each(|f| f.status), [Status::Confirmed; 42]);
}

#[test]
fn a_batch_that_is_cut_off_is_halved() {
    let round = World::new("", [filler(CART, 8)]).round(|call| match call.pass.as_str() {
        "engineer" => many(8),
        _ => (call.candidates() > 2).then_some(Ok(Reply::CutOff)),
    });
    assert_eq!((round.of("verify").len(), round.each(|f| f.status)), (7, vec![Status::Confirmed; 8]));
}

#[test]
fn a_skipped_candidate_stands_and_the_answer_that_skipped_it_is_discarded() {
    let round = World::new("", [filler(CART, 2)]).round(|call| match call.pass.as_str() {
        "engineer" => many(2),
        "verify" if call.is_reminder() => says(json!({"rulings": [{"candidate": "candidate-1", "confirmed": true}]})),
        "verify" => text("Both hold."),
        _ => None,
    });
    assert_eq!(
        (round.each(|f| f.status), round.degraded()),
        (vec![Status::Confirmed, Status::Open], vec!["verification"])
    );
    assert_eq!(round.discarded.iter().map(Call::is_reminder).collect::<Vec<_>>(), [true]);
}
