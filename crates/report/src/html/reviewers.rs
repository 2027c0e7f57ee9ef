//! What each reviewer found by itself, before anything was grouped or folded.

use maud::{Markup, html};

use super::{Context, Filter, card, facts as fact_line};
use crate::facts::{self, grouped};
use crate::units::{counted, number};

const MAX_FINDINGS: usize = 25;

pub fn sections(context: &Context) -> Markup {
    let report = context.report;
    let credited =
        report.findings.iter().flat_map(|finding| finding.reviewers.iter().map(move |name| (name, Some(finding))));
    let silent = report.chunks.iter().flat_map(|chunk| &chunk.reviewers).map(|name| (name, None));
    let mut reviewers = grouped(credited.chain(silent), |(name, _)| *name);
    reviewers.sort_by_key(|(name, _)| *name);
    let read_twice = facts::read_twice(report);
    html! {
        @if !read_twice.is_empty() {
            section.panel {
                h2 { "Read twice" }
                @for (reasons, paths) in &read_twice {
                    details {
                        summary { (reasons) ": " (counted(paths.len() as u64, "file")) }
                        ul { @for path in paths { li { code { (path) } } } }
                    }
                }
            }
        }
        @for (name, entries) in &reviewers {
            @let findings: Vec<_> = entries.iter().flat_map(|(_, finding)| *finding).collect();
            @let statuses = grouped(&findings, |finding| facts::status_word(finding)).into_iter();
            section.panel.reviewer {
                header {
                    h2 { (name) }
                    (fact_line(statuses.map(|(status, alike)| format!("{} {status}", number(alike.len() as u64)))))
                }
                @if findings.is_empty() { p.quiet { (context.nothing_found()) "." } }
                ul.mentions {
                    @for finding in findings.iter().take(MAX_FINDINGS) { li { (context.mention(finding)) (card::status(finding)) } }
                }
                @if findings.len() > MAX_FINDINGS {
                    @let all = format!("All {}", counted(findings.len() as u64, "finding"));
                    @let filter = Filter { reviewer: name.to_string(), ..Filter::default() };
                    @match context.viewer {
                        Some(_) => p { a href={ (context.address(&filter.query())) "#list" } { (all) } },
                        None => p { (all) " are under " a href="#list" { "the filter" } "." },
                    }
                }
            }
        }
        @if reviewers.is_empty() { p.quiet { "No reviewer had anything to read in this round." } }
    }
}
