//! The clients against a real Gitea, and against doubles of GitHub and GitLab.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a broken fixture should fail its test at once")]

mod app_tokens;
mod approvals;
mod checks;
mod conformance;
mod conversation;
mod crashes;
mod deadlines;
mod deliveries;
mod fixture;
mod host;
mod hosted;
mod installing;
mod latest_truth;
mod pipelines;
mod posting;
mod reading;
mod roles;
mod transport;
