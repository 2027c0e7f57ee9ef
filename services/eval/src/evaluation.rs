//! The result of an evaluation. Its JSON is what `--format json` prints.

use serde::Serialize;

use crate::statistics::chance_of_split;
use crate::{Matches, Set, Share};

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    pub set: String,
    pub labelled: String,
    pub exhaustive: bool,
    pub dry_run: bool,
    /// Every set-up has a complete review of every case.
    pub complete: bool,
    /// The cases that all set-ups completed. Scores are of these alone, so that they compare like with like.
    pub scored_cases: usize,
    pub setups: Vec<Score>,
    pub comparison: Option<Comparison>,
    pub this_run: Spending,
    pub cases: Vec<CaseResult>,
}

/// What one invocation has paid, and may pay.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Spending {
    /// Absent when a model's prices are unknown.
    pub paid_usd: Option<f64>,
    pub paid_tokens: u64,
    pub max_cost_usd: f64,
    pub max_tokens: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CaseResult {
    pub id: String,
    pub labels: usize,
    /// One for each set-up.
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    Incomplete,
    Failed,
    #[default]
    NotRun,
    /// In a dry run. Its figures are the estimate of what is still to pay.
    Planned,
}

/// One set-up's review of one case. Its figures are of the whole review, whenever that was paid for.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    pub status: Status,
    /// Why it is not complete, or what went worse than planned.
    pub notes: Vec<String>,
    pub review: Option<String>,
    pub model: Option<String>,
    pub calls: u64,
    /// Calls whose cost no provider reported. Each is charged its upper bound.
    pub unmetered_calls: u64,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub seconds: Option<f64>,
    /// Empty unless it is complete.
    #[serde(flatten)]
    pub matches: Matches,
}

/// A figure that is unknown for one case is unknown for all.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub name: String,
    pub model: Option<String>,
    pub complete_cases: usize,
    pub hits: usize,
    pub hits_by_place_alone: usize,
    pub misses: usize,
    pub extras: usize,
    pub precision: Option<Share>,
    pub recall: Option<Share>,
    pub f1: Option<Share>,
    pub clean_cases: usize,
    /// The clean cases that got any finding.
    pub false_alarms: usize,
    pub false_alarm_rate: Option<Share>,
    pub calls: u64,
    pub unmetered_calls: u64,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub seconds: Option<f64>,
}

/// The labels on which two set-ups differ.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub only_first: usize,
    pub only_second: usize,
    /// How often two equally good set-ups would differ this much.
    pub p_value: f64,
}

impl Evaluation {
    pub(crate) fn new(set: &Set, setups: &[&str], cases: Vec<CaseResult>, this_run: Spending, dry_run: bool) -> Self {
        let scored: Vec<&CaseResult> = cases.iter().filter(|case| !dry_run && case.is_complete()).collect();
        let score = |(at, name): (usize, &&str)| {
            let all: Vec<&Run> = cases.iter().map(|case| &case.runs[at]).collect();
            let runs: Vec<&Run> = scored.iter().map(|case| &case.runs[at]).collect();
            let planned: Vec<&Run> = all.iter().copied().filter(|run| run.status == Status::Planned).collect();
            Score::new(name, &all, &runs, if dry_run { &planned } else { &runs })
        };
        Self {
            set: set.name.clone(),
            labelled: set.labelled.clone(),
            exhaustive: set.exhaustive,
            dry_run,
            complete: cases.iter().all(CaseResult::is_complete),
            scored_cases: scored.len(),
            setups: setups.iter().enumerate().map(score).collect(),
            comparison: (setups.len() == 2 && !scored.is_empty()).then(|| Comparison::new(&scored)),
            this_run,
            cases,
        }
    }
}

impl CaseResult {
    /// In a dry run: whether its price is known.
    pub fn is_planned(&self) -> bool {
        self.runs.iter().all(|run| matches!(run.status, Status::Planned | Status::Complete))
    }

    pub fn is_complete(&self) -> bool {
        self.runs.iter().all(|run| run.status == Status::Complete)
    }
}

impl Run {
    pub fn without_review(status: Status, why: impl ToString) -> Self {
        Self { status, notes: vec![why.to_string()], ..Self::default() }
    }
}

impl Score {
    fn new(name: &str, all: &[&Run], scored: &[&Run], billed: &[&Run]) -> Self {
        let matches = || scored.iter().map(|run| &run.matches);
        let hits: usize = matches().map(|matches| matches.hits.len()).sum();
        let misses: usize = matches().map(|matches| matches.misses.len()).sum();
        let extras: usize = matches().map(|matches| matches.extras.len()).sum();
        let clean = || matches().filter(|matches| matches.hits.is_empty() && matches.misses.is_empty());
        let (clean_cases, false_alarms) =
            (clean().count(), clean().filter(|matches| !matches.extras.is_empty()).count());
        let total = |of: fn(&Run) -> Option<f64>| billed.iter().try_fold(0.0, |sum, run| Some(sum + of(run)?));
        Self {
            name: name.to_owned(),
            model: all.iter().find_map(|run| run.model.clone()),
            complete_cases: all.iter().filter(|run| run.status == Status::Complete).count(),
            hits,
            hits_by_place_alone: matches().flat_map(|matches| &matches.hits).filter(|hit| hit.by_place_alone).count(),
            misses,
            extras,
            precision: Share::of(hits, hits + extras),
            recall: Share::of(hits, hits + misses),
            f1: Share::f1(hits, misses + extras).filter(|_| hits + misses > 0),
            clean_cases,
            false_alarms,
            false_alarm_rate: Share::of(false_alarms, clean_cases),
            calls: billed.iter().map(|run| run.calls).sum(),
            unmetered_calls: billed.iter().map(|run| run.unmetered_calls).sum(),
            tokens: billed.iter().map(|run| run.tokens).sum(),
            cost_usd: total(|run| run.cost_usd),
            seconds: total(|run| run.seconds),
        }
    }
}

impl Comparison {
    fn new(cases: &[&CaseResult]) -> Self {
        let only = |finder: usize, other: usize| {
            let in_case = |case: &&CaseResult| {
                let is_missed = |label| case.runs[other].matches.misses.iter().any(|miss| miss.label == label);
                case.runs[finder].matches.hits.iter().filter(|hit| is_missed(hit.label)).count()
            };
            cases.iter().map(in_case).sum()
        };
        let (only_first, only_second) = (only(0, 1), only(1, 0));
        Self { only_first, only_second, p_value: chance_of_split(only_first, only_second) }
    }
}
