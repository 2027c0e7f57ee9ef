//! What the bot remembers of a pull request. All else it reads from the forge and the review.

use std::collections::BTreeSet;

use reviewfleet_domain::Result;
use reviewfleet_domain::policy::Level;
use reviewfleet_domain::publication::{CommitStatus, Override};
use serde::{Deserialize, Serialize};

use crate::codec::Txn;
use crate::{State, Subject, damage, keys};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FollowedPull {
    /// The head at the last visit.
    pub head: String,
    /// When that head was first seen, if it replaced another.
    pub pushed_ms: i64,
    /// The forge's time of the last change that a whole visit has taken in.
    pub updated_ms: i64,
    /// Set while it is as it was before the bot came.
    pub backlog: Option<InBacklog>,
    pub is_paused: bool,
    /// The level that someone has chosen for it.
    pub level: Option<Level>,
    /// A request for a review that has not been submitted yet.
    pub asked: Option<Asked>,
    pub review: Option<Submitted>,
    /// The status that the bot has last given `head`.
    pub status: Option<CommitStatus>,
    /// The ids of the messages that have been dealt with.
    pub seen: BTreeSet<String>,
    /// The replies that the model has still to answer, the oldest first.
    pub questions: Vec<OpenQuestion>,
    pub questions_taken: u32,
    /// Those who have been told that they may give no command.
    pub refused: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InBacklog {
    pub was_draft: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asked {
    pub full: bool,
    /// A submission has been sent, and may have begun a review.
    pub was_sent: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submitted {
    pub id: String,
    pub head: String,
    pub base_branch: String,
    /// How often it was submitted again after a failure.
    pub retries: u32,
    pub submitted_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenQuestion {
    pub message: String,
    /// The review that it has been put to, so that a later round does not pay for it again.
    pub review: Option<String>,
}

impl State {
    pub async fn followed(&self, pull_request: &str) -> Result<Option<FollowedPull>> {
        self.read(keys::followed(pull_request)).await
    }

    /// One for each URL.
    pub async fn all_followed(&self, pull_requests: &[String]) -> Result<Vec<Option<FollowedPull>>> {
        let cells: Vec<_> = pull_requests.iter().map(|url| keys::followed(url)).collect();
        cells
            .iter()
            .zip(self.get(&cells).await?)
            .map(|(cell, bytes)| damage::intact_if_any(cell, bytes.as_ref()))
            .collect()
    }

    /// For whoever has the turn to visit it.
    pub async fn save_followed(&self, repository: &str, pull_request: &str, followed: &FollowedPull) -> Result<()> {
        let saved = Txn::new().put(keys::followed(pull_request), followed);
        let by_commit = |review: &Submitted| keys::followed_at(repository, &review.head).cell(pull_request);
        self.write(followed.review.iter().fold(saved, |saved, review| saved.put(by_commit(review), &pull_request)))
            .await
    }

    /// Changes nothing if the pull request is followed already.
    pub async fn start_following(&self, pull_request: &str, followed: &FollowedPull) -> Result<()> {
        let cell = keys::followed(pull_request);
        self.write(Txn::new().if_absent(cell.clone()).put(cell, followed)).await
    }

    /// Wakes the bot for each pull request that it has reviewed at this commit.
    pub async fn wake_bot_at(&self, repository: &str, commit: &str) -> Result<()> {
        for url in self.values(keys::followed_at(repository, commit)).await? {
            self.wake_bot(&Subject::PullRequest(url)).await?;
        }
        Ok(())
    }

    pub async fn override_of(&self, pull_request: &str, commit: &str) -> Result<Option<Override>> {
        self.read(keys::overrides(pull_request).cell(commit)).await
    }

    pub async fn record_override(&self, pull_request: &str, commit: &str, word: &Override) -> Result<()> {
        self.write(Txn::new().put(keys::overrides(pull_request).cell(commit), word)).await
    }
}
