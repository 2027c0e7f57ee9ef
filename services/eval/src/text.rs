//! Renders an evaluation for a terminal.

use reviewfleet_domain::text::one_line;
use reviewfleet_report::page::{Page, Prefix, Span, span};
use reviewfleet_report::style::{BAD, GOOD, LINK, PLAIN, QUIET, STRONG, WARNING};
use reviewfleet_report::units::{counted, dollars, number, tokens};

use crate::{Evaluation, Run, Score, Share, Status};

const WIDTH: usize = 120;
const MAX_NOTE_BYTES: usize = 200;
const SIGNIFICANT: f64 = 0.05;

type Row = (&'static str, fn(&Score) -> String);

const QUALITY: [Row; 4] = [
    ("precision", |score| share(score.precision, Some((score.hits, score.hits + score.extras)))),
    ("recall", |score| share(score.recall, Some((score.hits, score.hits + score.misses)))),
    ("F1", |score| share(score.f1, None)),
    ("false alarms", |score| share(score.false_alarm_rate, Some((score.false_alarms, score.clean_cases)))),
];
const BILL: [Row; 3] = [
    ("cost", |score| known(cost(score.cost_usd, score.unmetered_calls))),
    ("tokens", |score| known(score.tokens.map(tokens))),
    ("calls", |score| number(score.calls)),
];
const TIME: Row = ("time", |score| known(score.seconds.map(|seconds| format!("{seconds:.1} s"))));

/// The cases come first, so that the scores are what stays on the screen.
pub fn render(evaluation: &Evaluation) -> String {
    let mut page = Page::new(WIDTH);
    let labels = evaluation.cases.iter().map(|case| case.labels as u64).sum();
    let clean = evaluation.cases.iter().filter(|case| case.labels == 0).count();
    let size = [counted(evaluation.cases.len() as u64, "case"), counted(labels, "label"), format!("{clean} clean")];
    let facts = [span(STRONG, &evaluation.set)].into_iter().chain(size.map(|fact| span(PLAIN, fact)));
    page.facts(&Prefix::new(STRONG, "Set"), facts);
    page.prose(&Prefix::bar(), span(QUIET, ""), &evaluation.labelled);

    let is_shown =
        |run: &Run| if evaluation.dry_run { run.status == Status::Failed } else { run.status != Status::NotRun };
    for case in evaluation.cases.iter().filter(|case| case.runs.iter().any(is_shown)) {
        page.gap();
        page.line(&Prefix::new(STRONG, "Case"), &[span(STRONG, &case.id)]);
        for (run, score) in case.runs.iter().zip(&evaluation.setups) {
            show_run(&mut page, run, &score.name);
        }
    }
    if evaluation.dry_run {
        price(&mut page, evaluation);
    } else {
        scores(&mut page, evaluation);
    }
    page.finish()
}

fn show_run(page: &mut Page, run: &Run, setup: &str) {
    let matches = &run.matches;
    let (labels, extras) = (matches.hits.len() + matches.misses.len(), matches.extras.len() as u64);
    let outcome = match run.status {
        Status::Complete if labels == 0 && extras == 0 => span(GOOD, "clean, and no finding"),
        Status::Complete if labels == 0 => span(WARNING, "clean, but a false alarm"),
        Status::Complete => {
            span(PLAIN, format!("{} of {labels} found, {}", matches.hits.len(), counted(extras, "extra")))
        }
        Status::Incomplete => span(BAD, "incomplete"),
        Status::Failed => span(BAD, "failed"),
        Status::NotRun => span(BAD, "not run"),
        Status::Planned => span(PLAIN, "planned"),
    };
    let review = run.review.as_ref().map(|id| format!("review {id}"));
    let details =
        [cost(run.cost_usd, run.unmetered_calls), run.seconds.map(|seconds| format!("{seconds:.1} s")), review];
    let details = details.into_iter().flatten().map(|detail| span(QUIET, detail));
    page.facts(&Prefix::bar(), [span(STRONG, setup), outcome].into_iter().chain(details));

    let mut item = |kind: Span, place: &str, text: &str, hint: Option<&str>| {
        let hint = span(QUIET, hint.map(|hint| format!("({hint})")).unwrap_or_default());
        page.block(&Prefix::bar().then(kind.padded(7)), &[span(LINK, place), span(PLAIN, text), hint]);
    };
    let short = |text| one_line(text, MAX_NOTE_BYTES);
    for hit in &matches.hits {
        item(span(GOOD, "  hit"), &hit.place, &short(&hit.title), hit.by_place_alone.then_some("by place alone"));
    }
    matches.misses.iter().for_each(|miss| item(span(BAD, "  miss"), &miss.place, &short(&miss.note), miss.hint));
    matches.extras.iter().for_each(|extra| item(span(WARNING, "  extra"), &extra.place, &short(&extra.title), None));
    run.notes.iter().for_each(|note| item(span(QUIET, "  note"), "", note, None));
}

fn price(page: &mut Page, evaluation: &Evaluation) {
    let unplanned = evaluation.cases.iter().filter(|case| !case.is_planned()).count();
    if unplanned > 0 {
        let text =
            format!("{unplanned} of {} cases could not be planned, and are in no estimate.", evaluation.cases.len());
        page.gap();
        page.line(&Prefix::new(BAD, "Incomplete"), &[span(STRONG, text)]);
    }
    if unplanned == evaluation.cases.len() {
        return;
    }
    page.heading("Estimate", "of what is still to pay");
    table(page, evaluation, &BILL);
    page.gap();
    let caps = &evaluation.this_run;
    let cost: Option<f64> = evaluation.setups.iter().map(|score| score.cost_usd).sum();
    let used: u64 = evaluation.setups.iter().filter_map(|score| score.tokens).sum();
    let total = match cost {
        Some(cost) => format!("About {} in all, under a cap of {}.", dollars(cost), dollars(caps.max_cost_usd)),
        None => format!("About {} tokens in all, under a cap of {}.", tokens(used), tokens(caps.max_tokens)),
    };
    note(page, &format!("{total} That leaves out verification, lookups and cache hits. No model was called."));
    if cost.is_some_and(|cost| cost > caps.max_cost_usd) || used > caps.max_tokens {
        note(
            page,
            "The run would stop early. Raise `--max-cost` or `--max-tokens`, or take fewer cases with `--limit`.",
        );
    }
}

fn scores(page: &mut Page, evaluation: &Evaluation) {
    let (scored, all) = (evaluation.scored_cases, evaluation.cases.len());
    if scored > 0 {
        page.heading("Scores", &format!("of {}, with 95% intervals", counted(scored as u64, "case")));
        table(page, evaluation, &[&QUALITY[..], &BILL, &[TIME]].concat());
    }
    page.gap();
    if scored < all {
        let text = format!("{} of {all} cases lack a complete review, and are in no score.", all - scored);
        let runs = evaluation.cases.iter().flat_map(|case| &case.runs);
        let why = runs.filter(|run| run.status == Status::NotRun).find_map(|run| run.notes.first());
        let why = why.map(|why| format!("Some were not run: {why}.")).unwrap_or_default();
        let remedy = span(PLAIN, "Run it again to resume; nothing is paid for twice.");
        page.line(&Prefix::new(BAD, "Incomplete"), &[span(STRONG, text), span(PLAIN, why), remedy]);
    }
    if let (Some(comparison), [first, second]) = (&evaluation.comparison, &evaluation.setups[..]) {
        let judgement = if comparison.p_value < SIGNIFICANT { "is unlikely to be" } else { "may well be" };
        let text = match (comparison.only_first, comparison.only_second) {
            (0, 0) => "Both set-ups found the same labels.".to_owned(),
            (a, b) => format!(
                "Labels that only one found: {a} by {}, {b} by {}. Such a difference {judgement} chance (p = {:.3}).",
                first.name, second.name, comparison.p_value
            ),
        };
        note(page, &text);
    }
    if scored > 0 {
        note(page, "Few cases give wide intervals. False alarms are the clean cases that got a finding.");
    }
    if scored > 0 && !evaluation.exhaustive {
        note(page, "The labels do not cover every defect, so an extra may be right and precision may be too low.");
    }
    if evaluation.setups.iter().any(|score| score.hits_by_place_alone > 0) {
        note(page, "A hit by place alone may be about something else. Give its label `words` to check that.");
    }
    if evaluation.setups.iter().any(|score| score.cost_usd.is_none() || score.seconds.is_none()) {
        note(page, "A cost needs the model's prices, and a time needs this machine to have watched the whole review.");
    }
    if evaluation.setups.iter().any(|score| score.unmetered_calls > 0) {
        note(page, "The provider gave no count for some calls, so their cost and tokens are upper bounds.");
    }
    let run = &evaluation.this_run;
    let used = format!("{} of at most {} tokens", tokens(run.paid_tokens), tokens(run.max_tokens));
    let cost = run.paid_usd.map(|paid| format!("{} of at most {}, for ", dollars(paid), dollars(run.max_cost_usd)));
    note(page, &format!("This run paid {}{used}.", cost.as_deref().unwrap_or("for ")));
}

fn table(page: &mut Page, evaluation: &Evaluation, rows: &[Row]) {
    let head: [Row; 2] = [
        ("model", |score| known(score.model.clone())),
        (if evaluation.dry_run { "cases done" } else { "complete" }, |score| score.complete_cases.to_string()),
    ];
    let setups = [0, 1].map(|at| evaluation.setups.get(at));
    let [first, second] = setups.map(|score| score.map_or("", |score| &score.name));
    let rows = head.iter().chain(rows).map(|(name, cell)| {
        let [first, second] = setups.map(|score| span(PLAIN, score.map(cell).unwrap_or_default()));
        (Prefix::new(PLAIN, " "), [span(QUIET, name), first, second])
    });
    page.table(["set-up", first, second], rows);
}

fn note(page: &mut Page, text: &str) {
    page.line(&Prefix::new(QUIET, "•"), &[span(PLAIN, text)]);
}

fn cost(usd: Option<f64>, unmetered_calls: u64) -> Option<String> {
    usd.map(|usd| format!("{}{}", if unmetered_calls > 0 { "at most " } else { "" }, dollars(usd)))
}

fn known(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "unknown".into())
}

fn share(share: Option<Share>, counts: Option<(usize, usize)>) -> String {
    let Some(Share { value, low, high }) = share else { return "nothing to count".into() };
    let counts = counts.map(|(part, whole)| format!(", {part} of {whole}")).unwrap_or_default();
    format!("{:.0}% ({:.0}–{:.0}%){counts}", value * 100.0, low * 100.0, high * 100.0)
}
