//! The first lines: the verdict, what it is about, and what qualifies it.

use reviewfleet_domain::report::{Report, StopCause, Verdict};

use super::View;
use crate::facts;
use crate::page::{Page, Prefix, span};
use crate::style::{self, BAD, PLAIN, QUIET, STRONG, WARNING};

pub fn verdict(page: &mut Page, view: &View) {
    let reasons = view.report.reasons.iter().map(|reason| span(STRONG, reason));
    let confidence = view.report.confidence.map(|confidence| span(PLAIN, format!("confidence {confidence:.2}")));
    page.facts(&verdict_prefix(view.report.verdict), reasons.chain(confidence));
}

pub fn empty_change(page: &mut Page, view: &View) {
    let prefix = if view.is_dry_run() { Prefix::new(STRONG, "DRY RUN ") } else { verdict_prefix(view.report.verdict) };
    page.line(&prefix, &[span(PLAIN, "the change is empty: nothing to review")]);
}

fn verdict_prefix(verdict: Verdict) -> Prefix {
    let word = match verdict {
        Verdict::Ship => "SHIP ",
        Verdict::Hold => "HOLD ",
        Verdict::Incomplete => "INCOMPLETE ",
        Verdict::Block => "BLOCK ",
    };
    Prefix::new(style::of_verdict(verdict).bold(), word)
}

pub fn subject(page: &mut Page, view: &View) {
    let Report { title, change, .. } = view.report;
    let range = facts::range(view.report);
    let change = if change == title { "" } else { change };
    let facts = [span(PLAIN, title), span(QUIET, change), span(QUIET, range.unwrap_or_default())];
    if facts.iter().any(|fact| fact.width() > 0) {
        page.facts(&Prefix::bar(), facts);
    }
}

pub fn owner(page: &mut Page, view: &View) {
    if let Some(owner) = &view.report.owner {
        page.prose(&Prefix::bar(), span(PLAIN, ""), &facts::only_owned_by(owner));
    }
}

pub fn unread(page: &mut Page, view: &View) {
    if view.report.model.is_none() {
        page.line(&Prefix::bar(), &[span(WARNING, facts::NO_MODEL)]);
    }
    if let Some(sentence) = facts::set_aside(view.report) {
        page.prose(&Prefix::bar(), span(PLAIN, ""), &sentence);
    }
}

pub fn stop(page: &mut Page, view: &View) {
    let Some(stop) = &view.report.stop else { return };
    let prefix = match stop.cause {
        StopCause::Error => Prefix::new(BAD.bold(), "Failed:"),
        _ => Prefix::new(WARNING.bold(), "Stopped:"),
    };
    page.gap();
    page.prose(&prefix, span(PLAIN, ""), &stop.message);
}

pub fn round(page: &mut Page, view: &View) {
    if view.report.round < 2 {
        return;
    }
    let counts = format!("{}: {}", view.report.round, facts::round(&view.sorted));
    page.gap();
    page.line(&Prefix::new(STRONG, "Round"), &[span(STRONG, counts)]);
}
