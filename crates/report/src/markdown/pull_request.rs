//! The summary on a pull request. Its reader is the author, so it names no setting and gives no operator's advice.

use reviewfleet_domain::publication::Override;
use reviewfleet_domain::report::{Axis, FileStatus, Report, ReportedFinding, StopCause};
use reviewfleet_domain::status::Status;

use super::card::{self, short};
use super::document::{Document, bullets, collapsed, dotted, joined};
use super::inert::code;
use super::sections;
use crate::facts;
use crate::units::counted;
use crate::view::View;

const LIST_BYTES: usize = 3_000;
const PATH_BYTES: usize = 700;

/// What the summary says beside the report.
#[derive(Default)]
pub struct Context<'a> {
    /// The findings that were first posted for this commit, unless it is the first to be published.
    pub new: Vec<&'a ReportedFinding>,
    /// The findings that were posted, and that this commit has fixed.
    pub fixed: Vec<&'a ReportedFinding>,
    /// The findings that were posted, and that a person has dismissed or marked as resolved.
    pub closed_by_people: Vec<&'a ReportedFinding>,
    /// How many findings are held back because nobody has confirmed them.
    pub unconfirmed: usize,
    pub overridden: Option<&'a Override>,
    pub is_advisory: bool,
    /// The bot follows this pull request, so a comment can be a command.
    pub takes_commands: bool,
    /// The pull request's head, if that is not the reviewed commit.
    pub later_head: Option<&'a str>,
}

/// All of the summary but the findings that it sets out and its footer, in about 30,000 bytes at most.
pub fn introduction(report: &Report, context: &Context) -> String {
    let (mut document, view) = (Document::default(), View::new(report, false));
    sections::verdict(&mut document, &view);
    qualifications(&mut document, report, context);
    for (title, findings) in [("New since the last push", &context.new), ("Fixed since the last push", &context.fixed)]
    {
        let lines = findings.iter().map(|finding| card::one_line(finding));
        document.section(&format!("{title} ({})", findings.len()), bullets(LIST_BYTES, lines));
    }
    let approve = |axis: &Axis| {
        let command = facts::approve_command(report, axis)?;
        Some(if context.takes_commands { format!("/reviewfleet approve {} REASON", axis.name) } else { command })
    };
    sections::description(&mut document, &view, &approve);
    sections::reading_order(&mut document, &view);

    let list = |status| {
        let files = view.files(&[status]);
        (counted(files.len() as u64, "file"), joined(PATH_BYTES, ", ", files.iter().map(|file| code(&file.path))))
    };
    let ((unread, unread_paths), (skipped, skipped_paths)) = (list(FileStatus::Unreviewed), list(FileStatus::Skipped));
    document.section(&format!("Not read ({unread})"), unread_paths);
    document.push(collapsed(&format!("Skipped on purpose ({skipped})"), &skipped_paths));
    let closed = context.closed_by_people.iter().map(|finding| dotted([card::one_line(finding), closing(finding)]));
    let title = format!("Dismissed or marked as resolved ({})", context.closed_by_people.len());
    document.push(collapsed(&title, &bullets(LIST_BYTES, closed)));
    document.finish()
}

/// A finding that has no comment on its line. A minor one opens on a click.
pub fn finding(finding: &ReportedFinding) -> String {
    if finding.folded {
        return format!(
            "{}\n\n{}",
            card::one_line(finding),
            collapsed("A minor finding", &card::below_headline(finding))
        );
    }
    let preface = if finding.advice { "_Advice, which does not affect the verdict._\n\n" } else { "" };
    format!("{preface}{}", card::finding_with_place(finding))
}

/// One line that says who closed a finding, and why.
pub fn closing(finding: &ReportedFinding) -> String {
    let (by, reason) = finding.history.last().map_or(("", ""), |step| (&*step.by, &*step.reason));
    let what = match finding.status {
        Status::Dismissed => "Dismissed",
        Status::Refuted => "Refuted",
        _ => "Marked as resolved",
    };
    let reason = if reason.is_empty() { ".".to_owned() } else { format!(": {}", short(reason)) };
    let by = if by.is_empty() { String::new() } else { format!(" by {}", short(by)) };
    format!("**{what}**{by}{reason}")
}

pub fn short_commit(commit: &str) -> String {
    code(&format!("{commit:.12}"))
}

fn qualifications(document: &mut Document, report: &Report, context: &Context) {
    if let Some(Override { by, reason }) = context.overridden {
        document.push(format!("**Overridden** for this commit by {}: {}", short(by), short(reason)));
    } else if context.is_advisory {
        document.push("This review is advisory, so it does not prevent merging.");
    }
    if let Some(head) = context.later_head {
        let (then, now) = (short_commit(&report.head), short_commit(head));
        document.push(format!("**This is a review of {then}.** The head is now {now}."));
    }
    let why = report.stop.as_ref().map(|stop| match stop.cause {
        StopCause::CostCap | StopCause::TokenCap => "The review used up its budget before it could finish.",
        StopCause::Error => "The review failed, through no fault of this change.",
        StopCause::Cancelled | StopCause::Interrupted | StopCause::Superseded => {
            "The review was stopped before it could finish."
        }
    });
    let why = why.or(report.model.is_none().then_some(facts::NO_MODEL));
    // Without a model, another try would end in the same way.
    let may_go_on = context.takes_commands && !report.complete && report.model.is_some();
    let retry = may_go_on.then_some("Comment `/reviewfleet review` to try the rest again.");
    document.push(why.into_iter().chain(retry).collect::<Vec<_>>().join(" "));
    if context.unconfirmed > 0 {
        document.push(format!("Not posted here: {}.", counted(context.unconfirmed as u64, "unconfirmed finding")));
    }
}
