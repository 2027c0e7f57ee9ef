//! What the review covered and what it cost.

use reviewfleet_domain::report::Report;

use super::View;
use crate::facts::{calls, cost, files, settings};
use crate::page::{Page, Prefix, span};
use crate::style::{PLAIN, QUIET};

pub fn footer(page: &mut Page, view: &View) {
    let Report { id, usage, model, .. } = view.report;
    page.gap();
    row(page, "Files ", files(view.report));
    if model.is_some() {
        row(page, "Calls ", calls(usage));
        row(page, "Cost  ", cost(usage));
    }
    row(page, "Review", [id.clone()].into_iter().chain(settings(view.report)).collect());
}

pub fn row(page: &mut Page, label: &'static str, facts: Vec<String>) {
    let prefix = Prefix::label(QUIET, label);
    if !facts.is_empty() {
        page.facts(&prefix, facts.into_iter().map(|fact| span(PLAIN, fact)));
    }
}
