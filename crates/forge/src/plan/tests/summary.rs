//! The one summary, and what it says of the last push.

use super::*;
use crate::preview;

fn adrift(id: &str) -> ReportedFinding {
    ReportedFinding { line: None, ..finding(id) }
}

/// The ids that the summary lists as new, and those that it lists as fixed.
fn news(case: &Case) -> [String; 2] {
    let summary = case.summary();
    ["### New since the last push", "### Fixed since the last push"].map(|heading| {
        let list = summary.split_once(heading).and_then(|(_, rest)| rest.split("\n\n").nth(1)).unwrap_or_default();
        list.lines().filter_map(|line| line.rsplit('`').nth(1)).collect::<Vec<_>>().join(" ")
    })
}

fn summaries(case: &Case) -> usize {
    case.posts.iter().filter(|post| post.kind == PostKind::Conversation).count()
}

#[test]
fn a_push_lists_what_is_new_and_counts_as_fixed_only_what_was_posted() {
    let held_back = ReportedFinding { status: Status::Open, ..finding("held") };
    let mut case = Case::published(
        Verdict::Hold,
        vec![finding("inline"), adrift("adrift"), held_back, finding("kept"), adrift("stays")],
    );
    assert_eq!(news(&case), ["", ""], "nothing is news in the first summary");

    case.push(Verdict::Hold);
    case.report.findings[..3].iter_mut().for_each(fix);
    case.report.findings.extend([finding("b"), adrift("c"), ReportedFinding { folded: true, ..finding("minor") }]);
    case.publish();
    assert_eq!(news(&case), ["b c", "inline adrift"]);

    case.push(Verdict::Hold);
    case.publish();
    assert_eq!((news(&case), summaries(&case)), (["", ""].map(String::from), 1));
}

#[test]
fn the_news_of_a_push_outlasts_triage_and_another_round_of_the_same_commit() {
    let mut case = Case::published(Verdict::Hold, vec![finding("a")]);
    case.push(Verdict::Hold);
    case.report.findings.extend([finding("b"), adrift("c"), adrift("d")]);
    case.publish();
    triage(&mut case.report.findings[3], Status::Dismissed);
    case.publish();
    assert_eq!(news(&case), ["b c", ""]);
    case.next_round(1, Verdict::Hold);
    case.publish();
    assert_eq!(news(&case), ["b c", ""]);
}

#[test]
fn a_dismissed_finding_leaves_the_summary_with_its_verdict_and_returns_when_it_is_reopened() {
    let mut case = Case::published(Verdict::Block, vec![ReportedFinding { body: "Its body.".into(), ..adrift("a") }]);
    let before = case.summary();
    assert!(before.contains("Block") && before.contains("Its body."), "{before}");

    triage(&mut case.report.findings[0], Status::Dismissed);
    case.report.verdict = Verdict::Ship;
    case.publish();
    let after = case.summary();
    assert!(
        !after.contains("Block") && !after.contains("Its body.") && after.contains("**Dismissed** by lead"),
        "{after}"
    );

    case.report.findings[0] = ReportedFinding { body: "Its body.".into(), ..adrift("a") };
    case.report.verdict = Verdict::Block;
    case.publish();
    assert_eq!((case.summary(), summaries(&case)), (before, 1));
}

#[test]
fn each_path_filter_has_a_summary_of_its_own() {
    let mut case = Case::published(Verdict::Hold, vec![adrift("whole")]);
    let whole = case.summary();
    for filter in ["shop", "docs", "shop"] {
        case.next_round(1, Verdict::Hold);
        (case.options.filter, case.options.decides_status) = (filter.into(), false);
        case.report.findings = vec![adrift(filter)];
        assert_eq!(case.publish().in_summary, [filter]);
        assert!(case.summary().contains("its review of some paths of"), "{}", case.summary());
    }
    case.options.filter.clear();
    assert_eq!((case.summary(), summaries(&case)), (whole, 3));
}

