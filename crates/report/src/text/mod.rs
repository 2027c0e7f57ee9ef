//! The report for a terminal. Each section is one function, and prints nothing when it has nothing to say.

mod axes;
mod card;
mod code;
mod findings;
mod footer;
mod gaps;
mod header;
mod overview;
mod plan;

use reviewfleet_domain::report::Report;

use crate::page::{Page, Prefix, Span, span};
use crate::style::{LINK, QUIET};
use crate::units::number;
use crate::view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextOptions {
    /// In columns, of which at least 40 are used. Only a path or an id that is longer runs over.
    pub width: usize,
    /// Also print folded, duplicate, refuted and dismissed findings, all evidence and history, and every file.
    pub all: bool,
}

type Section = fn(&mut Page, &View);

const REVIEW: &[Section] = &[
    header::verdict,
    header::subject,
    header::owner,
    header::unread,
    header::stop,
    header::round,
    overview::summary,
    axes::axes,
    overview::disagreements,
    findings::shown,
    findings::just_resolved,
    findings::collapsed,
    gaps::unreviewed,
    gaps::skipped,
    plan::second_readings,
    gaps::degradations,
    footer::footer,
];

const DRY_RUN: &[Section] = &[
    plan::headline,
    header::subject,
    header::unread,
    header::stop,
    plan::to_read,
    plan::reused,
    gaps::skipped,
    plan::chunks,
    plan::second_readings,
    axes::axes,
    findings::shown,
    findings::collapsed,
    gaps::degradations,
    plan::estimate,
];

/// The report with ANSI styles, which the caller strips when it does not write to a terminal.
pub fn text(report: &Report, options: &TextOptions) -> String {
    let view = View::new(report, options.all);
    let sections: &[Section] = if view.is_empty_change() {
        &[header::empty_change]
    } else if view.is_dry_run() {
        DRY_RUN
    } else {
        REVIEW
    };
    let mut page = Page::new(options.width);
    for section in sections {
        section(&mut page, &view);
    }
    page.finish()
}

impl View<'_> {
    /// A review that failed or has not begun may have no files either, but its change is not known to be empty.
    fn is_empty_change(&self) -> bool {
        let Report { files, findings, stop, state, .. } = self.report;
        self.report.owner.is_none() && files.is_empty() && findings.is_empty() && stop.is_none() && !state.is_running()
    }

    /// The items to print, and those to count. One item over the limit is printed, since "1 more" is no shorter.
    fn bounded<'t, T>(&self, items: &'t [T], limit: usize) -> (&'t [T], &'t [T]) {
        items.split_at(if self.all || items.len() <= limit + 1 { items.len() } else { limit })
    }

    /// How to see what is left out. Nothing of a dry run is stored, so it cannot be shown again.
    fn show_all_command(&self) -> Span {
        let show = format!("reviewfleet show {} --all", self.report.id);
        span(LINK, if self.is_dry_run() { "--format json" } else { &show })
    }
}

fn and_more(page: &mut Page, prefix: &Prefix, count: usize) {
    if count > 0 {
        page.line(prefix, &[span(QUIET, format!("… and {} more", number(count as u64)))]);
    }
}
