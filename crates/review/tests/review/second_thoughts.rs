//! What must not stay closed: fixes that are reverted, reopened findings, and dismissals of something else.

use reviewfleet_domain::change::Credential;
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use reviewfleet_domain::status::Status;
use reviewfleet_domain::triage::Action;

use crate::harness::{CART, CART_LINES, World, cart, file, filler};
use crate::script::{Call, ScriptedReply, by_pass, division, finds, silence};

fn found(priority: &str) -> (World, String) {
    let mut world = World::new("", [cart()]);
    let id = world.round(by_pass([("engineer", finds([division(priority)]))])).only().id.clone();
    (world, id)
}

fn mended() -> reviewfleet_diff::FileDiff {
    file(CART, &CART_LINES.replace("/ count", "/ max(count, 1)"))
}

#[test]
fn a_finding_returns_when_its_fix_is_reverted() {
    let (mut world, _) = found("P0");
    let guard = || file("shop/guard.py", "+require_items(prices)");
    let sees_fix = |call: &Call| call.rules(false, "require_items(prices)", None).filter(|_| call.pass == "recheck");
    assert_eq!(world.push([cart(), guard()]).round(sees_fix).report.verdict, Ship);
    assert_eq!(world.push([cart(), guard(), filler("shop/tax.py", 1)]).round(silence).report.verdict, Ship);
    assert_eq!(world.push([cart()]).round(silence).report.verdict, Block);
}

#[test]
fn a_reopened_finding_stays_until_a_person_closes_it() {
    let (mut world, id) = found("P0");
    assert_eq!(world.push([mended()]).round(silence).report.verdict, Ship);
    world.triage(Action::Reopen, &id);
    assert_eq!([(); 2].map(|()| world.round(silence).report.verdict), [Block; 2]);
    assert_eq!(world.triage(Action::Resolve, &id).verdict, Ship);
    assert!(world.round(silence).report.findings.is_empty());
}

#[test]
fn an_old_reopening_does_not_undo_a_later_fix() {
    let (mut world, id) = found("P0");
    world.triage(Action::Dismiss, &id);
    world.triage(Action::Reopen, &id);
    assert_eq!(world.push([mended()]).round(silence).report.verdict, Ship);
}

#[test]
fn a_dismissed_nit_is_open_again_once_it_is_serious() {
    let (mut world, id) = found("P3");
    world.triage(Action::Dismiss, &id);
    let edited = file(CART, &format!("{CART_LINES}\n+    log(mean)"));
    let round = world.push([edited]).round(by_pass([("engineer", finds([division("P0")]))]));
    assert_eq!((&round.only().id, round.report.verdict), (&id, Block));
}

#[test]
fn a_dismissed_credential_does_not_cover_another_in_its_place() {
    let mut world = World::new("", [file("keys.py", "+key = '[REDACTED]'")]);
    let credential = |tag| {
        vec![Credential { path: "keys.py".into(), line: 1, kind: "key".into(), certain: true, public: false, tag }]
    };
    world.change.credentials = credential(1);
    let id = world.round(silence).only().id.clone();
    world.triage(Action::Dismiss, &id);
    assert_eq!(world.round(silence).report.verdict, Ship);
    world.change.credentials = credential(2);
    assert_eq!(world.round(silence).report.verdict, Block);
}

#[test]
fn a_persons_word_stands_whatever_a_model_says_after_it() {
    let refutes = |call: &Call| call.rules(false, "count = len(prices)", Some(0.05));
    let doubts = |call: &Call| call.rules(true, "", Some(0.3));
    for (priority, ruling) in
        [("P0", &refutes as &(dyn Fn(&Call) -> ScriptedReply + Sync)), ("P0", &doubts), ("P2", &doubts)]
    {
        let (mut world, id) = found("P0");
        world.triage(Action::Confirm, &id);
        let edited = file(CART, &format!("{CART_LINES}\n+    log(mean)"));
        let round = world.push([edited]).round(|call| match call.pass.as_str() {
            "engineer" => finds([division(priority)]),
            "verify" => ruling(call),
            _ => None,
        });
        assert_eq!((round.only().status, round.report.verdict), (Status::Confirmed, Block), "{:#?}", round.only());
    }
}

#[test]
fn a_refuted_finding_that_a_person_upheld_is_resolved_by_its_fix() {
    let mut world = World::new("", [cart()]);
    let refuted = world.round(|call| match call.pass.as_str() {
        "engineer" => finds([division("P1")]),
        _ => call.rules(false, "count = len(prices)", None).filter(|_| call.pass == "verify"),
    });
    assert_eq!(world.triage(Action::Reopen, &refuted.only().id).verdict, Hold);
    let sees_fix = |call: &Call| call.rules(false, "require_items(prices)", None).filter(|_| call.pass == "recheck");
    let round = world.push([cart(), file("shop/guard.py", "+require_items(prices)")]).round(sees_fix);
    assert_eq!((round.only().status, round.report.verdict), (Status::Resolved, Ship));
}
