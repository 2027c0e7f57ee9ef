//! The sections that list findings.

use reviewfleet_domain::report::ReportedFinding;

use super::{View, card};
use crate::page::{Lead, Page, span};
use crate::style::{GOOD, PLAIN, STRONG};
use crate::units::{counted, number};

pub fn main(page: &mut Page, view: &View) {
    let title = if view.is_dry_run() { "Findings so far" } else { "Findings" };
    cards(page, view, title, &view.shelves.main);
}

pub fn advice(page: &mut Page, view: &View) {
    cards(page, view, "Ultra's advice, which leaves the verdict alone", &view.shelves.advice);
}

pub fn just_resolved(page: &mut Page, view: &View) {
    let resolved = &view.shelves.just_resolved;
    if view.all {
        cards(page, view, "Resolved", resolved);
    } else if !resolved.is_empty() {
        page.heading("Resolved", &format!("({})", resolved.len()));
        for finding in resolved {
            card::one_line(page, &Lead::bar().then(span(GOOD, "✓")), finding);
        }
    }
}

/// What asks for no attention: in full with `--all`, and otherwise counted.
pub fn set_aside(page: &mut Page, view: &View) {
    let shelves = &view.shelves;
    let groups = shelves.set_aside();
    if view.all {
        for (title, findings) in [("Duplicates", &shelves.duplicates)].into_iter().chain(groups) {
            cards(page, view, title, findings);
        }
        return;
    }
    let groups = groups.iter().filter(|(_, findings)| !findings.is_empty());
    let mut counts: Vec<String> =
        groups.map(|(title, findings)| format!("{} {}", number(findings.len() as u64), title.to_lowercase())).collect();
    let mentioned: usize = shelves.shown().map(|leader| shelves.duplicates_of(leader).len()).sum();
    if shelves.duplicates.len() > mentioned {
        counts.push(counted((shelves.duplicates.len() - mentioned) as u64, "duplicate"));
    }
    if !counts.is_empty() {
        page.gap();
        page.facts(&Lead::new(STRONG, "Not shown:"), [span(PLAIN, counts.join(", ")), view.way_to_all()]);
    }
}

fn cards(page: &mut Page, view: &View, title: &'static str, findings: &[&ReportedFinding]) {
    if !findings.is_empty() {
        page.heading(title, &format!("({})", number(findings.len() as u64)));
    }
    for finding in findings {
        page.gap();
        card::card(page, view, finding);
    }
}
