//! The sections that list findings.

use reviewfleet_domain::report::ReportedFinding;

use super::{View, card};
use crate::facts;
use crate::page::{Page, Prefix, span};
use crate::style::{GOOD, PLAIN, STRONG};
use crate::units::{counted, number};

pub fn shown(page: &mut Page, view: &View) {
    let title = if view.is_dry_run() { "Findings so far" } else { "Findings" };
    cards(page, view, title, &view.sorted.main);
    cards(page, view, facts::ADVICE, &view.sorted.advice);
}

pub fn just_resolved(page: &mut Page, view: &View) {
    let resolved = &view.sorted.just_resolved;
    if view.all {
        cards(page, view, "Resolved", resolved);
    } else if !resolved.is_empty() {
        page.heading("Resolved", &format!("({})", resolved.len()));
        for finding in resolved {
            card::one_line(page, &Prefix::bar().then(span(GOOD, "✓")), finding);
        }
    }
}

/// Prints the findings that need no action in full with `--all`, and otherwise only counts them.
pub fn collapsed(page: &mut Page, view: &View) {
    let sorted = &view.sorted;
    let groups = sorted.collapsed();
    if view.all {
        for (title, findings) in [("Duplicates", &sorted.duplicates)].into_iter().chain(groups) {
            cards(page, view, title, findings);
        }
        return;
    }
    let groups = groups.iter().filter(|(_, findings)| !findings.is_empty());
    let mut counts: Vec<String> =
        groups.map(|(title, findings)| format!("{} {}", number(findings.len() as u64), title.to_lowercase())).collect();
    let mentioned: usize = sorted.shown().map(|leader| sorted.duplicates_of(leader).len()).sum();
    if sorted.duplicates.len() > mentioned {
        counts.push(counted((sorted.duplicates.len() - mentioned) as u64, "duplicate"));
    }
    if !counts.is_empty() {
        page.gap();
        page.facts(&Prefix::new(STRONG, "Not shown:"), [span(PLAIN, counts.join(", ")), view.show_all_command()]);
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