#[test]
fn an_older_round_is_refused_unless_it_has_other_paths_or_alone_decides_the_status() {
    let cases = [
        // whether the later and the older round decide the status, the older one's filter, and whether it is refused
        (true, true, "", true),
        (true, false, "", true),
        (false, false, "", true),
        (false, true, "", false),
        (true, false, "shop", false),
    ];
    for (later_decides, older_decides, filter, is_refused) in cases {
        let mut case = Case::new(Verdict::Block, vec![]);
        case.options.decides_status = later_decides;
        case.publish();
        case.next_round(-1, Verdict::Ship);
        (case.options.decides_status, case.options.filter) = (older_decides, filter.into());
        let refusal = case.try_plan().err().map(|error| error.message.contains("a later round has been published"));
        assert_eq!(refusal, is_refused.then_some(true), "{later_decides} {older_decides} {filter}");
    }
}

#[test]
fn a_summary_that_someone_else_has_copied_is_not_believed() {
    let mut case = Case::published(Verdict::Hold, vec![finding("a")]);
    case.posts.iter_mut().for_each(|post| post.author.name = "author".into());
    case.next_round(-1, Verdict::Hold);
    let plan = case.plan();
    assert_eq!((inline_ids(&plan), plan.summary.len()), (vec!["a"], 1));
}

#[test]
fn the_summary_says_what_qualifies_it_and_only_then() {
    let cases: [(Change, &str); 5] = [
        (|case| case.options.page_url = "https://x.test/r".into(), "[The whole report](<https://x.test/r>)"),
        (|case| case.options.has_bot = true, "`/reviewfleet help`"),
        (|case| case.options.is_advisory = true, "advisory"),
        (|case| case.options.overridden = overridden(), "by lead: The shop is down."),
        (|case| case.details.head_commit = "c".repeat(40), "`cccccccccccc`"),
    ];
    for (change, words) in cases {
        let mut case = Case::published(Verdict::Block, vec![]);
        assert!(!case.summary().contains(words), "{words}");
        change(&mut case);
        case.publish();
        assert!(case.summary().contains(words), "{}", case.summary());
    }
}

#[test]
fn the_largest_texts_fit_and_none_is_dropped() {
    let huge = "<é@x ``` ".repeat(20_000);
    let large = |index: usize| ReportedFinding {
        title: huge.clone(),
        body: huge.clone(),
        failure_scenario: huge.clone(),
        agent_prompt: huge.clone(),
        replacement: Some(huge.clone()),
        notes: vec![huge.clone(); 5],
        ..finding(&index.to_string())
    };
    let mut case = Case::new(Verdict::Block, (0..8).map(large).collect());
    (case.report.summary, case.report.model) = (huge.clone(), Some(huge.clone()));
    let plan = case.plan();
    assert!(plan.summary.len() > 1 && plan.summary.iter().all(|body| body.len() <= 65_535));
    assert_eq!(case.publish().in_summary.len() + plan.comments.len(), 8);
    assert!(case.plan().is_done);

    case.report.findings.iter_mut().for_each(|finding| triage(finding, Status::Dismissed));
    assert_eq!(case.publish().summary.len(), 1, "it shrinks with its findings");
    assert!(case.plan().is_done && case.posts.iter().all(|post| post.body.len() <= 65_535));
}

#[test]
fn a_preview_shows_every_body_and_commands_no_terminal() {
    let hostile = "\u{1b}[2J\n::error::x\r##[group]";
    let mut plan = Case::new(Verdict::Block, vec![finding("a")]).plan();
    plan.comments[0].body.push_str(hostile);
    plan.comments[0].path.push_str(hostile);
    plan.notes.push(hostile.into());
    let text = preview(&plan);
    assert!(text.starts_with("Request changes on https://x.test/o/r/pull/1 at aaaaaaaaaaaa\n"), "{text}");
    assert!(text.contains("\nSummary\n") && text.contains("\nOn a.py") && text.contains("Title a"), "{text}");
    assert!(!["\u{1b}", "\r", "\n::", "##[", "<!--"].iter().any(|danger| text.contains(danger)), "{text}");
}
