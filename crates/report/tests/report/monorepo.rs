//! A report with gates, owners, repeated edits and cohorts.

use reviewfleet_domain::axis::AxisStatus::{self, Fail, Pass, Unavailable, Warn};
use reviewfleet_domain::report::*;

use crate::samples::{second_round, strings};

pub const DIAGRAM: &str =
    "flowchart LR\n  n0[\"lib/c#43;#43;/pay.h\"]\n  n1[\"charge.py\"]\n  n1 --> n0\n  more[\"and 2 more\"]\n";

fn axis(name: &str, status: AxisStatus, gates: bool, summary: &str, items: Vec<AxisItem>) -> Axis {
    Axis { name: name.into(), status, gates, summary: summary.into(), items }
}

pub fn item(key: &str, path: &str, status: AxisStatus, message: &str) -> AxisItem {
    AxisItem { key: key.into(), path: path.into(), status, message: message.into(), ..AxisItem::default() }
}

fn axes() -> Vec<Axis> {
    let approved = AxisItem {
        approved_by: Some("maintainer".into()),
        approval_reason: Some("No client calls it.".into()),
        ..item("k1", "api/billing.proto", Pass, "The method `Billing.Void` was removed.")
    };
    let breaking = item("k2", "api/billing.proto", Fail, "Field 3 of `Charge` changed from int64 to string.");
    let untested = |at| item("", &format!("services/shop{at}/pay.py"), Warn, "No test names pay.");
    vec![
        axis("correctness", Warn, false, "a P1 is open", Vec::new()),
        axis("test_gap", Warn, false, "no test names 5 changed symbols", (0..5).map(untested).collect()),
        axis("api_contract", Fail, true, "1 breaking change", vec![approved, breaking]),
        axis("visual", Pass, true, "no changed image", Vec::new()),
        axis("e2e", Unavailable, true, "no result is recorded for this commit", Vec::new()),
    ]
}

pub fn monorepo() -> Report {
    let mut report = second_round();
    report.findings.truncate(2);
    report.findings[1].owners = strings(&["@shop/billing", "@shop/payments"]);
    report.findings[1].also_at =
        (0..8).map(|at| Place { path: format!("services/shop{at}/pay.py"), line: 40 }).collect();
    let connected = Cohort {
        name: "lib/c++/pay.h".into(),
        impact: 31,
        files: strings(&["lib/c++/pay.h", "services/billing/charge.py"]),
        diagram: Some(DIAGRAM.into()),
        insight: Some("The retry reaches every caller of the gateway.".into()),
        ..Cohort::default()
    };
    let docs =
        Cohort { name: "docs".into(), from_paths: true, files: strings(&["docs/flow.png"]), ..Cohort::default() };
    Report {
        verdict: Verdict::Block,
        failing: true,
        confidence: None,
        reasons: strings(&[
            "2 findings to fix before merging",
            "the api_contract gate fails",
            "the e2e gate has no result",
        ]),
        round: 1,
        owner: Some("@shop/billing".into()),
        axes: axes(),
        cohorts: vec![connected, docs],
        disagreements: Vec::new(),
        degradations: Vec::new(),
        ..report
    }
}
