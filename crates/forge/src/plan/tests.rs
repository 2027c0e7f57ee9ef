use reviewfleet_diff::{Lines, parse};
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::publication::{Selection, Side};
use reviewfleet_domain::report::{CodeLine, File};
use reviewfleet_domain::status::Status;

use super::*;
use crate::own_posts::Post;
use crate::preview;

const HUNK: &str = " open()|-check(user)|+total = a + b|+send(total)| close()| log()";

/// A file from one hunk, whose lines are divided by bars.
fn diff(start: u32, lines: &str) -> FileDiff {
    let count = |other| lines.split('|').filter(|line| !line.starts_with(other)).count();
    let header = format!("--- a/a.py\n+++ b/a.py\n@@ -10,{} +{start},{} @@", count('+'), count('-'));
    let mut files = parse(format!("{header}\n{}\n", lines.replace('|', "\n")).as_bytes()).unwrap();
    reviewfleet_redact::redact(&mut files);
    files.remove(0)
}

fn finding_in(file: &FileDiff, id: &str, quote: &str) -> ReportedFinding {
    let anchor = Lines::of(file).find(quote, None).unwrap();
    let line = |line: &reviewfleet_diff::ExcerptLine| CodeLine {
        number: line.number,
        sign: line.kind.sign().into(),
        text: line.text.clone(),
        quoted: line.quoted,
    };
    ReportedFinding {
        id: id.into(),
        path: file.path.clone(),
        line: Some(anchor.line),
        end_line: Some(anchor.end_line),
        title: format!("Title {id}"),
        priority: Priority::P1,
        status: Status::Confirmed,
        excerpt: anchor.excerpt.iter().map(line).collect(),
        ..ReportedFinding::default()
    }
}

fn finding(id: &str) -> ReportedFinding {
    finding_in(&diff(10, HUNK), id, "send(total)")
}

struct Case {
    report: Report,
    options: Options,
    state: PullState,
}

impl Case {
    fn new(verdict: Verdict, findings: Vec<ReportedFinding>) -> Self {
        let files = vec![File { status: FileStatus::Reviewed, ..File::default() }];
        let (id, head, model) = ("first".into(), "a".repeat(40), Some("model".into()));
        let details =
            Details { head_commit: head.clone(), author: "author".into(), is_open: true, ..Details::default() };
        Self {
            report: Report { id, verdict, complete: true, head, model, findings, files, ..Report::default() },
            options: Options { approve_on_ship: true, may_approve: true, ..Options::default() },
            state: PullState {
                url: "https://x.test/o/r/pull/1".into(),
                kind: Kind::Github,
                identity: "bot".into(),
                details,
                files: vec![diff(10, HUNK)],
                own_posts: OwnPosts::default(),
            },
        }
    }

    fn plan(&self) -> Publication {
        plan(&self.report, &self.options, &self.state)
    }

    fn post(&mut self) {
        let plan = self.plan();
        for body in plan.comments.into_iter().map(|comment| comment.body).chain(plan.summary) {
            self.state.own_posts.add(Post { body, request_id: Some("7".into()), ..Post::default() });
        }
    }

    fn next_round(&mut self, step_ms: i64, verdict: Verdict) {
        self.report.id.push('+');
        (self.report.created_ms, self.report.verdict) = (self.report.created_ms + step_ms, verdict);
    }
}

fn inline_ids(plan: &Publication) -> Vec<&str> {
    plan.comments.iter().map(|comment| comment.finding.as_str()).collect()
}

