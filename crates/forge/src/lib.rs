//! Reads pull requests and publishes reviews on GitHub, GitLab, Gitea and Forgejo.
//!
//! [`PullRequest::prepare`] only reads, and works out a publication as plain data. [`PullRequest::publish`] carries
//! it out. Their only memory is the hidden markers in our own comments, so either can be repeated after a crash.

mod address;
mod change;
mod client;
mod http;
mod marker;
mod own_posts;
mod plan;
mod publication;
mod publish;
mod pull;
mod settings;
mod summary;

pub use publication::{Options, preview};
pub use pull::{Details, Forges, PullRequest};
pub use settings::{ForgeSettings, Kind};
