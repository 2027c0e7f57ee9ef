//! One finding.

use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::report::{Delta, ReportedFinding};

use super::{View, code};
use crate::facts;
use crate::page::{DOT_WIDTH, Page, Prefix, Span, span};
use crate::style::{self, LINK, PLAIN, QUIET, STRONG};

/// A title that is cut shorter than this says nothing, so its line wraps instead.
const MIN_TITLE_WIDTH: usize = 32;
const MAX_OTHER_PLACES: usize = 5;

pub fn card(page: &mut Page, view: &View, finding: &ReportedFinding) {
    page.block(&priority_prefix(finding.priority), &[span(STRONG, &finding.title)]);
    page.facts(&Prefix::bar(), labels(view, finding));
    code::excerpt(page, view, finding);
    paragraph(page, "", &finding.body);
    paragraph(page, "How it fails:", &finding.failure_scenario);
    code::suggestion(page, finding);
    if view.all {
        paragraph(page, "Evidence:", &finding.reasoning);
    }
    page.pause();
    if !finding.also_at.is_empty() {
        let (shown, rest) = view.bounded(&finding.also_at, MAX_OTHER_PLACES);
        let places = shown.iter().map(|place| span(LINK, format!("{}:{}", place.path, place.line)));
        let more = (!rest.is_empty()).then(|| span(QUIET, format!("and {} more", rest.len())));
        page.facts(&Prefix::bar().then(span(STRONG, "Also at:")), places.chain(more));
    }
    for note in &finding.notes {
        page.prose(&Prefix::bar(), span(STRONG, "Note:"), note);
    }
    if view.all {
        for step in &finding.history {
            let colon = if step.reason.trim().is_empty() { "" } else { ":" };
            page.prose(&Prefix::bullet(), span(STRONG, format!("{}{colon}", facts::step_label(step))), &step.reason);
        }
    }
    let credits = facts::credits(finding).into_iter().map(|credit| span(QUIET, credit));
    page.facts(&Prefix::bar(), credits.chain([span(PLAIN, format!("id {}", finding.id))]));
    for duplicate in view.sorted.duplicates_of(finding) {
        one_line(page, &Prefix::bar().then(span(QUIET, "also")), duplicate);
    }
}

pub fn one_line(page: &mut Page, prefix: &Prefix, finding: &ReportedFinding) {
    let (place, id) = (span(LINK, facts::place(finding)), span(QUIET, &finding.id));
    let title = span(PLAIN, format!("{} {}", finding.priority, finding.title));
    let room = page.room(prefix);
    let beside = room.saturating_sub(place.width() + id.width() + 2 * DOT_WIDTH);
    page.facts(prefix, [title.clipped(if beside >= MIN_TITLE_WIDTH { beside } else { room }), place, id]);
}

fn priority_prefix(priority: Priority) -> Prefix {
    let word = match priority {
        Priority::P0 => "P0",
        Priority::P1 => "P1",
        Priority::P2 => "P2",
        Priority::P3 => "P3",
    };
    Prefix::new(style::of_priority(priority), word)
}

fn labels(view: &View, finding: &ReportedFinding) -> Vec<Span> {
    let mut labels = vec![span(LINK, facts::place(finding))];
    if finding.on_removed_line {
        labels.push(span(PLAIN, "removed line"));
    }
    match finding.delta {
        _ if !finding.status.is_live() => {}
        Delta::New if view.report.round >= 2 => labels.push(span(STRONG, "new")),
        Delta::Carried => labels.push(span(QUIET, "carried")),
        Delta::New | Delta::Resolved => {}
    }
    labels.extend(facts::kind_and_effort(finding).map(|fact| span(QUIET, fact)));
    labels.extend((!finding.owners.is_empty()).then(|| span(PLAIN, format!("owned by {}", finding.owners.join(", ")))));
    labels.extend(finding.duplicate_of.iter().map(|leader| span(PLAIN, format!("duplicate of {leader}"))));
    labels
}

fn paragraph(page: &mut Page, label: &str, text: &str) {
    if !text.trim().is_empty() {
        page.pause();
        page.prose(&Prefix::bar(), span(STRONG, label), text);
    }
}
