//! What the review did not read, and what went worse than planned.

use reviewfleet_domain::report::{File, FileStatus};

use super::{View, and_more};
use crate::facts::{files_by_reason, grouped, own_reason};
use crate::page::{Page, Prefix, span};
use crate::style::{PLAIN, QUIET, STRONG};
use crate::units::{counted, number};

const MAX_REASONS: usize = 6;
const MAX_UNREVIEWED_PATHS: usize = 5;
const MAX_SKIPPED_PATHS: usize = 2;
const MAX_DEGRADATIONS: usize = 5;

pub fn unreviewed(page: &mut Page, view: &View) {
    by_reason(page, view, "Not reviewed", &view.files(&[FileStatus::Unreviewed]), MAX_UNREVIEWED_PATHS);
}

pub fn skipped(page: &mut Page, view: &View) {
    by_reason(page, view, "Skipped", &view.files(&[FileStatus::Skipped]), MAX_SKIPPED_PATHS);
}

fn by_reason(page: &mut Page, view: &View, title: &'static str, files: &[&File], max_paths: usize) {
    if files.is_empty() {
        return;
    }
    page.heading(title, &format!("({})", counted(files.len() as u64, "file")));
    let groups = files_by_reason(files.iter().copied());
    let (groups, other_groups) = view.bounded(&groups, MAX_REASONS);
    let mut is_cut = !other_groups.is_empty();
    for (title, files) in groups {
        let (named, others) = view.bounded(files, max_paths);
        let reason = span(PLAIN, format!("{} ({}):", title.trim_end_matches('.'), number(files.len() as u64)));
        if view.all {
            page.block(&Prefix::bullet(), &[reason]);
            for file in named {
                let entry = own_reason(file, title).map_or(file.path.clone(), |why| format!("{} ({why})", file.path));
                page.line(&Prefix::bar().then(span(PLAIN, " ")), &[span(QUIET, entry)]);
            }
        } else {
            let paths = named.iter().map(|file| file.path.as_str()).collect::<Vec<_>>().join(", ");
            let more = (!others.is_empty()).then(|| format!("and {} more", number(others.len() as u64)));
            page.line(&Prefix::bullet(), &[reason, span(QUIET, paths), span(QUIET, more.unwrap_or_default())]);
        }
        is_cut |= !others.is_empty();
    }
    if !other_groups.is_empty() {
        let files = counted(other_groups.iter().map(|(_, files)| files.len() as u64).sum(), "file");
        let reasons = counted(other_groups.len() as u64, "other reason");
        page.line(&Prefix::bullet(), &[span(PLAIN, format!("{files} for {reasons}"))]);
    }
    if is_cut {
        page.facts(&Prefix::bar().then(span(QUIET, "Every file:")), [view.show_all_command()]);
    }
}

pub fn degradations(page: &mut Page, view: &View) {
    let degradations = &view.report.degradations;
    if degradations.is_empty() {
        return;
    }
    page.heading("Went worse than planned", &format!("({})", number(degradations.len() as u64)));
    let groups = grouped(degradations, |degradation| (&degradation.pass, &degradation.message));
    let (groups, others) = view.bounded(&groups, MAX_DEGRADATIONS);
    for ((pass, message), alike) in groups {
        let times = if alike.len() > 1 { format!(", {} times", number(alike.len() as u64)) } else { String::new() };
        page.prose(&Prefix::bullet(), span(STRONG, format!("{pass}{times}:")), message);
    }
    and_more(page, &Prefix::bar(), others.iter().map(|(_, alike)| alike.len()).sum());
}
