//! Whole rounds, played in memory against a scripted model.

// The helpers are test code too, though clippy exempts only the test functions.
#![allow(clippy::unwrap_used, clippy::panic)]

mod anchoring;
mod answers;
mod auto;
mod axes;
mod degradations;
mod estimates;
mod grouping;
mod harness;
mod lookups;
mod monorepo;
mod passes;
mod places;
mod planning;
mod prompts;
mod replies;
mod reviewers;
mod rounds;
mod rules;
mod script;
mod second_thoughts;
mod set_aside;
mod triage;
mod ultra;
mod verdict;
mod verification;
mod windows;
