//! Makes a change ready for review: it adds what git, the code graph and the gates know, and redacts the result.

mod checkout;
mod corrections;
mod filters;
mod gates;
mod generated;
mod redaction;
mod rules;
mod steering;
mod trial_edit;

pub use checkout::Checkout;
pub use filters::KnownPaths;
pub use gates::gates_without_repository;
pub use redaction::redact_change;
pub use rules::{RuleFiles, read_rules};
pub use trial_edit::trial_edit;
