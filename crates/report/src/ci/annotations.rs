//! What a CI system is told: the findings that ask for action, the gates that do not pass, and what was not read.

use reviewfleet_domain::axis::AxisStatus;
use reviewfleet_domain::digest;
use reviewfleet_domain::finding::{Category, Priority};
use reviewfleet_domain::report::{Axis, AxisItem, File, FileStatus, Report, ReportedFinding, ReviewState, Verdict};

use super::location::{Location, Locator};
use crate::facts;
use crate::markdown::{phrase, prose, within};
use crate::sorted::SortedFindings;
use crate::units::counted;

/// The most annotations for one gate, or for the unreviewed files. A further annotation gives the total.
const MAX_LISTED: usize = 50;
/// Sizes in bytes.
const MAX_TITLE: usize = 600;
const MAX_DETAIL: usize = 4_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Finding(Category),
    Gate,
    Incomplete,
    Unreviewed,
}

impl Rule {
    /// Consumers match results across runs by this, so it must never change.
    pub fn id(self) -> String {
        match self {
            Self::Finding(category) => category.to_string(),
            Self::Gate => "gate".to_owned(),
            Self::Incomplete => "incomplete".to_owned(),
            Self::Unreviewed => "unreviewed".to_owned(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Note,
    Warning,
    Serious,
    Critical,
}

pub struct Annotation<'a> {
    pub rule: Rule,
    pub weight: Weight,
    pub location: Location<'a>,
    /// The same in every round, wherever the code has moved to.
    pub fingerprint: String,
    /// The title and the details are not inert yet.
    title: String,
    details: Vec<String>,
    /// Exact lines to put in place of those at the location.
    pub replacement: Option<&'a str>,
}

impl<'a> Annotation<'a> {
    fn new(rule: Rule, weight: Weight, location: Location<'a>, identity: &[&str], title: String) -> Self {
        let fingerprint = digest([rule.id().as_str()].iter().chain(identity));
        Self { rule, weight, location, fingerprint, title, details: Vec::new(), replacement: None }
    }

    fn with(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details.into_iter().filter(|detail| !detail.trim().is_empty()));
        self
    }

    /// The title and the details as inert paragraphs.
    pub fn message(&self) -> String {
        let details = self.details.iter().map(|detail| within(MAX_DETAIL, detail, prose));
        [within(MAX_TITLE, &self.title, phrase)].into_iter().chain(details).collect::<Vec<_>>().join("\n\n")
    }

    /// The title and the details as one inert line.
    pub fn one_line(&self) -> String {
        let details = self.details.iter().map(|detail| within(MAX_DETAIL, detail, phrase));
        [within(MAX_TITLE, &self.title, phrase)].into_iter().chain(details).collect::<Vec<_>>().join(" · ")
    }
}

/// Copies come last, since a consumer that has too many cuts from the end.
pub fn annotations(report: &Report) -> Vec<Annotation<'_>> {
    let (locator, sorted) = (Locator::of(report), SortedFindings::of(&report.findings));
    let mut all = gaps(report, &locator);
    let failing = report.axes.iter().filter(|axis| axis.gates && !axis.status.clears_a_gate());
    all.extend(failing.flat_map(|axis| gate(report, axis, &locator)));
    all.extend(sorted.shown().map(|finding| of_finding(report, finding, &locator)));
    all.extend(sorted.shown().flat_map(|finding| copies(report, finding, &locator)));
    all
}

pub fn is_complete(report: &Report) -> bool {
    report.complete && report.verdict != Verdict::Incomplete && report.state != ReviewState::Planned
}

fn gaps<'a>(report: &'a Report, locator: &Locator<'a>) -> Vec<Annotation<'a>> {
    if is_complete(report) {
        return Vec::new();
    }
    let why =
        if report.state == ReviewState::Planned { "it was a dry run".to_owned() } else { report.reasons.join(", ") };
    let title = format!("The review is incomplete: {why}");
    let unreviewed: Vec<&File> = report.files.iter().filter(|file| file.status == FileStatus::Unreviewed).collect();
    let whole = Annotation::new(Rule::Incomplete, Weight::Serious, locator.whole_change(), &[], title)
        .with(report.stop.iter().map(|stop| stop.message.clone()))
        .with(left_out(unreviewed.len(), "unreviewed file"));
    let file = |file: &'a File| {
        let title = format!("{} was not reviewed", file.path);
        Annotation::new(Rule::Unreviewed, Weight::Warning, locator.at(&file.path, None), &[&file.path], title)
            .with(file.reason.clone())
    };
    [whole].into_iter().chain(unreviewed.into_iter().take(MAX_LISTED).map(file)).collect()
}

