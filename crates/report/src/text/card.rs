//! One finding.

use reviewfleet_review::finding::Priority;
use reviewfleet_review::report::{Delta, ReportedFinding};
use reviewfleet_review::status::Status;

use super::{View, code};
use crate::page::{DOT_WIDTH, Lead, Page, Span, span};
use crate::style::{self, LINK, PLAIN, QUIET, STRONG};

/// A title that is cut shorter than this says nothing, so its line wraps instead.
const MIN_TITLE_WIDTH: usize = 32;

pub fn card(page: &mut Page, view: &View, finding: &ReportedFinding) {
    page.block(&priority_lead(finding.priority), &[span(STRONG, &finding.title)]);
    page.facts(&Lead::bar(), labels(view, finding));
    code::excerpt(page, view, finding);
    paragraph(page, "", &finding.body);
    paragraph(page, "How it fails:", &finding.failure_scenario);
    code::suggestion(page, finding);
    if view.all {
        paragraph(page, "Reasoning:", &finding.reasoning);
    }
    page.pause();
    for note in &finding.notes {
        page.prose(&Lead::bar(), span(STRONG, "Note:"), note);
    }
    if view.all {
        history(page, finding);
    }
    page.facts(&Lead::bar(), credits(finding));
    for duplicate in view.shelves.duplicates_of(finding) {
        one_line(page, &Lead::bar().then(span(QUIET, "also")), duplicate);
    }
}

pub fn one_line(page: &mut Page, lead: &Lead, finding: &ReportedFinding) {
    let (place, id) = (place(finding), span(QUIET, &finding.id));
    let title = span(PLAIN, format!("{} {}", finding.priority, finding.title));
    let room = page.room(lead);
    let beside = room.saturating_sub(place.width() + id.width() + 2 * DOT_WIDTH);
    page.facts(lead, [title.clipped(if beside >= MIN_TITLE_WIDTH { beside } else { room }), place, id]);
}

fn priority_lead(priority: Priority) -> Lead {
    let word = match priority {
        Priority::P0 => "P0",
        Priority::P1 => "P1",
        Priority::P2 => "P2",
        Priority::P3 => "P3",
    };
    Lead::new(style::of_priority(priority), word)
}

/// `path:line` and no range, which terminals and editors can open.
fn place(finding: &ReportedFinding) -> Span {
    span(LINK, finding.line.map_or_else(|| finding.path.clone(), |line| format!("{}:{line}", finding.path)))
}

fn labels(view: &View, finding: &ReportedFinding) -> Vec<Span> {
    let mut labels = vec![place(finding)];
    if finding.on_removed_line {
        labels.push(span(PLAIN, "removed line"));
    }
    match finding.delta {
        _ if !finding.status.is_live() => {}
        Delta::New if view.report.round >= 2 => labels.push(span(STRONG, "new")),
        Delta::Carried => labels.push(span(QUIET, "carried")),
        Delta::New | Delta::Resolved => {}
    }
    labels.push(span(QUIET, format!("{} {}", finding.category.to_string().replace('_', " "), finding.kind)));
    labels.push(span(QUIET, format!("{} effort", finding.effort)));
    labels.extend(finding.duplicate_of.iter().map(|leader| span(PLAIN, format!("duplicate of {leader}"))));
    labels
}

fn paragraph(page: &mut Page, label: &str, text: &str) {
    if !text.trim().is_empty() {
        page.pause();
        page.prose(&Lead::bar(), span(STRONG, label), text);
    }
}

fn history(page: &mut Page, finding: &ReportedFinding) {
    for step in &finding.history {
        let colon = if step.reason.trim().is_empty() { "" } else { ":" };
        let label = span(STRONG, format!("{} by {}{colon}", moved(step.status), step.by));
        page.prose(&Lead::bullet(), label, &step.reason);
    }
}

fn credits(finding: &ReportedFinding) -> Vec<Span> {
    let mut credits = Vec::new();
    if !finding.reviewers.is_empty() {
        credits.push(span(QUIET, format!("found by {}", finding.reviewers.join(", "))));
    }
    // Only the steps since it last had another status still count.
    let steps = finding.history.rsplit(|step| step.status != finding.status).next().unwrap_or_default();
    let mut witnesses: Vec<&str> = steps.iter().map(|step| step.by.as_str()).collect();
    witnesses.dedup();
    let standing = match finding.status {
        status if !witnesses.is_empty() => format!("{} by {}", moved(status), witnesses.join(", ")),
        Status::Open => "unconfirmed".to_owned(),
        status => status.to_string(),
    };
    credits.push(span(QUIET, standing));
    credits.push(span(QUIET, format!("confidence {:.2}", finding.confidence)));
    credits.push(span(PLAIN, format!("id {}", finding.id)));
    credits
}

fn moved(to: Status) -> String {
    if to == Status::Open { "reopened".to_owned() } else { to.to_string() }
}
