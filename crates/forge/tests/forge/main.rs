//! The clients against a real Gitea, and against doubles of GitHub and GitLab.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a broken fixture should fail its test at once")]

mod app_tokens;
mod approvals;
mod conformance;
mod deadlines;
mod fixture;
mod hosted;
mod transport;
