//! What each reviewer found by itself, before anything was grouped or folded.

use maud::{Markup, html};

use super::{Context, Filter, card, facts as fact_line};
use crate::facts::grouped;
use crate::units::{counted, number};

const MAX_FINDINGS: usize = 25;

pub fn sections(context: &Context) -> Markup {
    let report = context.report;
    let credited =
        report.findings.iter().flat_map(|finding| finding.reviewers.iter().map(move |name| (name, Some(finding))));
    let silent = report.chunks.iter().flat_map(|chunk| &chunk.reviewers).map(|name| (name, None));
    let mut reviewers = grouped(credited.chain(silent), |(name, _)| *name);
    reviewers.sort_by_key(|(name, _)| *name);
    html! {
        @for (name, entries) in &reviewers {
            @let findings: Vec<_> = entries.iter().flat_map(|(_, finding)| *finding).collect();
            @let statuses = grouped(&findings, |finding| finding.status.to_string()).into_iter();
            section.panel.reviewer {
                header {
                    h2 { (name) }
                    (fact_line(statuses.map(|(status, alike)| format!("{} {status}", number(alike.len() as u64)))))
                }
                @if findings.is_empty() { p.quiet { (context.nothing_found()) "." } }
                ul.mentions {
                    @for finding in findings.iter().take(MAX_FINDINGS) { li { (context.mention(finding)) (card::status(finding.status)) } }
                }
                @if findings.len() > MAX_FINDINGS {
                    @let all = format!("All {}", counted(findings.len() as u64, "finding"));
                    @let filter = Filter { reviewer: name.to_string(), ..Filter::default() };
                    @match context.viewer {
                        Some(_) => p { a href={ (context.address("", &filter)) "#list" } { (all) } },
                        None => p { (all) " are under " a href="#list" { "the filter" } "." },
                    }
                }
            }
        }
        @if reviewers.is_empty() { p.quiet { "No reviewer had anything to read in this round." } }
    }
}
