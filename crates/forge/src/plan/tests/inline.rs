//! Which findings are posted, and how they sit on their lines.

use reviewfleet_domain::publication::{Selection, Side};

use super::*;

#[test]
fn the_selection_and_the_limit_decide_where_each_finding_goes() {
    let open = |id| ReportedFinding { status: Status::Open, ..finding(id) };
    let findings = vec![
        ReportedFinding { folded: true, ..finding("folded") },
        finding("confirmed"),
        ReportedFinding { priority: Priority::P0, ..open("open") },
        ReportedFinding { duplicate_of: Some("confirmed".into()), ..finding("duplicate") },
        ReportedFinding { advice: true, ..open("advice") },
        ReportedFinding { line: None, ..finding("adrift") },
        ReportedFinding { status: Status::Dismissed, ..finding("dismissed") },
        ReportedFinding { status: Status::Refuted, ..finding("refuted") },
        ReportedFinding { status: Status::Resolved, ..finding("resolved") },
    ];
    let cases = [
        (Selection::Consensus, 25, "confirmed", "adrift advice folded"),
        (Selection::AllOpen, 25, "open confirmed", "adrift advice folded"),
        (Selection::AllOpen, 1, "open", "confirmed adrift advice folded"),
        (Selection::Consensus, 0, "", "confirmed adrift advice folded"),
    ];
    for (selection, max_inline, inline, in_summary) in cases {
        let mut case = Case::new(Verdict::Block, findings.clone());
        case.options = Options { selection, max_inline, ..case.options };
        let plan = case.plan();
        assert_eq!((inline_ids(&plan).join(" "), plan.in_summary.join(" ")), (inline.into(), in_summary.into()));
        assert!(plan.summary[0].contains("Title open"), "the summary names what decides the verdict");
        assert!(plan.summary[0].ends_with("from its review of `aaaaaaaaaaaa`._"), "{}", plan.summary[0]);
        assert_eq!(plan.summary[0].contains("1 unconfirmed finding"), selection == Selection::Consensus);
    }
}

#[test]
fn a_later_round_keeps_advice_and_repeats_no_finding_or_its_duplicate() {
    let mut case = Case::new(Verdict::Hold, vec![finding("a"), ReportedFinding { advice: true, ..finding("advice") }]);
    case.publish();
    case.next_round(1, Verdict::Hold);
    case.report.findings[0].duplicate_of = Some("leader".into());
    case.report.findings.extend([finding("leader"), finding("new")]);
    let plan = case.plan();
    assert_eq!(
        (inline_ids(&plan), plan.in_summary.join(" "), plan.posted_before.join(" ")),
        (vec!["new"], "advice".into(), "a advice".into())
    );
    assert_eq!(plan.summary[0].matches("Title advice").count(), 1, "{}", plan.summary[0]);
}

#[test]
fn a_finding_that_is_confirmed_after_publishing_is_posted_within_the_rounds_limit() {
    for (max_inline, inline, in_summary) in [(2, "b", ""), (1, "", "b")] {
        let mut case = Case::published(
            Verdict::Hold,
            vec![finding("a"), ReportedFinding { status: Status::Open, ..finding("b") }],
        );
        case.options.max_inline = max_inline;
        triage(&mut case.report.findings[1], Status::Confirmed);
        let plan = case.plan();
        assert_eq!((inline_ids(&plan).concat(), plan.in_summary.concat()), (inline.into(), in_summary.into()));
    }
}

#[test]
fn anchors_are_checked_by_content() {
    use Side::*;
    let cases = [
        ("added", "send(total)", 10, HUNK, Some((New, 12, 12, 0))),
        ("unchanged", "close()", 10, HUNK, Some((New, 13, 13, 12))),
        ("removed", "check(user)", 20, HUNK, Some((Old, 11, 11, 11))),
        ("a range", "total = a + b\nsend(total)", 10, HUNK, Some((New, 11, 12, 0))),
        ("moved", "send(total)", 30, HUNK, Some((New, 32, 32, 0))),
        ("rewritten", "send(total)", 10, &HUNK.replace("send", "post"), None),
        ("half of a range", "total = a + b\nsend(total)", 10, &HUNK.replace("send", "post"), None),
        ("no longer removed", "check(user)", 10, &HUNK.replace("-check", " check"), None),
        ("only its twin is left", "send(total)", 50, " other()|+send(total)| end()", None),
    ];
    for (name, quote, start, now, expected) in cases {
        let mut case = Case::new(Verdict::Hold, vec![finding_in(&diff(10, HUNK), "a", quote)]);
        case.files = vec![diff(start, now)];
        let plan = case.plan();
        let place =
            plan.comments.first().map(|comment| (comment.side, comment.start_line, comment.line, comment.old_line));
        assert_eq!((place, plan.in_summary.len()), (expected, usize::from(expected.is_none())), "{name}");
    }
}

#[test]
fn one_click_needs_exact_lines_and_hides_nothing() {
    let secret = HUNK.replace("(total)", &format!("(total, \"ghp{}{}\")", "_", "aB3".repeat(12)));
    let long = HUNK.replace("(total)", &format!("(total, {})", "1, ".repeat(200)));
    let (range, spaced) = ("total = a + b\nsend(total)", HUNK.replace("+send", "+  send"));
    let cases = [
        ("plain", Kind::Github, HUNK, HUNK, "send", "\tfix()", Some("```suggestion\n\tfix()\n```")),
        ("a deletion", Kind::Github, HUNK, HUNK, "send", "", Some("```suggestion\n```")),
        ("a range", Kind::Gitlab, HUNK, HUNK, range, "fix()\n", Some("```suggestion:-1+0\nfix()\n```")),
        ("no such feature", Kind::Gitea, HUNK, HUNK, "send", "fix()", None),
        ("indented since", Kind::Github, HUNK, &spaced, "send", "fix()", None),
        ("a removed line", Kind::Github, HUNK, HUNK, "check", "fix()", None),
        ("over a secret", Kind::Github, &secret, &secret, "send", "fix()", None),
        ("writes the placeholder", Kind::Github, HUNK, HUNK, "send", "fix([REDACTED])", None),
        ("a line known only in part", Kind::Github, &long, &long, "send", "fix()", None),
        ("closes the fence", Kind::Github, HUNK, HUNK, "send", "fix()\n```\n@all", None),
        ("a quick action", Kind::Gitlab, HUNK, HUNK, "send", "fix()\n/merge", None),
        ("unseen characters", Kind::Github, HUNK, HUNK, "send", "fix(\u{202e})", None),
    ];
    for (name, kind, then, now, quote, replacement, expected) in cases {
        let finding =
            ReportedFinding { replacement: Some(replacement.into()), ..finding_in(&diff(10, then), "a", quote) };
        let mut case = Case::new(Verdict::Hold, vec![finding]);
        (case.kind, case.files) = (kind, vec![diff(10, now)]);
        let body = &case.plan().comments[0].body;
        assert_eq!(body.contains("```suggestion"), expected.is_some(), "{name}: {body}");
        assert!(body.contains(expected.unwrap_or("fix(")) && !body.contains("\n/merge"), "{name}: {body}");
    }
}
