//! `reviewfleet list`.

use reviewfleet_domain::report::{Report, Verdict};

use crate::page::{Page, Prefix, Span, span};
use crate::style::{self, LINK, PLAIN, QUIET};
use crate::units::{age, dollars};

const HEADINGS: [&str; 8] = ["ID", "AGE", "STATE", "VERDICT", "CHANGE", "ROUND", "TITLE", "COST"];
const CHANGE_WIDTH: usize = 24;
const TITLE_WIDTH: usize = 36;

/// A table of reviews in the order given, with ANSI styles. It reads only their scalar fields and usage.
pub fn list(reports: &[Report], now_ms: i64) -> String {
    // The width is unlimited, because a wrapped row would break the table.
    let mut page = Page::new(usize::MAX);
    if reports.is_empty() {
        page.line(&Prefix::new(PLAIN, "No reviews yet. Start one with"), &[span(LINK, "reviewfleet review")]);
        return page.finish();
    }
    page.table(HEADINGS, reports.iter().map(|report| (mark(report), cells(report, now_ms))));
    page.finish()
}

fn mark(report: &Report) -> Prefix {
    let mark = match report.verdict {
        _ if report.state.is_running() => return Prefix::new(QUIET, "…"),
        Verdict::Ship => "✓",
        Verdict::Hold => "!",
        Verdict::Incomplete => "?",
        Verdict::Block => "✗",
    };
    Prefix::new(style::of_verdict(report.verdict), mark)
}

fn cells(report: &Report, now_ms: i64) -> [Span; HEADINGS.len()] {
    let verdict = span(style::of_verdict(report.verdict), report.verdict.to_string());
    [
        span(LINK, &report.id),
        span(QUIET, age(report.created_ms, now_ms)),
        span(PLAIN, report.state.to_string()),
        if report.state.is_running() { span(QUIET, "-") } else { verdict },
        span(PLAIN, &report.change).clipped(CHANGE_WIDTH),
        span(PLAIN, report.round.to_string()),
        span(PLAIN, &report.title).clipped(TITLE_WIDTH),
        report.usage.cost_usd.map_or_else(|| span(QUIET, "-"), |usd| span(PLAIN, dollars(usd))),
    ]
}
