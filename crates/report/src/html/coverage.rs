//! What was read, what was not and why, and what it took.

use std::collections::HashMap;

use maud::{Markup, html};
use reviewfleet_domain::report::{Cohort, File, FileStatus, Report};

use super::{Context, code, facts as fact_line, progress};
use crate::facts::{self, files_by_reason, grouped};
use crate::units::{counted, number};

/// A list that is longer starts collapsed.
const MAX_EXPANDED_FILES: usize = 12;

pub fn sections(context: &Context) -> Markup {
    let report = context.report;
    let files: HashMap<&String, &File> = report.files.iter().map(|file| (&file.path, file)).collect();
    let unread = if report.state.is_running() { "Not read yet" } else { "Not reviewed" };
    html! {
        (by_reason(context, "unreviewed", unread, FileStatus::Unreviewed))
        (by_reason(context, "skipped", "Skipped", FileStatus::Skipped))
        @if !report.degradations.is_empty() {
            section.panel #degradations {
                h2 { "Went worse than planned" }
                @for ((pass, message), alike) in grouped(&report.degradations, |one| (&one.pass, &one.message)) {
                    p { strong { (pass) @if alike.len() > 1 { ", " (alike.len()) " times" } ": " } (code::phrase(message)) }
                }
            }
        }
        @if !report.state.is_running() && report.model.is_some() {
            section.panel #chunks {
                header { h2 { (counted(report.chunks.len() as u64, "chunk")) } (fact_line(facts::settings(report))) }
                (progress::map(&report.chunks.iter().map(|chunk| chunk.state.into()).collect::<Vec<_>>(), &report.chunks))
                (progress::reused(report))
                (progress::spending(&report.usage))
            }
        }
        @if !report.cohorts.is_empty() {
            section.panel #files {
                header { h2 { (counted(report.cohorts.len() as u64, "cohort")) } (fact_line(self::files(report))) }
                @for cohort in &report.cohorts {
                    details.row open[report.files.len() <= MAX_EXPANDED_FILES] {
                        summary { strong { (cohort.name) } " · " (counted(cohort.files.len() as u64, "file")) }
                        ol.paths {
                            @for file in cohort.files.iter().filter_map(|path| files.get(path)) {
                                li {
                                    (file.path)
                                    small {
                                        "+" (file.additions) " -" (file.deletions) " · " (file.status)
                                        @for note in &file.notes { " · " (note) }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Such as "3 files reviewed", "1 skipped", "+50 -5".
pub fn files(report: &Report) -> Vec<String> {
    let mut facts = facts::files(report);
    if let Some((count, status)) = facts[0].split_once(' ').filter(|_| !report.files.is_empty()) {
        facts[0] = format!("{count} {} {status}", if count == "1" { "file" } else { "files" });
    }
    facts
}

pub fn about(cohort: &Cohort) -> Markup {
    let impact = (cohort.impact > 0).then(|| counted(cohort.impact.into(), "dependant"));
    let origin = cohort.from_paths.then(|| "grouped by path".to_owned());
    fact_line([counted(cohort.files.len() as u64, "file")].into_iter().chain(impact).chain(origin))
}

fn by_reason(context: &Context, id: &str, title: &str, status: FileStatus) -> Markup {
    let groups = files_by_reason(context.report.files.iter().filter(|file| file.status == status));
    html! {
        @if !groups.is_empty() {
            section.panel id=(id) {
                h2 { (title) }
                @for (reason, files) in &groups {
                    details.row open[files.len() <= MAX_EXPANDED_FILES] {
                        summary { strong { (code::phrase(reason)) } " · " (number(files.len() as u64)) }
                        ul.paths {
                            @for file in files {
                                li { (file.path) @if let Some(why) = facts::own_reason(file, reason) { small { (why) } } }
                            }
                        }
                    }
                }
            }
        }
    }
}
