//! A dry run: what a review would read, and at what price.

use reviewfleet_domain::report::{File, FileStatus, Report};

use super::footer::row;
use super::{View, and_more};
use crate::facts::{UNKNOWN_PRICES, cost_range, line_counts, read_twice, settings};
use crate::page::{Page, Prefix, span};
use crate::style::{PLAIN, QUIET, STRONG};
use crate::units::{counted, dollars, number, tokens};

const MAX_FILES: usize = 12;
const MAX_REUSED_FILES: usize = 4;
const MAX_CHUNKS: usize = 8;

pub fn headline(page: &mut Page, view: &View) {
    let (to_read, all) = (number(files_to_read(view).len() as u64), counted(view.report.files.len() as u64, "file"));
    let facts = [span(STRONG, format!("would read {to_read} of {all}")), span(PLAIN, "no model was called")];
    page.facts(&Prefix::new(STRONG, "DRY RUN "), facts);
}

/// In a plan a file is unreviewed because its turn has not come, unless there is no model to read it.
fn files_to_read<'a>(view: &'a View) -> Vec<&'a File> {
    let statuses = [FileStatus::Reviewed, FileStatus::Unreviewed];
    if view.report.model.is_some() { view.files(&statuses) } else { Vec::new() }
}

pub fn to_read(page: &mut Page, view: &View) {
    files(page, view, "To read", &files_to_read(view), MAX_FILES);
    if view.report.model.is_none() {
        super::gaps::unreviewed(page, view);
    }
}

pub fn reused(page: &mut Page, view: &View) {
    files(page, view, "Reused from an earlier round", &view.files(&[FileStatus::Reused]), MAX_REUSED_FILES);
    files(page, view, "Repeating another file's hunks", &view.files(&[FileStatus::Repeated]), MAX_REUSED_FILES);
}

fn files(page: &mut Page, view: &View, title: &'static str, files: &[&File], limit: usize) {
    if files.is_empty() {
        return;
    }
    page.heading(title, &format!("({}, {})", counted(files.len() as u64, "file"), line_counts(files.iter().copied())));
    let (named, others) = view.bounded(files, limit);
    for file in named {
        page.line(&Prefix::bullet(), &[span(PLAIN, &file.path), span(QUIET, line_counts([*file].into_iter()))]);
    }
    and_more(page, &Prefix::bar(), others.len());
}

pub fn chunks(page: &mut Page, view: &View) {
    let chunks = &view.report.chunks;
    if chunks.is_empty() {
        return;
    }
    page.heading("Chunks", &format!("({}, the riskiest first)", number(chunks.len() as u64)));
    let (named, others) = view.bounded(chunks, MAX_CHUNKS);
    for chunk in named {
        let files = match chunk.files.as_slice() {
            [first, rest @ ..] if !rest.is_empty() => format!("{first} and {} more", number(rest.len() as u64)),
            files => files.concat(),
        };
        let size = format!("{} tokens", tokens(chunk.tokens));
        page.facts(&Prefix::bullet(), [span(PLAIN, files), span(QUIET, size), span(QUIET, chunk.reviewers.join(", "))]);
    }
    and_more(page, &Prefix::bar(), others.len());
}

pub fn second_readings(page: &mut Page, view: &View) {
    let by_reason = read_twice(view.report);
    if !by_reason.is_empty() {
        page.heading("Read twice", "(by a second reader, who looks at what else is affected)");
    }
    for (reasons, paths) in by_reason {
        let (named, others) = view.bounded(&paths, MAX_REUSED_FILES);
        let more = (!others.is_empty()).then(|| span(QUIET, format!("and {} more", number(others.len() as u64))));
        let prefix = Prefix::bullet().then(span(STRONG, format!("{reasons}:")));
        page.facts(&prefix, named.iter().map(|path| span(PLAIN, *path)).chain(more));
    }
}

pub fn estimate(page: &mut Page, view: &View) {
    let Report { estimate, usage, model, .. } = view.report;
    if model.is_none() {
        return;
    }
    let calls = vec![
        format!("{} planned", number(estimate.calls)),
        format!("about {} tokens in", tokens(estimate.input_tokens)),
        format!("{} out", tokens(estimate.output_tokens)),
    ];
    let price = match (estimate.cost_usd, usage.max_cost_usd) {
        (Some(cost), Some(cap)) if cost > cap => format!("about {}, over the {} cap", dollars(cost), dollars(cap)),
        (Some(cost), Some(cap)) => format!("about {} of a {} cap", dollars(cost), dollars(cap)),
        (Some(cost), None) => format!("about {}", dollars(cost)),
        (None, _) => UNKNOWN_PRICES.to_owned(),
    };
    let basis = match estimate.recent_reviews {
        0 => "typical rates".to_owned(),
        reviews => counted(reviews.into(), "recent review"),
    };
    page.heading("Estimate", &format!("(with lookups and verification, from {basis})"));
    row(page, "Calls", calls);
    row(page, "Price", [price].into_iter().chain(cost_range(estimate)).collect());
    row(page, "Model", settings(view.report));
}
