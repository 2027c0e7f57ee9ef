//! The verdict, and what each level shows first.

use reviewfleet_domain::report::{Report, Stop, StopCause, Verdict};
use serde_json::json;

use crate::harness::*;
use crate::script::*;

fn finding(priority: &str, confidence: f64) -> ScriptedReply {
    finds([with(division(priority), json!({"confidence": confidence}))])
}

#[test]
fn the_first_row_that_fits_decides() {
    let cases = [
        // The verdict when all was read, and when a file was not or the review was stopped.
        ("P0", 0.7, Verdict::Block, Verdict::Block),
        ("P0", 0.69, Verdict::Hold, Verdict::Incomplete),
        ("P1", 1.0, Verdict::Hold, Verdict::Incomplete),
        ("P2", 1.0, Verdict::Ship, Verdict::Incomplete),
    ];
    for (priority, confidence, whole, partial) in cases {
        let mut world = World::new("", [cart()]);
        let report = world.round(by_pass([("engineer", finding(priority, confidence))])).report;
        let deciding = (whole != Verdict::Ship).then_some(confidence);
        assert_eq!((report.verdict, report.complete, report.confidence), (whole, true, deciding));

        let stop = Stop::new(StopCause::CostCap, "the cap was reached");
        let stopped = world.report_under(Report { state: stop.state(), stop: Some(stop), ..Report::default() });
        let unread = world.push([cart(), filler("web/a.js", 1)]).round(|_| fails()).report;
        for report in [stopped, unread] {
            assert_eq!((report.verdict, report.complete, report.failing), (partial, false, deciding.is_some()));
            assert_eq!(report.reasons.len(), 1 + usize::from(report.failing), "{:?}", report.reasons);
        }
    }
}

#[test]
fn a_level_folds_findings_away_and_deletes_none() {
    let cases = [
        ("P1", 0.1, [false; 3]),
        ("P2", 0.7, [true, false, false]),
        ("P2", 0.69, [true, true, false]),
        ("P3", 1.0, [true, true, false]),
    ];
    for (priority, confidence, expected) in cases {
        let folded = ["light", "balanced", "thorough"].map(|level| {
            let mut world = World::new(&format!("level = '{level}'"), [cart()]);
            world.round(by_pass([("engineer", finding(priority, confidence))])).only().folded
        });
        assert_eq!(folded, expected, "{priority} at {confidence}");
    }
}

#[test]
fn an_empty_change_ships_without_a_call() {
    let round = World::new("depth = 3", []).round(silence);
    assert_eq!((round.calls.len(), round.report.verdict), (0, Verdict::Ship));
}
