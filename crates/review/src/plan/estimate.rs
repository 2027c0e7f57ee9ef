//! What a review is expected to cost.
//!
//! The planned calls are known exactly. What follows them depends on the model, so it is estimated from typical rates,
//! and then corrected by what the tenant's recent reviews really took.

use reviewfleet_domain::cost::{Money, Spend, Tokens};
use reviewfleet_domain::job::{Briefing, Job, Stage};
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::plan::{CostSample, Step};
use reviewfleet_domain::report::Estimate;
use reviewfleet_domain::text;

use crate::passes;
use crate::prompt::Prompt;

const ANSWER_TOKENS: f64 = 600.0;
/// A verifier's instructions, claims and code, without what the reviewer looked up, of which it gets about half.
const VERIFICATION_TOKENS: f64 = 2_200.0;
const RULING_TOKENS: f64 = 200.0;
/// Only models that think are given more room than this for an answer.
const MOST_OUTPUT_WITHOUT_THINKING: u32 = 16_384;
const MIN_SAMPLES: usize = 3;

/// How a model goes about a review.
struct Rates {
    /// The turns of lookups that follow one reading: if the change is one chunk, and if it is several.
    lookup_turns: [f64; 2],
    tokens_a_turn: f64,
    /// For each chunk.
    verifications: f64,
    /// For each call, by a model that thinks.
    thinking_tokens: f64,
    /// Whether the provider's cache serves what a call repeats.
    is_cached: bool,
}

const LOW: Rates =
    Rates { lookup_turns: [0.0; 2], tokens_a_turn: 0.0, verifications: 0.0, thinking_tokens: 0.0, is_cached: true };
const TYPICAL: Rates = Rates {
    lookup_turns: [1.0, 0.55],
    tokens_a_turn: 2_500.0,
    verifications: 0.7,
    thinking_tokens: 1_500.0,
    is_cached: true,
};
const HIGH: Rates = Rates {
    lookup_turns: [2.0, 1.5],
    tokens_a_turn: 8_000.0,
    verifications: 1.5,
    thinking_tokens: 5_000.0,
    is_cached: false,
};

/// A sum of expected calls, each of which may be a fraction of a call.
#[derive(Clone, Copy, Default)]
struct Usage {
    input: f64,
    output: f64,
    dollars: f64,
}

impl Usage {
    /// Adds `count` calls, each of which repeats `repeated` tokens of its `input` from an earlier one.
    fn add(&mut self, count: f64, (model, rates): (&ModelSpec, &Rates), [input, repeated, answer]: [f64; 3]) {
        let thinks = model.variant.contains("effort") || model.max_output_tokens > MOST_OUTPUT_WITHOUT_THINKING;
        let output = (answer + if thinks { rates.thinking_tokens } else { 0.0 }).min(model.max_output_tokens.into());
        let (cache_read, cache_write) =
            if rates.is_cached { (repeated as u64, (input - repeated) as u64) } else { (0, 0) };
        let spend = model.spend(Tokens { input: input as u64, cache_read, cache_write, output: output as u64 });
        *self = Self {
            input: self.input + count * input,
            output: self.output + count * output,
            dollars: self.dollars + count * spend.cost.dollars(),
        };
    }

    fn spend(self) -> Spend {
        Spend { cost: Money::from_dollars(self.dollars), tokens: (self.input + self.output) as i64 }
    }
}

fn usage_of(briefing: &Briefing, job: &Job, prompts: &[Prompt], is_only_chunk: bool, rates: &Rates) -> Usage {
    let is_chunk = job.stage() == Stage::Chunks;
    let turns =
        if is_chunk && !briefing.lacks_repository { rates.lookup_turns[usize::from(!is_only_chunk)] } else { 0.0 };
    let mut usage = Usage::default();
    for (at, prompt) in prompts.iter().enumerate() {
        let (tokens, model) = (text::tokens_in(prompt.bytes()) as f64, (&prompt.model, rates));
        let is_repeated = at > 0 && prompt.shared == prompts[0].shared && prompt.shape == prompts[0].shape;
        let repeated = if is_repeated { tokens - text::tokens_in(prompt.own.len()) as f64 } else { 0.0 };
        usage.add(1.0, model, [tokens, repeated, ANSWER_TOKENS]);
        usage.add(turns, model, [tokens + rates.tokens_a_turn, tokens, ANSWER_TOKENS]);
    }
    if let Some(model) = briefing.verifier.as_ref().or(briefing.model_for(job)).filter(|_| is_chunk) {
        usage.add(
            rates.verifications,
            (model, rates),
            [VERIFICATION_TOKENS + turns * rates.tokens_a_turn / 2.0, 0.0, RULING_TOKENS],
        );
    }
    usage
}

