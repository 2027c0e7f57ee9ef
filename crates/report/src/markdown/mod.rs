//! Markdown for GitHub, GitLab and Gitea. Only [`report`] ends in a newline. Put a blank line between two blocks.

mod card;
mod cohorts;
mod document;
mod inert;
pub mod pull_request;
mod sections;
mod words;

use reviewfleet_domain::report::{Report, ReportedFinding};

use crate::facts;
use crate::units::number;
use crate::view::View;
pub use card::{finding, finding_with_place};
pub(crate) use document::within;
use document::{Document, bullets, collapsed};
pub(crate) use inert::phrase;
pub use inert::{code, fenced, line, prose};
pub(crate) use words::{Segment, segments};

/// The whole report. `all` adds evidence, history and every file, and shows the collapsed findings in full.
pub fn report(report: &Report, all: bool) -> String {
    let (mut document, view) = (Document::default(), View::new(report, all));
    let sorted = &view.sorted;
    sections::opening(&mut document, &view);
    for (title, findings) in [("Findings", &sorted.main), (facts::ADVICE, &sorted.advice)] {
        document.section(&titled(title, findings), cards(&view, findings));
    }
    let brief = |findings: &[&ReportedFinding]| {
        if all {
            cards(&view, findings)
        } else {
            bullets(4_000, findings.iter().map(|finding| card::one_line(finding)))
        }
    };
    document.section(&titled("Resolved", &sorted.just_resolved), brief(&sorted.just_resolved));
    for (title, findings) in [("Duplicates", &sorted.duplicates)].into_iter().chain(sorted.collapsed()) {
        document.push(collapsed(&titled(title, findings), &brief(findings)));
    }
    sections::closing(&mut document, &view);
    document.finish() + "\n"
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
