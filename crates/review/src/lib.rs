//! A review as a pure function of the change, the policy and the model's answers.
//!
//! [`plan`] turns a change into jobs, [`passes`] turns a job and a model's answers into a partial, and [`judge`] turns
//! the partials and the triage log into a report. Nothing here does I/O or knows a runtime.

pub mod agent;
mod answer;
pub mod cohort;
pub mod explain;
pub mod judge;
pub mod passes;
pub mod plan;
pub mod prompt;
pub mod selection;
pub mod shown;
pub mod steering;
pub mod ultra;
pub mod uploaded;
mod wording;
