//! Reads pull requests and publishes reviews on GitHub, GitLab, Gitea and Forgejo.
//!
//! [`PullRequest::prepare`] only reads, and works out the difference between what stands on the forge and what a report
//! calls for. [`Prepared::publish`] writes that difference. Their only memory is the hidden markers in our own comments,
//! so either can be repeated after a crash.

mod address;
mod change;
mod client;
mod conversation;
mod forges;
mod github_app;
mod hooks;
mod http;
mod marker;
mod own_posts;
mod plan;
mod publication;
mod publish;
mod pull;
mod repository;
mod settings;
mod summary;

pub use conversation::{Message, Person, Role};
pub use forges::Forges;
pub use github_app::{AppRegistration, CreatedApp};
pub use hooks::{Delivery, HookEvent};
pub use publication::{Options, preview};
pub use publish::Prepared;
pub use pull::{Details, PullRequest};
pub use repository::{OpenPull, QueueEntry, Repository};
pub use settings::{ForgeSettings, Kind};
