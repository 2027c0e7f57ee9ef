//! Lists the open pull requests, and wakes the bot for those that have changed since its last visit.

use std::time::Duration;

use futures::{StreamExt, stream};
use reviewfleet_domain::Result;
use reviewfleet_forge::Repository;
use reviewfleet_state::{FollowedPull, InBacklog, Subject, persist};

use crate::Bot;

const REPOSITORIES_AT_ONCE: usize = 4;
const MANY_FAILURES: u32 = 5;

impl Bot {
    pub(crate) fn sweep_interval(&self) -> Duration {
        Duration::from_secs(self.scope.settings.sweep_seconds.get().into())
    }

    /// Each process sweeps when it starts. After that they share the sweeps, so more of them cost the forge no more.
    pub(crate) async fn keep_sweeping(&self) {
        let interval = self.sweep_interval();
        let mut not_within = Duration::ZERO;
        loop {
            let claim = || self.state.claim_sweep(self.state.clock.now_ms() - not_within.as_millis() as i64);
            if persist("claim a sweep", claim).await || not_within.is_zero() {
                self.sweep().await;
            }
            not_within = interval;
            tokio::time::sleep(interval / 4).await;
        }
    }

    async fn sweep(&self) {
        let (repositories, errors) = self.scope.repositories().await;
        errors.iter().for_each(|error| tracing::warn!("cannot list the repositories to sweep: {error}"));
        let sweep_one = |repository: Repository| async move {
            if let Err(error) = self.sweep_repository(&repository).await {
                tracing::warn!("cannot sweep {}: {error}", repository.url());
            }
        };
        let count = repositories.len();
        stream::iter(repositories).for_each_concurrent(REPOSITORIES_AT_ONCE, sweep_one).await;
        tracing::debug!(repositories = count, "swept the open pull requests");
    }

    async fn sweep_repository(&self, repository: &Repository) -> Result<()> {
        let since_ms = self.news_since_ms(&repository.url()).await?;
        let open = repository.open_pulls().await?;
        let urls: Vec<String> = open.iter().map(|open| open.pull.url()).collect();
        for ((open, followed), url) in open.iter().zip(self.state.all_followed(&urls).await?).zip(&urls) {
            let subject = Subject::PullRequest(url.clone());
            match followed {
                Some(known) if known.head == open.head_commit && known.updated_ms == open.updated_ms => {}
                // Noting its head now tells a later push from a mere comment.
                None if open.updated_ms < since_ms => {
                    let (head, backlog) = (open.head_commit.clone(), Some(InBacklog { was_draft: open.is_draft }));
                    let resting =
                        FollowedPull { head, backlog, updated_ms: open.updated_ms, ..FollowedPull::default() };
                    self.state.start_following(&open.pull.repository_name(), url, &resting).await?;
                }
                // A visit that keeps failing keeps its growing pauses too.
                _ if self.state.wake_up(&subject).await?.is_some_and(|wake_up| wake_up.failures > MANY_FAILURES) => {}
                _ => self.state.wake_bot(&subject).await?,
            }
        }
        if repository.can_have_merge_queue() && !open.is_empty() {
            self.state.wake_bot(&Subject::MergeQueue(repository.url())).await?;
        }
        Ok(())
    }
}
