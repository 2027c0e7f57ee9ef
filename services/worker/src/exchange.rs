//! Between the passes' prompts and replies, and a provider's requests and completions.

use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::reply::Reply;
use reviewfleet_model::{Charge, Completion, Failure, FailureKind, Finish, Request};
use reviewfleet_review::prompt::Prompt;
use reviewfleet_state::Bill;

const TRUNCATED: &str = "the server dropped part of the prompt; set `model.context_window` to its real window";

pub fn request_for(prompt: &Prompt) -> Request<'_> {
    let model = &prompt.model;
    Request {
        system: &prompt.system,
        shared: &prompt.shared,
        own: &prompt.own,
        reuse_shared: prompt.reuse_shared,
        reuse_own_up_to: &prompt.reuse_own_up_to,
        schema_name: prompt.shape.name(),
        schema: prompt.shape.schema(),
        context_window: model.context_window,
        max_output_tokens: model.max_output_tokens,
        // A program checks its budget only between turns, so half of the reservation is kept for the turn that passes it.
        max_cost: Some(model.upper_bound(prompt.bytes()).cost.dollars() / 2.0).filter(|dollars| *dollars > 0.0),
    }
}

/// What the journal is to keep of a call, and what the call cost.
pub fn interpret(model: &ModelSpec, result: Result<Completion, Failure>) -> (Result<Reply, Failure>, Bill) {
    let metered = |tokens| Bill::Metered(tokens, model.spend(tokens));
    match result {
        Ok(Completion { text, finish, usage }) => {
            let reply = match finish {
                Finish::Complete => Reply::Text(text),
                Finish::CutOff => Reply::CutOff,
                Finish::Refused { category } => category.map_or(Reply::Refused, Reply::RefusedFor),
                Finish::PromptTruncated => Reply::TooLong(TRUNCATED.into()),
            };
            (Ok(reply), usage.map_or(Bill::Unknown, metered))
        }
        Err(failure) => {
            let bill = match failure.charge {
                Charge::Nothing => Bill::Nothing,
                Charge::Unknown => Bill::Unknown,
                Charge::Metered(usage) => metered(usage),
            };
            // This is an answer too: a job that runs again must split at the same place.
            let too_long = failure.kind == FailureKind::PromptTooLong;
            (if too_long { Ok(Reply::TooLong(failure.message)) } else { Err(failure) }, bill)
        }
    }
}
