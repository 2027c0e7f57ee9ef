//! Turns a change into jobs.
//!
//! A [`Draft`] cuts the change into pieces and names their coverage keys. The caller looks those up, and
//! [`Draft::plan`] packs what is still unread. The result freezes all that shapes a prompt.

mod checks;
mod context;
mod draft;
mod estimate;
mod finish;
mod guidance;
mod intake;
mod lanes;
mod pack;
mod policy_check;
mod priors;
mod repeats;
mod reply;
mod risk;
mod rule_sources;
mod rules;
mod sample;

pub use draft::Draft;
pub use estimate::steps;
pub(crate) use lanes::{built_in_reviewer, room_for_code};
pub use reply::for_question;
pub use rule_sources::{RuleSource, may_hold_rules};
pub use rules::rule_paths;
