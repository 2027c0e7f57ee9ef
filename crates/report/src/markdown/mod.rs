//! Markdown for GitHub, GitLab and Gitea. Only [`report`] ends in a newline. Put a blank line between two blocks.

mod card;
mod cohorts;
mod document;
mod inert;
mod sections;
mod words;

use reviewfleet_domain::report::{Report, ReportedFinding};

use crate::units::number;
pub use card::{finding, finding_with_place};
pub(crate) use document::within;
use document::{Document, bullets, folded};
pub(crate) use inert::phrase;
pub use inert::{code, fenced, line, prose};
use sections::View;
pub(crate) use words::{Piece, pieces};

/// Everything but the findings' bodies, in about 20,000 bytes at most.
pub fn overview(report: &Report) -> String {
    let (mut page, view) = (Document::default(), View::new(report, false));
    sections::opening(&mut page, &view);
    sections::closing(&mut page, &view);
    page.finish()
}

/// The whole report. `all` adds evidence, history and every file, and has the findings that are set aside in full.
pub fn report(report: &Report, all: bool) -> String {
    let (mut page, view) = (Document::default(), View::new(report, all));
    let shelves = &view.shelves;
    sections::opening(&mut page, &view);
    page.section(&titled("Findings", &shelves.main), cards(&view, &shelves.main));
    page.section(
        &titled("Ultra's advice, which leaves the verdict alone", &shelves.advice),
        cards(&view, &shelves.advice),
    );
    let brief = |findings: &[&ReportedFinding]| {
        if all {
            cards(&view, findings)
        } else {
            bullets(4_000, findings.iter().map(|finding| card::one_line(finding)))
        }
    };
    page.section(&titled("Resolved", &shelves.just_resolved), brief(&shelves.just_resolved));
    for (title, findings) in [("Duplicates", &shelves.duplicates)].into_iter().chain(shelves.set_aside()) {
        page.push(folded(&titled(title, findings), &brief(findings)));
    }
    sections::closing(&mut page, &view);
    page.finish() + "\n"
}

fn titled(title: &str, findings: &[&ReportedFinding]) -> String {
    format!("{title} ({})", number(findings.len() as u64))
}

fn cards(view: &View, findings: &[&ReportedFinding]) -> String {
    let card = |finding: &&ReportedFinding| {
        let mut card = Document::default();
        card.push(finding_with_place(finding));
        if view.all {
            card.push(card::background(finding));
        }
        card.finish()
    };
    findings.iter().map(card).collect::<Vec<_>>().join("\n\n---\n\n")
}
