//! Serious findings go before a verifier.

use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::report::Verdict;
use reviewfleet_domain::status::Status;
use serde_json::json;

use crate::harness::{World, cart, filler, model, *};
use crate::script::{Call, ScriptedReply, by_pass, division, finds, reworded, says, *};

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

fn one_defect_in_two_wordings() -> (World, impl Fn(&Call) -> ScriptedReply + Sync) {
    let script = by_pass([("engineer", finds([division("P1")])), ("qa", finds([reworded("P1")]))]);
    (World::new("level = 'balanced'", [cart()]), script)
}

#[test]
fn one_defect_in_two_wordings_is_verified_once() {
    let (mut world, script) = one_defect_in_two_wordings();
    let round = world.round(script);
    assert_eq!(round.of("verify").iter().map(|call| call.candidates()).collect::<Vec<_>>(), [1]);
    assert_eq!(round.each(|finding| finding.history[0].by.as_str()), ["verifier"; 2]);
}

#[test]
fn a_refutation_removes_only_the_finding_that_was_checked() {
    let (mut world, script) = one_defect_in_two_wordings();
    let is_first = |call: &Call| call.pass == "verify" && call.shows("candidate-1: Division");
    let round =
        world.round(|call| if is_first(call) { call.rules(false, "total = sum(prices)", None) } else { script(call) });
    assert_eq!(round.each(|finding| finding.status), [Status::Confirmed, Status::Refuted]);
}

#[test]
fn the_verifier_starts_with_what_was_looked_up_and_without_the_rest_of_the_chunk() {
    let mut world = World::new("", [cart(), filler("shop/tax.py", 5)]);
    world.repository.insert("rates.txt".into(), "the rates\n".into());
    let answer = json!({"findings": [division("P1")], "lookups": [{"kind": "read", "target": "rates.txt"}]});
    let round = world.round(by_pass([("engineer", says(answer))]));
    let verifier = round.of("verify")[0];
    assert!(
        verifier.shows("the rates")
            && verifier.shows("total = sum")
            && !verifier.shows("shop/tax.py")
            && !verifier.shows("0.9")
    );
}

#[test]
fn a_defect_of_the_base_is_lowered_and_one_that_the_author_calls_meant_is_only_noted() {
    let cases = [
        ("same_before", "share = levy / count", Priority::P2, "before this change"),
        ("same_before", "mean = total / count", Priority::P1, ""),
        ("same_before", "", Priority::P1, ""),
        ("said_to_be_meant", "", Priority::P1, "is meant"),
    ];
    for (field, quote, priority, note) in cases {
        let ruling = says(json!({"rulings": [{"candidate": 1, "confirmed": true, "quote": quote, field: true}]}));
        let mut world = World::new("", [cart(), file("shop/tax.py", "-share = levy / count")]);
        let round = world.round(by_pass([("engineer", finds([division("P1")])), ("verify", ruling)]));
        assert!(round.only().priority == priority && round.only().notes.join("").contains(note), "{field}: {quote}");
    }
}

#[test]
fn the_verifier_of_a_claim_on_a_caller_sees_the_change_that_it_calls() {
    let mut world = World::new("", [cart(), file("shop/tax.py", "+def levy_for(region, day):")]);
    world.repository.insert("till.py".into(), "due = levy_for(region)\n".into());
    let claim = with(division("P1"), json!({"path": "till.py", "line": 1, "quote": "due = levy_for(region)"}));
    let answer = json!({"findings": [claim], "lookups": [{"kind": "read", "target": "till.py"}]});
    assert!(world.round(by_pass([("engineer", says(answer))])).of("verify")[0].shows("def levy_for(region, day):"));
}

#[test]
fn policy_can_name_another_model_to_verify() {
    let mut world = World::new("verifier_model = 'strict'", [cart()]);
    assert!(world.refusal().contains("[models.strict]"));
    world.models.named.insert("strict".into(), model("other", 200_000, 8_192));
    let round = world.round(by_pass([("engineer", finds([division("P1")]))]));
    assert_eq!(round.calls.iter().map(|call| &*call.prompt.model.name).collect::<Vec<_>>(), ["main", "other", "main"]);
}
