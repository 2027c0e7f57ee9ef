//! Turns a job and a model's answers into a partial.
//!
//! The passes only ask; the journal, the budget and retries are behind [`Ask`]. Running a job again therefore asks the
//! same questions in the same order, and that is all the recovery there is.

mod anchoring;
mod asking;
mod chunk;
mod evidence;
mod find;
mod lookups;
mod reply;
mod seen;
mod verify;
mod whole;

use async_trait::async_trait;
use futures::channel::oneshot;
use reviewfleet_domain::job::{Briefing, Job};
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::partial::Partial;
use reviewfleet_domain::reply::Reply;

use crate::prompt::Prompt;

#[async_trait]
pub trait Ask: Sync {
    /// `begun` is dropped once the answer starts to arrive.
    async fn ask(&self, prompt: &Prompt, begun: Option<Begun>) -> Result<Reply, NoReply>;

    /// Gives the same result whenever the job runs.
    async fn look_up(&self, lookup: &Lookup) -> Result<Found, NoReply>;

    /// The reply to this prompt led nowhere, so the next run should ask afresh.
    fn discard(&self, prompt: &Prompt);
}

pub type Begun = oneshot::Sender<()>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoReply {
    Failed(String),
    /// No further call may start.
    Halted,
}

pub async fn run(ask: &dyn Ask, briefing: &Briefing, job: &Job) -> Partial {
    match (job, briefing.lane_of(job), &briefing.model) {
        (Job::Chunk(chunk), Some(lane), _) => chunk::review(ask, briefing, lane, chunk).await,
        (Job::Questions(sample), _, Some(model)) => whole::questions(ask, briefing, model, sample).await,
        (Job::Synthesis(task), _, Some(model)) => whole::synthesis(ask, briefing, model, task).await,
        (Job::Answer(question), _, Some(model)) => reply::answer(ask, briefing, model, question).await,
        _ => job.failed("the plan names no model for it"),
    }
}

/// The prompts that a job sends whatever the answers are.
pub fn opening_prompts(briefing: &Briefing, job: &Job) -> Vec<Prompt> {
    match (job, briefing.lane_of(job), &briefing.model) {
        (Job::Chunk(chunk), Some(lane), _) => chunk::opening_prompts(briefing, lane, chunk),
        (Job::Questions(sample), _, Some(model)) => vec![whole::questions_prompt(briefing, model, sample)],
        (Job::Synthesis(task), _, Some(model)) => vec![whole::synthesis_prompt(briefing, model, task)],
        (Job::Answer(question), _, Some(model)) => vec![reply::prompt(briefing, model, question, &[])],
        _ => Vec::new(),
    }
}