fn step(job: &Job, prompts: &[Prompt], typical: Spend) -> Step {
    let mut step = Step { stage: job.stage(), calls: prompts.len() as u32, typical, ..Step::default() };
    for prompt in prompts {
        let (model, bytes) = (&prompt.model, prompt.bytes());
        let output = (ANSWER_TOKENS as u64).min(model.max_output_tokens.into());
        step.expected =
            step.expected + model.spend(Tokens { input: text::tokens_in(bytes), output, ..Tokens::default() });
        step.reservation = step.reservation.max(model.upper_bound(bytes));
        let fallbacks = model.with_fallbacks().skip(1).map(|model| model.upper_bound(bytes));
        step.fallback_reservation = fallbacks.fold(step.fallback_reservation, Spend::max);
    }
    step
}

pub fn steps(briefing: &Briefing, jobs: &[Job], recent: &[CostSample]) -> (Vec<Step>, Estimate) {
    let is_only_chunk = jobs.iter().filter(|job| job.stage() == Stage::Chunks).count() == 1;
    let (mut steps, mut estimate, mut totals) = (Vec::new(), Estimate::default(), [Usage::default(); 3]);
    for job in jobs {
        let prompts = passes::opening_prompts(briefing, job);
        let usages = [LOW, TYPICAL, HIGH].map(|rates| usage_of(briefing, job, &prompts, is_only_chunk, &rates));
        for (total, usage) in totals.iter_mut().zip(usages) {
            *total = Usage {
                input: total.input + usage.input,
                output: total.output + usage.output,
                dollars: total.dollars + usage.dollars,
            };
        }
        estimate.calls += prompts.len() as u64;
        estimate.planned_input_tokens += prompts.iter().map(|prompt| text::tokens_in(prompt.bytes())).sum::<u64>();
        steps.push(step(job, &prompts, usages[1].spend()));
    }

    let typical = totals[1];
    let by_tokens = correction(recent, |spend| spend.tokens);
    let scale = by_tokens.map_or(1.0, |[_, likely, _]| likely);
    (estimate.input_tokens, estimate.output_tokens) = ((typical.input * scale) as u64, (typical.output * scale) as u64);
    estimate.recent_reviews = by_tokens.map_or(0, |_| recent.len() as u32);
    if briefing.models().all(|model| model.prices.is_some()) {
        let corrected =
            correction(recent, |spend| spend.cost.0).map(|factors| factors.map(|factor| factor * typical.dollars));
        [estimate.low_cost_usd, estimate.cost_usd, estimate.high_cost_usd] =
            corrected.unwrap_or(totals.map(|total| total.dollars)).map(Some);
    }
    (steps, estimate)
}

/// The low, the likely and the high factor by which recent reviews differed from the typical rates.
fn correction(recent: &[CostSample], part: fn(Spend) -> i64) -> Option<[f64; 3]> {
    let pairs: Vec<(f64, f64)> = recent
        .iter()
        .map(|sample| (part(sample.spent) as f64, part(sample.typical) as f64))
        .filter(|(_, typical)| *typical > 0.0)
        .collect();
    if pairs.len() < MIN_SAMPLES {
        return None;
    }
    let likely =
        pairs.iter().map(|(spent, _)| spent).sum::<f64>() / pairs.iter().map(|(_, typical)| typical).sum::<f64>();
    let mut factors: Vec<f64> = pairs.iter().map(|(spent, typical)| spent / typical).collect();
    factors.sort_by(f64::total_cmp);
    // The range leaves out the tenth at each end. A few reviews that happen to agree must not make it look exact.
    let (low, high) = (factors[factors.len() / 10], factors[factors.len() - 1 - factors.len() / 10]);
    Some([low.min(likely * 0.75), likely, high.max(likely * 1.33)])
}
