//! Gives a pull request's head its status, and tells those who depend on it.

use std::collections::BTreeSet;
use std::time::Duration;

use reviewfleet_domain::publication::{CommitStatus, Standing, StatusState, page_url};
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_state::Subject;

use crate::next_step::pending;
use crate::visit::Visit;

impl Visit<'_> {
    pub async fn publish(&mut self) -> Result<()> {
        let Some(review) = &self.review else { return Ok(()) };
        let receipt = self.bot.reviews(&self.pull, None)?.publish(&review.id).await;
        for note in receipt.iter().flat_map(|receipt| &receipt.notes) {
            tracing::info!("in publishing on {}: {note}", self.pull.url());
        }
        if review.head != self.details.head_commit {
            return receipt.map(drop);
        }
        // The status that stands may pass where this one does not, so the visit has to be made again.
        let not_set = || Error::new(ErrorKind::Auth, "the status was not set; `reviewfleet doctor` says why");
        let status = receipt.and_then(|receipt| receipt.status.ok_or_else(not_set));
        self.followed.status = Some(status.clone().unwrap_or_else(|_| pending("Not published yet")));
        if let Some(submitted) = &mut self.followed.review {
            submitted.status = status.clone().ok();
        }
        self.save().await.and(status.map(drop))
    }

    /// A status that `is_lasting` would stop a merge until someone acts, which an advisory one must not.
    pub async fn show(&mut self, status: CommitStatus, is_lasting: bool) -> Result<()> {
        let head = &self.details.head_commit;
        let status = match self.bot.state.override_of(&self.pull.url(), head).await? {
            Some(overridden) => overridden.status(),
            None if is_lasting && self.policy.advisory => status.as_advisory(),
            None => status,
        };
        let review = self.review.as_ref().filter(|review| review.head == *head);
        let url = self.bot.public_url.as_ref().zip(review).map(|(root, review)| page_url(root, &review.id));
        let status = CommitStatus { url: url.unwrap_or_default(), ..status };
        // Another pull request with this head has to know of it, even if this visit fails.
        self.followed.status = Some(status.clone());
        self.save().await?;
        let of_commit = status.beside(&self.pull.url(), self.worst_beside().await?.as_ref());
        self.pull.show_status(&self.details.head_commit, &of_commit).await
    }

    /// For a pull request that otherwise gets no status.
    pub async fn show_any_override(&mut self) -> Result<()> {
        self.followed.status = None;
        match self.bot.state.override_of(&self.pull.url(), &self.details.head_commit).await? {
            Some(overridden) => self.show(overridden.status(), true).await,
            None => Ok(()),
        }
    }

    /// Wakes the merge queue and the other pull requests with the same head. Returns when to look again, if one of those
    /// keeps this one from passing.
    pub async fn wake_those_concerned(&self) -> Result<Option<Duration>> {
        let (Self { before, followed, .. }, state) = (self, &self.bot.state);
        if (&before.head, &before.status, &before.backlog) != (&followed.head, &followed.status, &followed.backlog) {
            let repository = self.pull.repository();
            if repository.can_have_merge_queue() {
                state.wake_bot(&Subject::MergeQueue(repository.url())).await?;
            }
            for head in BTreeSet::from([&before.head, &followed.head]) {
                let all = state.followed_at(&self.pull.repository_name(), head).await?;
                for other in all.into_iter().filter(|url| !url.eq_ignore_ascii_case(&self.pull.url())) {
                    state.wake_bot(&Subject::PullRequest(other)).await?;
                }
            }
        }
        let passes = followed.status.as_ref().is_some_and(|status| status.state == StatusState::Success);
        let holds_back = |other: &Standing| passes && other.status.state != StatusState::Success;
        let Some(other) = self.worst_beside().await?.filter(holds_back) else { return Ok(None) };
        // The sweep lists only open pull requests, so it would not notice that the other has been closed.
        state.wake_bot(&Subject::PullRequest(other.pull_request)).await?;
        Ok(Some(self.bot.sweep_interval()))
    }

    async fn worst_beside(&self) -> Result<Option<Standing>> {
        self.bot.state.worst_beside(&self.pull.repository_name(), &self.details.head_commit, &self.pull.url()).await
    }
}
