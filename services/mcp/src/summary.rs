//! A report cut to a size that suits an agent's context, however large the change. Each cut list has its count.

use std::collections::BTreeMap;

use reviewfleet_domain::Error;
use reviewfleet_domain::axis::AxisStatus;
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::report::{Estimate, FileStatus, Report, ReportedFinding, ReviewState, StopCause, Verdict};
use reviewfleet_domain::status::Status;
use reviewfleet_domain::text::{clip, one_line};
use schemars::JsonSchema;
use serde::Serialize;

const MAX_ITEMS: usize = 10;
const LINE_BYTES: usize = 200;
const TEXT_BYTES: usize = 500;

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    #[serde(flatten)]
    header: ReviewHeader,
    /// Every file has been read or skipped, and no planned pass was stopped.
    complete: bool,
    reasons: Vec<String>,
    summary: String,
    /// Those that are not cleared come first.
    gates: Vec<Gate>,
    gaps: Gaps,
    /// How many files have each status.
    files: BTreeMap<String, usize>,
    cost: Cost,
    /// The price of a dry run's plan, without verification.
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<Estimate>,
    /// How many are open or confirmed, without duplicates. `list_findings` has them all.
    live_findings: usize,
    /// The most serious of those.
    findings: Vec<FindingSummary>,
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ReviewHeader {
    /// Empty for a dry run.
    id: String,
    state: ReviewState,
    verdict: Verdict,
    repository: String,
    change: String,
    pull_request: Option<String>,
    head: String,
    round: u32,
    /// In milliseconds since 1970.
    created_ms: i64,
}

#[derive(Serialize, JsonSchema)]
struct Gate {
    name: String,
    status: AxisStatus,
    summary: String,
}

#[derive(Serialize, JsonSchema)]
struct Gaps {
    stop: Option<Stop>,
    /// The first of them, each with its reason. `files` has their number.
    unreviewed: Vec<String>,
    degradation_count: usize,
    /// The first passes that failed and left the verdict standing.
    degradations: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Stop {
    cause: StopCause,
    message: String,
    error: Option<Error>,
}

/// Over all runs of the review. Dollars are null where a model has no prices.
#[derive(Serialize, JsonSchema)]
struct Cost {
    calls: u64,
    tokens: u64,
    max_tokens: u64,
    cost_usd: Option<f64>,
    max_cost_usd: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub struct FindingSummary {
    id: String,
    priority: Priority,
    status: Status,
    confidence: f64,
    path: String,
    line: Option<u32>,
    title: String,
    /// Its beginning. `get_finding` has the rest.
    body: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    duplicate_of: Option<String>,
}

impl Summary {
    pub fn of(report: &Report, notes: Vec<String>) -> Self {
        let live = || report.findings.iter().filter(|it| it.status.is_live() && it.duplicate_of.is_none());
        let mut files = BTreeMap::new();
        for file in &report.files {
            *files.entry(file.status.to_string()).or_default() += 1;
        }
        let mut gates: Vec<_> = report.axes.iter().filter(|axis| axis.gates).collect();
        gates.sort_by_key(|gate| gate.status.clears_a_gate());
        let gates = gates.into_iter().take(MAX_ITEMS).map(|gate| Gate {
            name: gate.name.clone(),
            status: gate.status,
            summary: one_line(&gate.summary, LINE_BYTES),
        });
        let usage = &report.usage;
        Self {
            header: ReviewHeader::of(report),
            complete: report.complete,
            reasons: lines(&report.reasons),
            summary: clip(&report.summary, 3 * TEXT_BYTES),
            gates: gates.collect(),
            gaps: Gaps::of(report),
            files,
            cost: Cost {
                calls: usage.calls,
                tokens: usage.charged_tokens,
                max_tokens: usage.max_tokens,
                cost_usd: usage.cost_usd,
                max_cost_usd: usage.max_cost_usd,
            },
            estimate: (report.state == ReviewState::Planned).then(|| report.estimate.clone()),
            live_findings: live().count(),
            findings: live().filter(|finding| !finding.folded).take(MAX_ITEMS).map(FindingSummary::of).collect(),
            notes: lines(notes),
        }
    }
}

impl ReviewHeader {
    pub fn of(report: &Report) -> Self {
        Self {
            id: report.id.clone(),
            state: report.state,
            verdict: report.verdict,
            repository: one_line(&report.repository, LINE_BYTES),
            change: one_line(&report.change, LINE_BYTES),
            pull_request: report.pull_request.clone(),
            head: one_line(&report.head, LINE_BYTES),
            round: report.round,
            created_ms: report.created_ms,
        }
    }
}

impl Gaps {
    fn of(report: &Report) -> Self {
        let is_plan = report.state == ReviewState::Planned;
        let unreviewed = report.files.iter().filter(|file| file.status == FileStatus::Unreviewed && !is_plan);
        let unreviewed =
            unreviewed.map(|file| format!("{}: {}", file.path, file.reason.as_deref().unwrap_or("unread")));
        let stop = report.stop.as_ref().map(|stop| Stop {
            cause: stop.cause,
            message: clip(&stop.message, TEXT_BYTES),
            error: stop.error.as_ref().map(|error| Error { message: clip(&error.message, TEXT_BYTES), ..*error }),
        });
        let degradations = report.degradations.iter().take(MAX_ITEMS / 2);
        Self {
            stop,
            unreviewed: lines(unreviewed),
            degradation_count: report.degradations.len(),
            degradations: degradations
                .map(|it| one_line(&format!("{}: {}", it.pass, it.message), TEXT_BYTES))
                .collect(),
        }
    }
}

impl FindingSummary {
    pub fn of(finding: &ReportedFinding) -> Self {
        Self {
            id: finding.id.clone(),
            priority: finding.priority,
            status: finding.status,
            confidence: finding.confidence,
            path: clip(&finding.path, TEXT_BYTES),
            line: finding.line,
            title: one_line(&finding.title, LINE_BYTES),
            body: clip(&finding.body, TEXT_BYTES),
            duplicate_of: finding.duplicate_of.clone(),
        }
    }
}

pub fn lines(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    texts.into_iter().take(MAX_ITEMS).map(|text| one_line(text.as_ref(), LINE_BYTES)).collect()
}

#[cfg(test)]
mod tests {
    use reviewfleet_domain::report::{Axis, Degradation, File};

    use super::*;

    #[test]
    fn the_largest_report_fits_an_agents_context() {
        let long = || "long ".repeat(1_000);
        let finding = ReportedFinding { path: long(), title: long(), body: long(), ..Default::default() };
        let report = Report {
            reasons: vec![long(); 500],
            summary: long(),
            stop: Some(Error::input(long()).into()),
            axes: vec![Axis { gates: true, summary: long(), ..Axis::default() }; 500],
            findings: vec![finding; 500],
            files: vec![File { path: long(), ..File::default() }; 500],
            degradations: vec![Degradation::new("sweep", long()); 500],
            ..Report::default()
        };
        let summary = Summary::of(&report, vec![long(); 500]);
        assert_eq!(
            (summary.live_findings, summary.files["unreviewed"], summary.gaps.degradation_count),
            (500, 500, 500)
        );
        let bytes = serde_json::to_string(&summary).unwrap().len();
        assert!(bytes < 30_000, "{bytes}");
    }
}
