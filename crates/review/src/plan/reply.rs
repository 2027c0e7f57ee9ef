//! The plan of a run that answers one reply to a finding.

use reviewfleet_domain::job::{Briefing, Job};
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::plan::{Plan, Planned};
use reviewfleet_domain::policy::Policy;
use reviewfleet_domain::thread::Question;

use crate::prompt;

pub fn for_question(
    question: Question,
    title: &str,
    policy: &Policy,
    model: &ModelSpec,
    lacks_repository: bool,
) -> Planned {
    let briefing = Briefing {
        prompt_version: prompt::VERSION,
        model: Some(model.clone()),
        intent: title.to_owned(),
        questions: Some(Vec::new()),
        language: policy.language.clone(),
        lacks_repository,
        ..Briefing::default()
    };
    let jobs = vec![Job::Answer(question.into())];
    let (steps, _) = super::steps(&briefing, &jobs, &[]);
    Planned { plan: Plan::default(), briefing, jobs, steps }
}
