//! The summary on a pull request, which is written for its author.

use reviewfleet_domain::publication::Override;
use reviewfleet_domain::report::{
    Degradation, Report, ReportedFinding, SetAside, Stop, StopCause, Transition, Verdict,
};
use reviewfleet_domain::status::Status;
use reviewfleet_report::markdown::pull_request::{Context, closing, finding, introduction};

use crate::inertness::{HOSTILE, assert_inert, poisoned_reports};
use crate::markdown::{assert_only_our_markup, attacks};
use crate::monorepo::monorepo;
use crate::samples::*;

fn with_bot() -> Context<'static> {
    Context { takes_commands: true, ..Context::default() }
}

/// The introduction with every finding in every list, and with `text` in all that is not the report's.
fn fullest(report: &Report, text: &str) -> String {
    let (all, overridden) = (|| report.findings.iter().collect(), Override { by: text.into(), reason: text.into() });
    let context = Context {
        new: all(),
        fixed: all(),
        closed_by_people: all(),
        unconfirmed: 3,
        overridden: Some(&overridden),
        later_head: Some(text),
        ..with_bot()
    };
    introduction(report, &context)
}

#[test]
fn summaries_read_as_their_snapshots() {
    let (second, overridden) = (second_round(), Override { by: "lead".into(), reason: "Checkout is down.".into() });
    let one = |at: usize| vec![&second.findings[at]];
    let after_a_push = Context { new: one(1), fixed: one(7), closed_by_people: one(6), unconfirmed: 1, ..with_bot() };
    let late = Context { is_advisory: true, later_head: Some("5e4d3c2b1a0f5e4d"), ..with_bot() };
    let cases = [
        ("summary_after_a_push", introduction(&second, &after_a_push)),
        ("summary_overridden", introduction(&monorepo(), &Context { overridden: Some(&overridden), ..with_bot() })),
        ("summary_stopped", introduction(&stopped(), &with_bot())),
        ("summary_without_model", introduction(&without_model(), &late)),
        ("summary_findings", [0, 3, 4].map(|at| finding(&second.findings[at])).join("\n\n---\n\n")),
    ];
    for (name, output) in cases {
        insta::assert_snapshot!(name, output);
    }
}

#[test]
fn no_field_adds_markup_or_commands_a_terminal() {
    for poison in [attacks(), HOSTILE.to_owned()] {
        for report in poisoned_reports(&poison) {
            let mut pages = vec![fullest(&report, &poison), introduction(&report, &Context::default())];
            for one in &report.findings {
                assert!(!closing(one).contains('\n'), "reopening removes only one line");
                let shown = |folded| finding(&ReportedFinding { folded, advice: false, ..one.clone() });
                pages.extend([closing(one), shown(true), shown(false)]);
            }
            for page in pages {
                assert_only_our_markup(&page);
                assert_inert(&page);
            }
        }
    }
}

#[test]
fn every_part_is_bounded() {
    fn many<T: Clone>(items: &mut Vec<T>) {
        *items = items.iter().cycle().take(items.len() * 40).cloned().collect();
    }
    for poison in ["word ".repeat(12), "word ".repeat(90), "*é".repeat(4_000)] {
        let [second, report, stopped, ..] = poisoned_reports(&poison);
        let mut report =
            Report { stop: stopped.stop, files: stopped.files, disagreements: second.disagreements, ..report };
        report.files.extend(second.files);
        many(&mut report.files);
        many(&mut report.findings[1].also_at);
        many(&mut report.findings);
        many(&mut report.reasons);
        many(&mut report.walkthrough);
        many(&mut report.axes);
        many(&mut report.cohorts);
        many(&mut report.disagreements);
        let summary = fullest(&report, &poison);
        assert!(summary.len() <= 30_000 && summary.contains("### Not read"), "{}", summary.len());
        for folded in [false, true] {
            assert!(finding(&ReportedFinding { folded, ..report.findings[1].clone() }).len() <= 45_000);
        }
        assert!(closing(&report.findings[1]).len() <= 1_100);
    }
}

#[test]
fn no_setting_and_no_advice_for_an_operator_is_shown_however_the_review_ended() {
    const ADVICE: &str = "Raise `model.timeout`";
    let cases = [
        (StopCause::CostCap, "budget"),
        (StopCause::TokenCap, "budget"),
        (StopCause::Error, "failed"),
        (StopCause::Cancelled, "was stopped"),
        (StopCause::Interrupted, "was stopped"),
        (StopCause::Superseded, "was stopped"),
    ];
    for (cause, explanation) in cases {
        let (stop, degradations) = (Some(Stop::new(cause, ADVICE)), vec![Degradation::new("find", ADVICE)]);
        let mut report = Report { stop, degradations, usage: clean().usage, ..stopped() };
        report.files.iter_mut().for_each(|file| file.reason = Some(ADVICE.into()));
        report.files[9_999].set_aside = Some(SetAside::Generated);
        for context in [Context::default(), with_bot()] {
            let summary = introduction(&report, &context);
            for word in ["Raise", "timeout", "always_read", "policy", "large-model", "depth", "token", "$"] {
                assert!(!summary.contains(word), "{word} is in {summary}");
            }
            assert!(summary.contains(explanation) && summary.contains("Not read (8,100 files)"), "{summary}");
            assert_eq!(summary.contains("/reviewfleet"), context.takes_commands, "{summary}");
        }
    }
}

#[test]
fn a_gate_is_approved_by_a_comment_only_where_the_bot_reads_comments() {
    let cases = [
        (with_bot(), "`/reviewfleet approve api_contract REASON`"),
        (Context::default(), "`reviewfleet approve 8c1f42d9a7b3 api_contract --reason TEXT`"),
    ];
    for (context, command) in cases {
        assert!(introduction(&monorepo(), &context).contains(command), "{command}");
    }
}

#[test]
fn after_a_dismissal_nothing_says_block() {
    let mut dismissed = without_model().findings.remove(0);
    let step =
        Transition { status: Status::Dismissed, by: "lead".into(), reason: "A dummy.".into(), is_agreement: false };
    (dismissed.status, dismissed.history) = (Status::Dismissed, vec![step]);
    let report = Report { verdict: Verdict::Ship, findings: vec![dismissed], ..clean() };
    let summary = introduction(&report, &Context { closed_by_people: vec![&report.findings[0]], ..with_bot() });
    let (open, collapsed) = summary.split_once("<details>").unwrap();
    assert!(!summary.to_lowercase().contains("block") && !open.contains("P0"), "{summary}");
    assert!(collapsed.contains("**Dismissed** by lead: A dummy."), "{summary}");
}

#[test]
fn a_closing_is_a_sentence_whatever_is_known_of_it() {
    let cases = [
        (Status::Refuted, "verifier", "It is never None.", "**Refuted** by verifier: It is never None."),
        (Status::Resolved, "lead", "", "**Marked as resolved** by lead."),
        (Status::Dismissed, "", "", "**Dismissed**."),
    ];
    for (status, by, reason, expected) in cases {
        let history = vec![Transition { status, by: by.into(), reason: reason.into(), is_agreement: false }];
        assert_eq!(closing(&ReportedFinding { status, history, ..ReportedFinding::default() }), expected);
    }
}
