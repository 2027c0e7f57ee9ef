//! The first lines: the verdict, what it is about, and what qualifies it.

use reviewfleet_domain::report::{Report, StopCause, Verdict};

use super::View;
use crate::facts::{self, short_revision};
use crate::page::{Lead, Page, span};
use crate::style::{self, BAD, PLAIN, QUIET, STRONG, WARNING};

pub fn verdict(page: &mut Page, view: &View) {
    let reasons = view.report.reasons.iter().map(|reason| span(STRONG, reason));
    let confidence = view.report.confidence.map(|confidence| span(PLAIN, format!("confidence {confidence:.2}")));
    page.facts(&verdict_lead(view.report.verdict), reasons.chain(confidence));
}

pub fn empty_change(page: &mut Page, view: &View) {
    let lead = if view.is_dry_run() { Lead::new(STRONG, "DRY RUN ") } else { verdict_lead(view.report.verdict) };
    page.line(&lead, &[span(PLAIN, "the change is empty: nothing to review")]);
}

fn verdict_lead(verdict: Verdict) -> Lead {
    let word = match verdict {
        Verdict::Ship => "SHIP ",
        Verdict::Hold => "HOLD ",
        Verdict::Incomplete => "INCOMPLETE ",
        Verdict::Block => "BLOCK ",
    };
    Lead::new(style::of_verdict(verdict).bold(), word)
}

pub fn subject(page: &mut Page, view: &View) {
    let Report { title, change, base, head, .. } = view.report;
    let range =
        (!base.is_empty() && !head.is_empty()).then(|| format!("{}..{}", short_revision(base), short_revision(head)));
    let change = if change == title { "" } else { change };
    let facts = [span(PLAIN, title), span(QUIET, change), span(QUIET, range.unwrap_or_default())];
    if facts.iter().any(|fact| fact.width() > 0) {
        page.facts(&Lead::bar(), facts);
    }
}

pub fn owner(page: &mut Page, view: &View) {
    if let Some(owner) = &view.report.owner {
        page.prose(
            &Lead::bar(),
            span(PLAIN, ""),
            &format!("Only what {owner} owns is shown. The verdict is that of the whole change."),
        );
    }
}

pub fn no_model(page: &mut Page, view: &View) {
    if view.report.model.is_none() {
        page.line(&Lead::bar(), &[span(WARNING, "Only the checks that need no model ran.")]);
    }
}

pub fn set_aside(page: &mut Page, view: &View) {
    if let Some(sentence) = facts::set_aside(view.report) {
        page.prose(&Lead::bar(), span(PLAIN, ""), &sentence);
    }
}

pub fn stop(page: &mut Page, view: &View) {
    let Some(stop) = &view.report.stop else { return };
    let lead = match stop.cause {
        StopCause::Error => Lead::new(BAD.bold(), "Failed:"),
        _ => Lead::new(WARNING.bold(), "Stopped:"),
    };
    page.gap();
    page.prose(&lead, span(PLAIN, ""), &stop.message);
}

pub fn round(page: &mut Page, view: &View) {
    if view.report.round < 2 {
        return;
    }
    let counts = format!("{}: {}", view.report.round, facts::round(&view.shelves));
    page.gap();
    page.line(&Lead::new(STRONG, "Round"), &[span(STRONG, counts)]);
}
