//! Axes, and the gates among them.

use reviewfleet_domain::axis::AxisStatus::{self, Fail, Partial, Pass, Unavailable, Warn};
use reviewfleet_domain::axis::{API_CONTRACT, Approval, Comparison, Difference, Recorded};
use reviewfleet_domain::change::FileFacts;
use reviewfleet_domain::report::Report;
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use serde_json::json;

use crate::harness::{CART, World, cart};
use crate::script::{by_pass, division, fails, finds, silence, with};

fn statuses(report: &Report) -> Vec<AxisStatus> {
    report.axes.iter().map(|axis| axis.status).collect()
}

#[test]
fn findings_colour_their_own_axis_and_untested_symbols_only_warn() {
    let leak =
        with(division("P0"), json!({"category": "security", "title": "The token is logged", "body": "It leaks."}));
    let round = World::new("", [cart()]).round(by_pass([("engineer", finds([division("P1"), leak]))]));
    assert_eq!(statuses(&round.report), [Warn, Fail, Pass]);
    assert_eq!(statuses(&World::new("", [cart()]).round(by_pass([("engineer", fails())])).report), [Partial; 3]);

    let mut world = World::new("", [cart()]);
    world.change.facts =
        vec![FileFacts { path: CART.into(), untested: vec!["average".into()], ..FileFacts::default() }];
    let report = world.round(silence).report;
    assert_eq!((statuses(&report), report.verdict), (vec![Pass, Pass, Warn], Ship));
}

#[test]
fn a_comparison_gates_until_each_of_its_differences_is_approved() {
    let mut world = World::new("", [cart()]);
    let difference = |key: &str, status| Difference { key: key.into(), status, ..Difference::default() };
    let items = vec![difference("removed", Fail), difference("unreadable", Unavailable)];
    world.change.comparisons = vec![Comparison { axis: API_CONTRACT.into(), items }];
    world.round(silence);
    for (approved, verdict, failing) in
        [("another", Block, true), ("removed", Hold, false), ("unreadable", Ship, false)]
    {
        world.approvals.insert(approved.into(), Approval::default());
        let report = world.report();
        assert_eq!((report.verdict, report.failing, report.awaits_a_gate()), (verdict, failing, verdict == Hold));
    }
}

#[test]
fn a_recorded_result_gates_only_where_policy_requires_it() {
    let cases = [
        (true, None, Hold),
        (true, Some(Partial), Hold),
        (true, Some(Fail), Block),
        (true, Some(Warn), Ship),
        (false, Some(Fail), Ship),
    ];
    for (required, status, verdict) in cases {
        let mut world = World::new(if required { "required_axes = ['performance']" } else { "" }, [cart()]);
        world.recorded.extend(status.map(|status| Recorded {
            axis: "performance".into(),
            status,
            ..Recorded::default()
        }));
        assert_eq!(world.round(silence).report.verdict, verdict, "{required} {status:?}");
    }
}