#[test]
fn the_event() {
    use {Event::*, Verdict::*};
    type Change = fn(&mut Case);
    let cases: [(Verdict, Change, Event, &str); 16] = [
        (Block, |_| {}, RequestChanges, ""),
        (Hold, |_| {}, Comment, ""),
        (Incomplete, |_| {}, Comment, ""),
        (Ship, |_| {}, Approve, ""),
        (Ship, |case| case.report.files[0].status = FileStatus::Reused, Approve, ""),
        (Ship, |case| case.options.approve_on_ship = false, Comment, ""),
        (Ship, |case| case.options.may_approve = false, Comment, "uploaded"),
        (Ship, |case| case.report.head = "b".repeat(40), Comment, "not the head"),
        (Ship, |case| case.report.files[0].set_aside = Some(Default::default()), Comment, "set aside"),
        (Ship, |case| case.report.model = None, Comment, "no model"),
        (Ship, |case| case.report.files[0].status = FileStatus::Skipped, Comment, "no model"),
        (Ship, |case| case.state.identity = "Author".into(), Comment, "by the account"),
        (Block, |case| case.state.identity = "author".into(), Comment, "by the account"),
        (Block, |case| (case.state.identity, case.state.kind) = ("author".into(), Kind::Gitlab), RequestChanges, ""),
        (Block, |case| case.state.details.is_open = false, Comment, "not open"),
        (Block, |case| case.report.head = "b".repeat(40), RequestChanges, "the head is now"),
    ];
    for (index, (verdict, change, event, note)) in cases.into_iter().enumerate() {
        let mut case = Case::new(verdict, vec![]);
        change(&mut case);
        let (plan, notes) = (case.plan(), case.plan().notes.concat());
        assert_eq!(
            (plan.event, notes.contains(note), notes.is_empty()),
            (event, true, note.is_empty()),
            "{index} {notes}"
        );
    }
}

#[test]
fn only_a_later_round_that_does_not_block_withdraws_a_request() {
    use {Event::*, Verdict::*};
    let cases = [
        (Block, 1, Hold, Comment, true),
        (Block, 1, Ship, Approve, true),
        (Block, 1, Block, RequestChanges, false),
        (Hold, 1, Ship, Approve, false),
        (Block, -1, Ship, Comment, false),
        (Ship, -1, Block, Comment, false),
    ];
    for (posted, step_ms, verdict, event, withdraws) in cases {
        let mut case = Case::new(posted, vec![]);
        case.post();
        case.next_round(step_ms, verdict);
        assert_eq!(
            (case.plan().event, case.plan().withdraws_request),
            (event, withdraws),
            "{posted} {step_ms} {verdict}"
        );
    }
}

#[test]
fn a_round_that_has_read_only_a_part_withdraws_nothing() {
    for (complete, is_filtered) in [(false, false), (true, true)] {
        let mut case = Case::new(Verdict::Block, vec![]);
        case.post();
        case.next_round(1, Verdict::Hold);
        (case.report.complete, case.options.is_filtered) = (complete, is_filtered);
        assert!(!case.plan().withdraws_request);
    }
}

#[test]
fn triage_after_publishing_withdraws_but_posts_nothing() {
    let mut case = Case::new(Verdict::Block, vec![finding("a")]);
    case.post();
    assert!(case.plan().is_done);
    (case.report.verdict, case.report.findings) = (Verdict::Hold, vec![finding("b")]);
    let plan = case.plan();
    assert_eq!((plan.is_done, plan.withdraws_request, plan.summary.len(), plan.comments.len()), (false, true, 0, 0));
    assert!(plan.notes[0].contains("1 finding will wait"), "{:?}", plan.notes);
}

#[test]
fn the_selection() {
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
        assert!(plan.summary[0].ends_with(&plan.footer) && plan.footer.contains("reviewfleet"));
    }
}

#[test]
fn a_later_round_recalls_advice_and_repeats_no_finding_or_its_duplicate() {
    let mut case = Case::new(Verdict::Hold, vec![finding("a"), ReportedFinding { advice: true, ..finding("advice") }]);
    case.post();
    case.next_round(1, Verdict::Hold);
    case.report.findings[0].duplicate_of = Some("leader".into());
    case.report.findings.extend([finding("leader"), finding("new")]);
    let plan = case.plan();
    assert_eq!(
        (inline_ids(&plan), plan.in_summary.len(), plan.posted_before.join(" ")),
        (vec!["new"], 0, "a advice".into())
    );
    assert!(plan.summary[0].contains("- Title advice"), "{}", plan.summary[0]);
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
        case.state.files = vec![diff(start, now)];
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
        (case.state.kind, case.state.files) = (kind, vec![diff(10, now)]);
        let body = &case.plan().comments[0].body;
        assert_eq!(body.contains("```suggestion"), expected.is_some(), "{name}: {body}");
        assert!(body.contains(expected.unwrap_or("fix(")) && !body.contains("\n/merge"), "{name}: {body}");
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
    case.post();
    assert_eq!(case.state.own_posts.counts("first"), (0, 8));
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
