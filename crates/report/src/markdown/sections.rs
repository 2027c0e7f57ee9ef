//! The parts of a report other than its findings. Their size limits add up to less than 20,000 bytes.

use reviewfleet_domain::report::{Axis, AxisItem, FileStatus, Report, StopCause, Verdict};

use super::card::{self, short, short_code};
use super::cohorts::cohort;
use super::document::{Document, bullets, collapsed, dotted, joined, within};
use super::inert::{code, phrase, prose};
use crate::facts;
use crate::units::{counted, dollars, number, tokens};
use crate::view::View;

/// What to know before reading the findings.
pub fn opening(document: &mut Document, view: &View) {
    verdict(document, view);
    qualifications(document, view);
    description(document, view, &|axis| facts::approve_command(view.report, axis));
}

/// What the change does, and how its gates stand. `approve` gives the command that clears a gate, if one does.
pub fn description(document: &mut Document, view: &View, approve: &dyn Fn(&Axis) -> Option<String>) {
    let report = view.report;
    let mut summary = Document::default();
    summary.push(within(view.max_bytes(2_000), &report.summary, prose));
    summary.push(bullets(view.max_bytes(1_800), report.walkthrough.iter().map(|step| short(step))));
    document.section("Summary", summary.finish());

    let axes = facts::informative_axes(report);
    let max_bytes = view.max_bytes(2_400 / axes.len().max(1));
    document
        .section("Checks", bullets(view.max_bytes(3_400), axes.iter().map(|one| axis(one, max_bytes, approve(one)))));
    let disagreements = report.disagreements.iter().map(|disagreement| {
        dotted([short_code(&format!("{}:{}", disagreement.path, disagreement.line)), short(&disagreement.description)])
    });
    document.section("Reviewers disagree, so a person should look", bullets(view.max_bytes(1_000), disagreements));
}

pub fn reading_order(document: &mut Document, view: &View) {
    let report = view.report;
    // A single cohort that was grouped only by path would repeat the list of files.
    if report.cohorts.len() > 1 || report.cohorts.iter().any(|cohort| !cohort.from_paths) {
        let leading = report.cohorts.iter().map(cohort);
        document.section("Reading order", joined(view.max_bytes(4_200), "\n\n", leading));
    }
}

/// How to read the change, what was left out, and what it cost.
pub fn closing(document: &mut Document, view: &View) {
    let report = view.report;
    reading_order(document, view);
    let files = |status| counted(view.files(&[status]).len() as u64, "file");
    if !view.is_dry_run() {
        let title = format!("Not reviewed ({})", files(FileStatus::Unreviewed));
        document.section(&title, by_reason(view, FileStatus::Unreviewed, 1_400));
    }
    let title = format!("Skipped ({})", files(FileStatus::Skipped));
    document.push(collapsed(&title, &by_reason(view, FileStatus::Skipped, 700)));
    let groups = facts::grouped(&report.degradations, |degradation| (&degradation.pass, &degradation.message));
    let degradations = groups.iter().map(|((pass, message), alike)| {
        let times = if alike.len() > 1 { format!(" ({} times)", number(alike.len() as u64)) } else { String::new() };
        short(&format!("{pass}: {message}{times}"))
    });
    document.push(collapsed("What went worse than planned", &bullets(view.max_bytes(600), degradations)));
    document.push("---");
    document.push(footer(view));
}

pub fn verdict(document: &mut Document, view: &View) {
    let report = view.report;
    if view.is_dry_run() {
        return document.push("## Dry run");
    }
    let word = match report.verdict {
        Verdict::Ship => "Ship",
        Verdict::Hold => "Hold",
        Verdict::Incomplete => "Incomplete",
        Verdict::Block => "Block",
    };
    document.push(format!("## Verdict: {word}"));
    let reasons = joined(view.max_bytes(600), " · ", report.reasons.iter().map(|reason| short(reason)));
    document.push(dotted([reasons].into_iter().chain(report.confidence.map(|value| format!("confidence {value:.2}")))));
    let deciding: Vec<_> = view.sorted.shown().filter(|finding| facts::weighs_on_verdict(report, finding)).collect();
    document.push(bullets(view.max_bytes(2_000), deciding.into_iter().map(card::one_line)));
}

fn qualifications(document: &mut Document, view: &View) {
    let report = view.report;
    if let Some(stop) = &report.stop {
        let label = if stop.cause == StopCause::Error { "Failed" } else { "Stopped" };
        document.push(format!("**{label}:** {}", within(view.max_bytes(600), &stop.message, phrase)));
    }
    if report.model.is_none() {
        document.push(format!("**{}**", facts::NO_MODEL));
    }
    if let Some(sentence) = facts::set_aside(report) {
        document.push(within(300, &sentence, phrase));
    }
    if let Some(owner) = &report.owner {
        document.push(facts::only_owned_by(&within(100, owner, code)));
    }
    if report.round >= 2 {
        document.push(format!("**Round {}:** {}", report.round, facts::round(&view.sorted)));
    }
}

fn axis(axis: &Axis, max_bytes: usize, command: Option<String>) -> String {
    let item = |item: &AxisItem| {
        let approval = facts::approval(item).map(|text| short(&text));
        dotted([short_code(&item.path), short(&item.message), approval.unwrap_or_default()])
    };
    let name = format!("**{}{}**", short_code(&axis.name), if axis.gates { " gate" } else { "" });
    let mut lines = vec![dotted([name, facts::outcome(axis.status).to_owned(), short(&axis.summary)])];
    if !axis.items.is_empty() {
        lines.push(joined(max_bytes, "\n  - ", facts::worst_first(axis).into_iter().map(item)));
    }
    lines.extend(command.map(|command| format!("If this is intended: {}", short_code(&command))));
    lines.join("\n  - ")
}

fn by_reason(view: &View, status: FileStatus, max_bytes: usize) -> String {
    let groups = facts::files_by_reason(view.files(&[status]).into_iter());
    let groups = groups.iter().map(|(reason, files)| {
        let paths = joined(view.max_bytes(max_bytes / 5), ", ", files.iter().map(|file| code(&file.path)));
        let reason = within(view.max_bytes(max_bytes / 3), reason.trim_end_matches('.'), phrase);
        format!("{}, {reason}: {paths}", counted(files.len() as u64, "file"))
    });
    bullets(view.max_bytes(max_bytes), groups)
}

fn footer(view: &View) -> String {
    let Report { id, usage, estimate, model, head, .. } = view.report;
    let mut rows = Vec::new();
    if view.is_dry_run() {
        let size = [counted(estimate.calls, "planned call"), format!("{} tokens in", tokens(estimate.input_tokens))];
        let price = estimate.cost_usd.map(dollars).into_iter().chain(facts::cost_range(estimate));
        rows.push(("Estimate", size.into_iter().chain(price).collect()));
    } else {
        rows.push(("Files", facts::files(view.report)));
        rows.extend(model.iter().flat_map(|_| [("Calls", facts::calls(usage)), ("Cost", facts::cost(usage))]));
        let commit = (!head.is_empty()).then(|| format!("at {}", facts::short_revision(head)));
        let review = [format!("`{id}`")].into_iter().chain(commit).chain(facts::settings(view.report));
        rows.push(("Review", review.collect()));
    }
    let row = |(label, facts): &(&str, Vec<String>)| {
        format!("**{label}:** {}", dotted(facts.iter().map(|fact| within(100, fact, phrase))))
    };
    bullets(usize::MAX, rows.iter().map(row))
}
