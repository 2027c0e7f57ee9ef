//! What the comment of a finding says once the finding is closed.

use super::*;

const CLOSINGS: [(Change, &str); 5] = [
    (|case| fix(&mut case.report.findings[0]), "**Fixed** as of `1bbbbbbbbbbb`."),
    (|case| triage(&mut case.report.findings[0], Status::Dismissed), "**Dismissed** by lead: It is meant."),
    (|case| triage(&mut case.report.findings[0], Status::Resolved), "**Marked as resolved** by lead: It is meant."),
    (|case| triage(&mut case.report.findings[0], Status::Refuted), "**Refuted** by lead: It is meant."),
    (|case| drop(case.report.findings.remove(0)), "**No longer reported** as of `1bbbbbbbbbbb`."),
];

/// Two findings are posted, and a push follows. The text is that of the first one's comment.
fn pushed() -> (Case, String) {
    let mut case = Case::published(Verdict::Hold, vec![finding("a"), finding("b")]);
    case.push(Verdict::Hold);
    let original = case.thread("a");
    (case, original)
}

#[test]
fn a_closed_finding_says_why_above_its_text_and_reopening_restores_it() {
    for (close, first_line) in CLOSINGS {
        let (mut case, original) = pushed();
        close(&mut case);
        assert_eq!(case.publish().closed, ["a"], "{first_line}");
        assert_eq!(case.thread("a"), format!("{first_line}\n\n{original}"));

        case.report.findings = vec![finding("a"), finding("b")];
        let plan = case.publish();
        assert_eq!(
            (plan.reopened.concat(), plan.closed.len(), plan.comments.len()),
            ("a".into(), 0, 0),
            "{first_line}"
        );
        assert_eq!(case.thread("a"), original);
    }
}

#[test]
fn a_closed_thread_keeps_its_reason_when_later_rounds_no_longer_know_the_finding() {
    for (close, first_line) in CLOSINGS {
        let (mut case, _) = pushed();
        close(&mut case);
        case.publish();
        case.push(Verdict::Hold);
        case.report.findings = vec![finding("b")];
        assert!(case.publish().closed.is_empty() && case.thread("a").starts_with(first_line), "{first_line}");
    }
}

#[test]
fn a_new_reason_takes_the_place_of_the_old_one() {
    let (mut case, original) = pushed();
    for (close, _) in [CLOSINGS[1], CLOSINGS[0]] {
        close(&mut case);
        case.publish();
    }
    assert_eq!(case.thread("a"), format!("{}\n\n{original}", CLOSINGS[0].1));
}

#[test]
fn a_finding_is_gone_only_after_a_whole_review() {
    let cases: [(Change, bool); 4] = [
        (|_| {}, true),
        (|case| case.report.complete = false, false),
        (|case| case.options.decides_status = false, false),
        (|case| (case.options.decides_status, case.options.filter) = (false, "docs".into()), false),
    ];
    for (index, (change, is_gone)) in cases.into_iter().enumerate() {
        let (mut case, _) = pushed();
        case.report.findings.remove(0);
        change(&mut case);
        assert_eq!(case.plan().closed.len(), usize::from(is_gone), "{index}");
    }
}

#[test]
fn a_review_of_an_earlier_commit_leaves_alone_what_a_later_one_of_other_paths_has_said() {
    let mut case = Case::published(Verdict::Hold, vec![finding("fixed")]);
    let earlier = (case.report.clone(), case.options.clone());
    case.push(Verdict::Hold);
    (case.options.decides_status, case.options.filter) = (false, "shop".into());
    fix(&mut case.report.findings[0]);
    case.report.findings.push(finding("new"));
    case.publish();

    (case.report, case.options) = earlier;
    let plan = case.plan();
    assert_eq!((plan.closed, plan.reopened), (vec![], vec![]));
}
