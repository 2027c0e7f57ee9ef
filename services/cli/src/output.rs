//! What goes to stdout and stderr, and the exit code.

use std::io::Write;

use reviewfleet_client::say;
use reviewfleet_domain::picture::Picture;
use reviewfleet_domain::report::{Report, Verdict};
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_report::{TextOptions, json};

use crate::args::{FailOn, Format, ReportFlags};

const WIDTHS: (usize, usize) = (60, 120);
const WIDTH_IN_LOGS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Findings = 1,
    NoReview = 2,
    Incomplete = 3,
}

impl Exit {
    pub fn of(report: &Report, fail_on: FailOn) -> Self {
        if report.verdict == Verdict::Block || (report.failing && fail_on == FailOn::Hold) {
            Self::Findings
        } else if report.complete && !report.awaits_a_gate() {
            Self::Success
        } else {
            Self::Incomplete
        }
    }
}

/// Styles reach only a terminal. A reader that has gone, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(ErrorKind::Storage, format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_as(format: Format, value: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
    print(&if format == Format::Json { json(value) } else { text() })
}

pub fn print_report(report: &Report, pictures: &[Picture], format: Format, flags: &ReportFlags) -> Result<()> {
    let narrowed = flags.owner.as_ref().map(|owner| {
        let mut narrowed = report.clone();
        narrowed.narrow_to(owner);
        if narrowed.files.is_empty() {
            say(&format!("By the base's CODEOWNERS, {owner} owns none of the changed files."));
        }
        narrowed
    });
    let report = narrowed.as_ref().unwrap_or(report);
    let width =
        terminal_size::terminal_size_of(std::io::stdout()).map_or(WIDTH_IN_LOGS, |(width, _)| usize::from(width.0));
    let options = TextOptions { width: width.clamp(WIDTHS.0, WIDTHS.1), all: flags.all };
    print(&match format {
        Format::Text => reviewfleet_report::text(report, &options),
        Format::Json => json(report),
        Format::Markdown => reviewfleet_report::markdown::report(report, flags.all),
        Format::Html => reviewfleet_report::html::file(report, pictures),
        Format::Sarif => reviewfleet_report::sarif(report),
        Format::Rdjson => reviewfleet_report::rdjson(report),
        Format::Gitlab => reviewfleet_report::gitlab(report),
    })
}

pub fn print_error(error: &Error, format: Format) {
    format!("error: {error}").lines().for_each(say);
    if format == Format::Json {
        print_error_json(error);
    }
}

pub fn print_error_json(error: &Error) {
    let _ = print(&json(&serde_json::json!({ "error": error })));
}
