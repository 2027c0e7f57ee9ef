//! A finding's code, and the change that it suggests.

use anstyle::Style;
use reviewfleet_domain::report::ReportedFinding;

use super::{View, and_more};
use crate::page::{Page, Prefix, span};
use crate::snippet::{self, dedented};
use crate::style::{self, BAD, GOOD, PLAIN, QUIET, STRONG};

const MAX_EXCERPT_LINES: usize = 16;

pub fn excerpt(page: &mut Page, view: &View, finding: &ReportedFinding) {
    if finding.excerpt.is_empty() {
        return unplaced_quote(page, view, &finding.quote);
    }
    let (lines, left_out) = view.bounded(&finding.excerpt, MAX_EXCERPT_LINES);
    let digits = lines.iter().map(|line| line.number.to_string().len()).max().unwrap_or(0);
    page.pause();
    for (line, text) in lines.iter().zip(dedented(lines.iter().map(|line| line.text.as_str()))) {
        let (sign, sign_style) = styled_sign(&line.sign, PLAIN);
        let prefix = Prefix::bar()
            .then(span(style::of_priority(finding.priority), if line.quoted { ">" } else { " " }))
            .then(span(QUIET, format!("{:>digits$}", line.number)))
            .signed(sign_style, sign);
        // Only the surrounding lines may be cut short, never the quoted ones.
        let code = if line.quoted { span(PLAIN, text) } else { span(QUIET, text).clipped(page.room(&prefix)) };
        page.block(&prefix, &[code]);
    }
    and_more(page, &Prefix::bar(), left_out.len());
}

/// The reviewer's own quote is all there is when the code was not found, or has changed since.
fn unplaced_quote(page: &mut Page, view: &View, quote: &str) {
    if quote.trim().is_empty() {
        return;
    }
    let lines = dedented(quote.lines());
    let (lines, left_out) = view.bounded(&lines, MAX_EXCERPT_LINES);
    page.pause();
    for line in lines {
        page.block(&Prefix::bar().signed(QUIET, ">"), &[span(PLAIN, line)]);
    }
    and_more(page, &Prefix::bar(), left_out.len());
}

pub fn suggestion(page: &mut Page, finding: &ReportedFinding) {
    let Some(lines) = snippet::suggestion(finding) else { return };
    page.pause();
    page.line(&Prefix::bar(), &[span(STRONG, "Suggested change:")]);
    for (sign, line) in lines {
        let (sign, style) = styled_sign(sign, QUIET);
        page.block(&Prefix::bar().signed(style, sign), &[span(style, line)]);
    }
}

fn styled_sign(sign: &str, unchanged: Style) -> (&'static str, Style) {
    match sign {
        "+" => ("+", GOOD),
        "-" => ("-", BAD),
        _ => (" ", unchanged),
    }
}
