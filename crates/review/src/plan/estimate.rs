//! What a job is expected to cost.

use reviewfleet_domain::cost::{Spend, Tokens};
use reviewfleet_domain::job::{Briefing, Job};
use reviewfleet_domain::plan::Step;
use reviewfleet_domain::report::Estimate;
use reviewfleet_domain::text;

use crate::passes;

/// A guess. Most answers are shorter, and a reasoning model's are longer.
const ANSWER_TOKENS: u32 = 600;

pub fn steps(briefing: &Briefing, jobs: &[Job]) -> (Vec<Step>, Estimate) {
    let mut total = Estimate::default();
    let mut step = |job: &Job| {
        let mut step = Step { stage: job.stage(), ..Step::default() };
        for prompt in passes::opening_prompts(briefing, job) {
            let output = ANSWER_TOKENS.min(prompt.model.max_output_tokens).into();
            let tokens = Tokens { input: text::tokens_in(prompt.bytes()), output, ..Tokens::default() };
            step.expected = step.expected + prompt.model.spend(tokens);
            step.reservation = step.reservation.max(prompt.model.upper_bound(prompt.bytes()));
            let fallbacks = prompt.model.with_fallbacks().skip(1).map(|model| model.upper_bound(prompt.bytes()));
            step.fallback_reservation = fallbacks.fold(step.fallback_reservation, Spend::max);
            step.calls += 1;
            total.calls += 1;
            total.input_tokens += tokens.input;
            total.output_tokens += tokens.output;
        }
        step
    };
    let steps: Vec<Step> = jobs.iter().map(&mut step).collect();
    let cost = steps.iter().map(|step| step.expected).sum::<Spend>().cost;
    total.cost_usd = briefing.models().all(|model| model.prices.is_some()).then(|| cost.dollars());
    (steps, total)
}
