//! The ladder from a reply to an answer.

use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::report::{FileStatus, Verdict};
use reviewfleet_review::passes::NoReply;
use serde_json::json;

use crate::harness::*;
use crate::script::*;

const CUT_OFF: ScriptedReply = Some(Ok(Reply::CutOff));

#[test]
fn each_kind_of_reply_takes_its_calls_and_only_dead_ends_are_discarded() {
    let (good, prose) = (finds([division("P2")]), text("It may divide by zero."));
    let fenced = text(&format!("<think>Hm.</think>Sure:\n```json\n{}\n```", json!({"findings": [division("P2")]})));
    let too_long = Some(Ok(Reply::TooLong("too long".into())));
    let cases = [
        // the first reply, the reply to a reminder; calls, discards, findings, whether the file was read
        ("fenced", fenced, None, (1, 0, 1, true)),
        ("mended", prose.clone(), good.clone(), (2, 0, 1, true)),
        ("prose twice", prose.clone(), prose, (2, 1, 1, false)),
        ("empty twice", text(""), text(""), (2, 1, 0, false)),
        ("only malformed findings", finds([json!({"title": "x"})]), good.clone(), (2, 0, 1, true)),
        ("cut off, and too small to split", CUT_OFF, good, (2, 0, 1, true)),
        ("cut off twice", CUT_OFF, CUT_OFF, (2, 2, 0, false)),
        ("too long twice", too_long, None, (2, 2, 0, false)),
        ("refused", Some(Ok(Reply::Refused)), None, (1, 1, 0, false)),
        ("failed", fails(), None, (1, 0, 0, false)),
        ("halted", Some(Err(NoReply::Halted)), None, (1, 0, 0, false)),
    ];
    for (case, first, second, expected) in cases {
        let mut world = World::new("", [cart()]);
        let reply = |call: &Call| if call.is_reminder() { second.clone() } else { first.clone() };
        let round = world.round(|call| reply(call).filter(|_| call.pass == "engineer"));
        let read = round.files() == [FileStatus::Reviewed];
        let seen = (round.of("engineer").len(), round.discarded.len(), round.report.findings.len(), read);
        assert_eq!(seen, expected, "{case}");
        assert_eq!(round.report.verdict, if read { Verdict::Ship } else { Verdict::Incomplete }, "{case}");
        assert_eq!(world.round(silence).calls.is_empty(), read, "{case}");
    }
}

#[test]
fn prose_is_kept_until_the_file_is_read() {
    let mut world = World::new("", [cart()]);
    let round = world.round(by_pass([("engineer", text("It may divide by zero."))]));
    assert_eq!((round.only().body.as_str(), round.only().line), ("It may divide by zero.", None));
    assert_eq!(world.round(silence).report.findings, []);
}

#[test]
fn a_chunk_that_is_too_big_is_split_twice_at_most() {
    for reply in [Reply::CutOff, Reply::TooLong("too long".into())] {
        // The most files that the model can take; calls, recorded splits, discards.
        for (most, expected) in [(4, (3, 1, 0)), (2, (7, 3, 0)), (1, (7, 3, 4))] {
            let too_big = |call: &Call| call.pass == "engineer" && call.prompt.shared.matches("=== ").count() > most;
            let mut world = World::new("", (0..8).map(|n| filler(&format!("{n}.py"), 2)));
            let round = world.round(|call| too_big(call).then(|| Ok(reply.clone())));
            assert_eq!((round.of("engineer").len(), round.degraded().len(), round.discarded.len()), expected);
            assert_eq!(round.report.complete, most > 1);
        }
    }
}

#[test]
fn one_file_is_split_by_line_and_its_findings_keep_their_numbers() {
    let late = with(division("P2"), json!({"quote": "value_00040"}));
    let round =
        World::new("", [filler(CART, 40)]).round(|call| match (call.shows("value_00001"), call.shows("value_00040")) {
            _ if call.pass != "engineer" => None,
            (true, true) => CUT_OFF,
            (_, shown) => finds(shown.then(|| late.clone())),
        });
    assert_eq!((round.of("engineer").len(), round.only().line, round.report.complete), (3, Some(40), true));
}

#[test]
fn a_malformed_finding_is_counted_and_costs_no_other() {
    let many =
        (0..200).map(|n| with(division("P3"), json!({"title": format!("Defect {n}"), "path": format!("{n}.py")})));
    let answer = finds(many.chain([json!({"title": "No priority"}), json!(7)]));
    let round = World::new("", [filler(CART, 1)]).round(by_pass([("engineer", answer)]));
    assert_eq!((round.report.findings.len(), round.report.complete), (200, true));
    assert!(round.report.degradations[0].message.starts_with("2 findings"));
}
