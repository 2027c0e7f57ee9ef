//! Which findings are shown. A server applies it, and in a file the script does.

use std::collections::BTreeSet;

use maud::{Markup, html};
use reviewfleet_domain::report::ReportedFinding;
use serde::Deserialize;

use super::Context;

/// The query of a review's address. What is empty matches everything.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub priority: String,
    pub owner: String,
    pub reviewer: String,
    pub status: String,
    /// From 1.
    pub page: Option<usize>,
    /// Turns to the page that has this finding, and expands its section.
    pub finding: String,
}

struct Facet {
    name: &'static str,
    label: &'static str,
    chosen: fn(&Filter) -> &String,
    values: fn(&ReportedFinding) -> Vec<String>,
}

const FACETS: [Facet; 4] = [
    Facet {
        name: "priority",
        label: "Priority",
        chosen: |all| &all.priority,
        values: |f| vec![f.priority.to_string()],
    },
    Facet { name: "owner", label: "Owner", chosen: |all| &all.owner, values: |f| f.owners.clone() },
    Facet { name: "reviewer", label: "Reviewer", chosen: |all| &all.reviewer, values: |f| f.reviewers.clone() },
    Facet { name: "status", label: "Status", chosen: |all| &all.status, values: |f| vec![f.status.to_string()] },
];

impl Filter {
    pub fn query(&self) -> String {
        let page = self.page.map(|page| page.to_string()).unwrap_or_default();
        let chosen = FACETS.iter().map(|facet| (facet.name, (facet.chosen)(self)));
        let pairs = chosen.chain([("page", &page), ("finding", &self.finding)]).filter(|(_, value)| !value.is_empty());
        let query = serde_urlencoded::to_string(pairs.collect::<Vec<_>>()).unwrap_or_default();
        if query.is_empty() { query } else { format!("?{query}") }
    }

    pub(super) fn narrows(&self) -> bool {
        FACETS.iter().any(|facet| !(facet.chosen)(self).is_empty())
    }

    pub(super) fn matches(&self, finding: &ReportedFinding) -> bool {
        FACETS
            .iter()
            .all(|facet| (facet.chosen)(self).is_empty() || (facet.values)(finding).contains((facet.chosen)(self)))
    }
}

/// What the script filters a file's findings by.
pub(super) fn facets(finding: &ReportedFinding) -> String {
    let pairs = FACETS.iter().flat_map(|facet| (facet.values)(finding).into_iter().map(|value| (facet.name, value)));
    serde_urlencoded::to_string(pairs.collect::<Vec<_>>()).unwrap_or_default()
}

pub(super) fn form(context: &Context, count: &str) -> Markup {
    let unfiltered = context.address("#list");
    html! {
        form.filter #list action=[context.viewer.map(|_| &unfiltered)] aria-label="Filter the findings" {
            @for facet in &FACETS {
                @let chosen = (facet.chosen)(context.filter);
                @let known = context.report.findings.iter().flat_map(facet.values);
                @let values: BTreeSet<String> = known.chain([chosen.clone()]).filter(|value| !value.is_empty()).collect();
                @if !values.is_empty() {
                    label {
                        (facet.label)
                        select name=(facet.name) {
                            option value="" { "any" }
                            @for value in &values { option value=(value) selected[value == chosen] { (value) } }
                        }
                    }
                }
            }
            @if context.viewer.is_some() { button { "Filter" } }
            @if context.filter.narrows() { a href=(unfiltered) { "Clear" } }
            output { (count) }
        }
    }
}
