//! Reads pull requests and publishes reviews on GitHub, GitLab, Gitea and Forgejo.
//!
//! [`PullRequest::prepare`] only reads, and works out a [`Publication`] as plain data. [`PullRequest::publish`] carries
//! it out. Their only memory is the hidden markers in our own comments, so either can be repeated after a crash.

mod marker;
mod publication;
mod pull;
mod settings;

pub use publication::{Comment, Event, Options, Publication, Receipt, Section, Selection, Side, preview};
pub use pull::{Details, Forges, PullRequest};
pub use settings::{ForgeSettings, Kind};
