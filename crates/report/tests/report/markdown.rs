//! Markdown stays inert, and still reads well.

use reviewfleet_report::markdown::pull_request::{self, Context};
use reviewfleet_report::markdown::{self, code, fenced, line, prose};

use crate::forge::{ATTACKS, code_in, hostile_texts, html, markup};
use crate::inertness::poisoned_reports;
use crate::monorepo::{DIAGRAM, monorepo};
use crate::samples::*;

#[test]
fn prose_reads_as_it_was_meant() {
    let cases = [
        ("It's 100% fine (a != b), isn't it? See max_tokens.", "It's 100% fine (a != b), isn't it? See max_tokens."),
        ("Call `f(&x[0])` or ``a`b``.", "Call `f(&x[0])` or ``a`b``."),
        ("Ask @someone (see #12), or https://example.com.", "Ask `@someone` (see `#12`), or `https://example.com`."),
        ("If a < b, use items[0].len().", "If a &lt; b, use `items[0].len()`."),
        ("Steps:\r\n\r\n\r\n1. one\n  - two", "Steps:\n\n1. one\n- two"),
        ("Try:\n```suggestion\nif a {\n\tb\n}", "Try:\n```text\nif a {\n    b\n}\n```"),
        ("/close\n# Title", "`/close`\n&#35; Title"),
    ];
    for (text, expected) in cases {
        assert_eq!(prose(text), expected);
    }
    assert_eq!(line("`retry()` fails\nfor @a | b"), "`retry()` fails for @&#8203;a &#124; b");
}

#[test]
fn prose_is_inert_and_leaves_nothing_open() {
    for text in hostile_texts() {
        let page = format!("{}\n\n# after", prose(&text));
        assert_eq!(markup(&page), ["heading"], "{text:?} as {page:?}");
    }
}

#[test]
fn a_line_is_inert_by_itself_in_a_cell_and_in_a_summary() {
    for text in hostile_texts() {
        let line = line(&text);
        assert!(markup(&line).is_empty() && !line.contains(['\n', '\r', '<', '>', '|']), "{text:?} as {line:?}");
        let table = format!("| a | b |\n|---|---|\n| {line} | end |");
        assert!(markup(&table).iter().all(|node| node.starts_with("table")), "{table:?}");
        assert!(html(&table).contains("<td>end</td>"), "{table:?}");
        // Within HTML, entities are decoded and backticks are only text.
        let as_text = line.replace('`', "&#96;");
        assert!(markup(&as_text).is_empty(), "{text:?} as {line:?}");
    }
}

#[test]
fn text_cannot_leave_code() {
    for text in hostile_texts() {
        let span = format!("{} after", code(&text));
        assert!(markup(&span).is_empty() && html(&span).ends_with("</code> after</p>\n"), "{span:?}");
        assert_eq!(code_in(&span).len(), 1, "{span:?}");

        let block = format!("{}\n\n# after", fenced("text", &text));
        assert_eq!(markup(&block), ["heading"], "{block:?}");
        if !text.contains(['\r', '\0']) && !text.contains(&"`".repeat(65)) {
            assert_eq!(code_in(&block), [format!("{}\n", text.strip_suffix('\n').unwrap_or(&text))], "{block:?}");
        }
    }
    assert_eq!(fenced("suggestion:-0+1\n`", "\ta\n"), "```suggestion:-0+1\n\ta\n```");
}

/// Text in which every attack stands on lines of its own.
pub fn attacks() -> String {
    format!("§{}", ATTACKS.join("\n§\n"))
}

/// The only markup is that of our own layout, and none of it is left open.
pub fn assert_only_our_markup(page: &str) {
    let is_ours = |node: &str| {
        let summary = node.strip_prefix("<details>\n<summary>").and_then(|rest| rest.strip_suffix("</summary>"));
        ["heading", "strong", "thematic_break", "</details>"].contains(&node)
            || summary.is_some_and(|words| words.chars().all(|c| c.is_alphanumeric() || " ()".contains(c)))
    };
    let nodes = markup(page);
    assert_eq!(nodes.iter().find(|node| !is_ours(node)), None, "{page}");
    let count = |start: &str| nodes.iter().filter(|node| node.starts_with(start)).count();
    assert_eq!(count("<details>"), count("</details>"));
    assert!(!html(page).lines().any(|line| line.starts_with("<h") && line.contains('§')), "{page}");
}

#[test]
fn no_field_adds_markup_to_a_report() {
    for report in poisoned_reports(&attacks()) {
        for page in report.findings.iter().map(markdown::finding).chain([markdown::report(&report, true)]) {
            assert_only_our_markup(&page);
        }
    }
}

#[test]
fn only_a_plain_flowchart_is_drawn() {
    let cases = [
        (DIAGRAM.to_owned(), true),
        (format!("%%{{init: {{}}}}%%\n{DIAGRAM}"), false),
        (format!("{DIAGRAM}  click n0 \"https://example.com\"\n"), false),
        (format!("{DIAGRAM}  n2[\"<img src=x>\"]\n"), false),
        (format!("{DIAGRAM}  n2[\"a\"]; click n2 call f[\"b\"]\n"), false),
        (format!("{DIAGRAM}```\n"), false),
        (DIAGRAM.to_owned() + &"  n1 --> n0\n".repeat(500), false),
    ];
    for (diagram, is_drawn) in cases {
        let mut report = monorepo();
        report.cohorts[0].diagram = Some(diagram.clone());
        let summary = pull_request::introduction(&report, &Context::default());
        assert_eq!(markup(&summary).contains(&"block mermaid".to_owned()), is_drawn, "{diagram}");
    }
}

#[test]
fn all_leaves_nothing_out() {
    let report = second_round();
    let page = markdown::report(&report, true);
    for finding in &report.findings {
        assert_eq!(page.matches(&format!("id `{}`", finding.id)).count(), 1, "{}", finding.title);
    }
    assert_eq!(markdown::report(&stopped(), true).matches("pkg/mod").count(), 9_100);
}
