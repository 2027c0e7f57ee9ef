//! What the review covered and what it cost.

use reviewfleet_review::report::{File, FileStatus, Report, Usage};

use super::View;
use crate::page::{Lead, Page, span};
use crate::style::{PLAIN, QUIET};
use crate::units::{counted, dollars, number, tokens};

pub const UNKNOWN_PRICES: &str = "unknown without the model's prices";

pub fn footer(page: &mut Page, view: &View) {
    let Report { id, usage, model, .. } = view.report;
    page.gap();
    row(page, "Files ", files(view));
    if model.is_some() {
        row(page, "Calls ", calls(usage));
        row(page, "Cost  ", cost(usage));
    }
    row(page, "Review", [id.clone()].into_iter().chain(settings(view.report)).collect());
}

pub fn row(page: &mut Page, label: &'static str, facts: Vec<String>) {
    let lead = Lead::label(QUIET, label);
    if !facts.is_empty() {
        page.facts(&lead, facts.into_iter().map(|fact| span(PLAIN, fact)));
    }
}

pub fn settings(report: &Report) -> Vec<String> {
    let settings = |model: &String| vec![model.clone(), report.level.to_string(), format!("depth {}", report.depth)];
    report.model.as_ref().map(settings).unwrap_or_default()
}

/// "+120 -8".
pub fn churn<'a>(files: impl Iterator<Item = &'a File> + Clone) -> String {
    let sum = |lines: fn(&File) -> u32| number(files.clone().map(|file| u64::from(lines(file))).sum());
    format!("+{} -{}", sum(|file| file.additions), sum(|file| file.deletions))
}

fn files(view: &View) -> Vec<String> {
    use FileStatus::{Repeated, Reused, Reviewed, Skipped, Unreviewed};
    let counts = [Reviewed, Reused, Repeated, Skipped, Unreviewed].map(|status| (view.files(&[status]).len(), status));
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts = counts.map(|(count, status)| format!("{} {status}", number(*count as u64)));
    counts.chain([churn(view.report.files.iter())]).collect()
}

fn calls(usage: &Usage) -> Vec<String> {
    let cached = (usage.cached_tokens > 0).then(|| format!(" ({} cached)", tokens(usage.cached_tokens)));
    vec![
        format!("{} made", number(usage.calls)),
        format!("{} replayed", number(usage.replayed_calls)),
        format!("{} tokens in{}", tokens(usage.input_tokens), cached.unwrap_or_default()),
        format!("{} out", tokens(usage.output_tokens)),
    ]
}

fn cost(usage: &Usage) -> Vec<String> {
    let mut facts = vec![match (usage.cost_usd, usage.max_cost_usd) {
        (Some(cost), Some(cap)) => format!("{} of a {} cap", dollars(cost), dollars(cap)),
        (Some(cost), None) => dollars(cost),
        (None, _) => UNKNOWN_PRICES.to_owned(),
    }];
    // Without prices, only the cap on tokens bounds the review.
    if usage.cost_usd.is_none() && usage.max_tokens > 0 {
        facts.push(format!("{} of {} tokens allowed", tokens(usage.charged_tokens), tokens(usage.max_tokens)));
    }
    if usage.unmetered_calls > 0 {
        facts.push(format!("{} charged at the upper bound", counted(usage.unmetered_calls, "unmetered call")));
    }
    facts
}
