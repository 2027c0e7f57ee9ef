//! What to know before reading the findings.

use reviewfleet_domain::report::Report;

use super::View;
use crate::page::{Page, Prefix, span};
use crate::style::{LINK, PLAIN, QUIET};

pub fn summary(page: &mut Page, view: &View) {
    let Report { summary, walkthrough, .. } = view.report;
    let has_summary = !summary.trim().is_empty();
    if has_summary || !walkthrough.is_empty() {
        page.heading("Summary", "");
    }
    if has_summary {
        page.prose(&Prefix::bar(), span(PLAIN, ""), summary);
    }
    for step in walkthrough {
        page.prose(&Prefix::bullet(), span(PLAIN, ""), step);
    }
}

pub fn disagreements(page: &mut Page, view: &View) {
    if !view.report.disagreements.is_empty() {
        page.heading("Reviewers disagree", "(a person should look)");
    }
    for disagreement in &view.report.disagreements {
        let facts = [
            span(LINK, format!("{}:{}", disagreement.path, disagreement.line)),
            span(PLAIN, &disagreement.description),
            span(QUIET, disagreement.findings.join(", ")),
        ];
        page.facts(&Prefix::bullet(), facts);
    }
}
