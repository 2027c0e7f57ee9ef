//! One repository on one forge: its open pull requests, its merge queue, and what the bot needs there.

use std::time::Duration;

use reviewfleet_domain::publication::CommitStatus;
use reviewfleet_domain::{Error, ErrorKind, Result};

use crate::address::Address;
use crate::{PullRequest, client};

/// Each request has a deadline, but a slow forge with many pages and rate limits could add them up to days.
const MAX_OPERATION: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Repository {
    pub(crate) address: Address,
}

/// What a list of pull requests says of one.
#[derive(Clone, Debug)]
pub struct OpenPull {
    pub pull: PullRequest,
    pub head_commit: String,
    pub is_draft: bool,
    pub updated_ms: i64,
}

/// A commit that a merge queue has made by adding one pull request to `parent`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueEntry {
    pub number: u64,
    pub commit: String,
    /// The base branch's tip, or the commit of the entry before.
    pub parent: String,
}

impl Repository {
    pub fn url(&self) -> String {
        self.address.repository_url().into()
    }

    /// The name of its forge in the settings.
    pub fn forge(&self) -> &str {
        &self.address.site.name
    }

    pub fn pull(&self, number: u64) -> PullRequest {
        PullRequest { address: Address { number, ..self.address.clone() } }
    }

    pub async fn open_pulls(&self) -> Result<Vec<OpenPull>> {
        self.with_deadline(async { client::connect(&self.address).await?.open_pulls().await }).await
    }

    pub fn can_have_merge_queue(&self) -> bool {
        self.address.site.kind.profile().has_merge_queues
    }

    pub async fn merge_queue(&self) -> Result<Vec<QueueEntry>> {
        self.with_deadline(async { client::connect(&self.address).await?.merge_queue().await }).await
    }

    /// Gives a commit a status, unless it has that one.
    pub async fn show_status(&self, commit: &str, status: &CommitStatus) -> Result<()> {
        self.with_deadline(client::show_status(&self.address, commit, status)).await
    }

    /// Fails with each permission that the bot lacks here.
    pub async fn check_permissions(&self) -> Result<()> {
        let missing =
            self.with_deadline(async { client::connect(&self.address).await?.missing_permissions().await }).await?;
        if missing.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Auth, format!("{} lacks {}", self.address.site.source, missing.join("; "))))
    }

    pub(crate) async fn with_deadline<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let site = &self.address.site;
        let outcome = tokio::time::timeout(MAX_OPERATION, operation).await.unwrap_or_else(|_| {
            let (forge, minutes) = (&site.web, MAX_OPERATION.as_secs() / 60);
            let message = format!("{forge} took more than {minutes} min; try again, which posts nothing twice");
            Err(Error::new(ErrorKind::Unavailable, message))
        });
        // An App's token may have been revoked, or be older than a change to the App's permissions.
        if outcome.as_ref().is_err_and(|error| matches!(error.kind, ErrorKind::Auth | ErrorKind::NotFound)) {
            site.cache.app_tokens.forget(&self.address.repository_url());
        }
        outcome
    }
}
