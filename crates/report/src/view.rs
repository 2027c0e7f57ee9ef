//! A report as the terminal and Markdown formats show it.

use reviewfleet_domain::report::{File, FileStatus, Report, ReviewState};

use crate::sorted::SortedFindings;

pub struct View<'a> {
    pub report: &'a Report,
    pub sorted: SortedFindings<'a>,
    /// Whether to show everything, without cutting any list short.
    pub all: bool,
}

impl<'a> View<'a> {
    pub fn new(report: &'a Report, all: bool) -> Self {
        Self { report, sorted: SortedFindings::of(&report.findings), all }
    }

    pub fn is_dry_run(&self) -> bool {
        self.report.state == ReviewState::Planned
    }

    pub fn files(&self, statuses: &[FileStatus]) -> Vec<&File> {
        self.report.files.iter().filter(|file| statuses.contains(&file.status)).collect()
    }

    pub fn max_bytes(&self, usual: usize) -> usize {
        if self.all { usize::MAX } else { usual }
    }
}
