//! Passes that may fail without changing the verdict, and reviews that stop.

use reviewfleet_domain::partial::Partial;
use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::report::Verdict;
use reviewfleet_review::passes::NoReply;

use crate::harness::*;
use crate::script::*;

const EVERYTHING: &str = "depth = 3\ncritical_paths = ['shop']\nultra = { enabled = true, auto = true }";

#[test]
fn a_failed_pass_is_recorded_and_the_verdict_stands() {
    let cases = [
        // the pass, its name in the report, whether its job is run again
        ("questions", "questions", false),
        ("sweep", "sweep", true),
        ("verify", "verification", true),
        ("synthesis", "synthesis", true),
        ("ultra-bugs", "ultra", true),
    ];
    for (pass, name, retried) in cases {
        for failure in [fails(), text("No."), Some(Ok(Reply::Refused)), Some(Ok(Reply::CutOff))] {
            let mut world = World::new(EVERYTHING, [cart()]);
            let round = world.round(by_pass([("engineer", finds([division("P1")])), (pass, failure.clone())]));
            let seen = (round.degraded(), round.report.verdict, round.report.complete);
            assert_eq!(seen, (vec![name], Verdict::Hold, true), "{pass} {failure:?}");
            assert_eq!(round.partials.values().filter(|partial| !partial.is_final()).count(), usize::from(retried));
            assert_eq!(round.discarded.is_empty(), failure == fails(), "{pass} {failure:?}");
        }
    }
}

#[test]
fn a_chunk_with_a_failed_or_stopped_pass_is_not_covered() {
    for pass in ["sweep", "verify", "ultra-bugs"] {
        for failure in [fails(), Some(Err(NoReply::Halted))] {
            let (mut world, found) = (World::new(EVERYTHING, [cart()]), ("engineer", finds([division("P1")])));
            let first = world.round(by_pass([found.clone(), (pass, failure.clone())]));
            assert_eq!(first.partials.values().any(|partial| partial.halted), first.degraded().is_empty());
            let second = world.round(by_pass([found]));
            assert_eq!((second.of(pass).len(), &second.only().id), (1, &first.only().id), "{pass} {failure:?}");
            assert!(second.partials.values().all(Partial::is_final));
        }
    }
}

#[test]
fn one_failed_reviewer_leaves_the_file_unreviewed_and_keeps_what_the_others_found() {
    let script = by_pass([("engineer", finds([division("P1")])), ("qa", fails())]);
    let round = World::new("level = 'balanced'", [cart()]).round(script);
    assert_eq!((round.report.verdict, round.report.failing), (Verdict::Incomplete, true));
    assert_eq!(round.report.files[0].reason.as_deref(), Some("the provider is down"));
}