fn gate<'a>(report: &Report, axis: &'a Axis, locator: &Locator<'a>) -> Vec<Annotation<'a>> {
    let weight = |status| if status == AxisStatus::Fail { Weight::Critical } else { Weight::Serious };
    let title = |status, what: &str| format!("The {} gate {}: {what}", axis.name, facts::outcome(status));
    let mut items = facts::worst_first(axis);
    items.retain(|item| !item.status.clears_a_gate());
    let whole = (items.is_empty() || items.len() > MAX_LISTED).then(|| {
        let title = title(axis.status, &axis.summary);
        Annotation::new(Rule::Gate, weight(axis.status), locator.whole_change(), &[&axis.name], title)
            .with(left_out(items.len(), "difference"))
    });
    let remedy = facts::approve_command(report, axis).map(|command| format!("If this is intended: `{command}`"));
    let item = |item: &'a AxisItem| {
        let (location, identity) = (locator.at(&item.path, None), [&*axis.name, &item.key, &item.path, &item.message]);
        Annotation::new(Rule::Gate, weight(item.status), location, &identity, title(item.status, &item.message))
            .with((!location.is_exact).then(|| format!("It is about `{}`.", item.path)))
            .with(remedy.clone().filter(|_| !item.key.is_empty()))
    };
    whole.into_iter().chain(items.into_iter().take(MAX_LISTED).map(item)).collect()
}

fn left_out(count: usize, noun: &str) -> Option<String> {
    (count > MAX_LISTED).then(|| format!("Only {MAX_LISTED} of {} are annotated.", counted(count as u64, noun)))
}

fn of_finding<'a>(report: &Report, finding: &'a ReportedFinding, locator: &Locator<'a>) -> Annotation<'a> {
    let (location, scenario) = (locator.of_finding(finding), finding.failure_scenario.trim());
    Annotation {
        fingerprint: finding.id.clone(),
        replacement: finding.replacement.as_deref().filter(|_| location.is_exact && location.lines.is_some()),
        ..titled(report, finding, location, &[])
    }
    .with((!location.is_exact).then(|| real_place(finding, &facts::place(finding))))
    .with([finding.body.clone()])
    .with((!scenario.is_empty()).then(|| format!("How it fails: {scenario}")))
    .with([format!("Finding `{}`, {}.", finding.id, facts::credits(finding).join(", "))])
}

fn copies<'a>(report: &Report, finding: &'a ReportedFinding, locator: &Locator<'a>) -> Vec<Annotation<'a>> {
    let by_path = facts::grouped(&finding.also_at, |place| &place.path);
    // A copy is identified by its position within its file, since a line number would change with every edit above it.
    let numbered = by_path.into_iter().flat_map(|(_, copies)| copies.into_iter().enumerate());
    let copies = numbered.map(|(nth, place)| {
        let location = locator.at(&place.path, (!finding.on_removed_line).then_some((place.line, place.line)));
        let is_elsewhere = !location.is_exact || finding.on_removed_line;
        titled(report, finding, location, &[&finding.id, &place.path, &nth.to_string()])
            .with(is_elsewhere.then(|| real_place(finding, &format!("{}:{}", place.path, place.line))))
            .with([format!("The same edit as in finding `{}`, at `{}`.", finding.id, facts::place(finding))])
    });
    copies.collect()
}

fn titled<'a>(report: &Report, finding: &ReportedFinding, location: Location<'a>, identity: &[&str]) -> Annotation<'a> {
    let weight = match finding.priority {
        _ if finding.advice => Weight::Note,
        Priority::P0 => Weight::Critical,
        _ if facts::weighs_on_verdict(report, finding) => Weight::Serious,
        Priority::P3 => Weight::Note,
        _ => Weight::Warning,
    };
    let title = format!("{}{}: {}", finding.priority, if finding.advice { " advice" } else { "" }, finding.title);
    Annotation::new(Rule::Finding(finding.category), weight, location, identity, title)
}

fn real_place(finding: &ReportedFinding, place: &str) -> String {
    if finding.on_removed_line {
        format!("It is about a line that was removed, `{place}` before the change.")
    } else {
        format!("It is about `{place}`, which is not in the change.")
    }
}
