//! Gives each commit of a merge queue the status of the pull requests in it. Nothing is read again, so a finding that was
//! dismissed on a pull request does not come back in the queue.

use std::collections::HashMap;
use std::time::Duration;

use reviewfleet_domain::Result;
use reviewfleet_domain::publication::{CommitStatus, StatusState};
use reviewfleet_forge::{PullRequest, QueueEntry};
use reviewfleet_state::Subject;

use crate::Bot;
use crate::next_step::{RECHECK, pending};

impl Bot {
    pub(crate) async fn visit_merge_queue(&self, url: &str) -> Result<Option<Duration>> {
        let Some(repository) = self.scope.forges.repository(url).filter(|_| self.scope.contains(url)) else {
            return Ok(None);
        };
        let (entries, mut statuses) = (repository.merge_queue().await?, HashMap::new());
        for entry in &entries {
            statuses.insert(entry.number, self.status_of(&repository.pull(entry.number)).await?);
        }
        for entry in &entries {
            repository.show_status(&entry.commit, &combined(entry, &entries, &statuses)).await?;
        }
        Ok(statuses.values().any(|status| status.state == StatusState::Pending).then_some(RECHECK))
    }

    /// That of its present head. A pull request of the backlog has none, and is reviewed now.
    async fn status_of(&self, pull: &PullRequest) -> Result<CommitStatus> {
        let url = pull.url();
        let (details, followed) = futures::try_join!(pull.details(), self.state.followed(&url))?;
        let subject = match followed.filter(|followed| followed.head == details.head_commit) {
            Some(followed) if followed.backlog.is_some() => Subject::Rerun(url),
            Some(followed) => return Ok(followed.status.unwrap_or_else(|| pending("Not reviewed yet"))),
            None => Subject::PullRequest(url),
        };
        self.state.wake_bot(&subject).await.map(|()| pending("Not reviewed yet"))
    }
}

/// The worst status of the pull requests in an entry's commit, which holds those of the entries before it too.
fn combined(entry: &QueueEntry, queue: &[QueueEntry], statuses: &HashMap<u64, CommitStatus>) -> CommitStatus {
    let before = |entry: &&QueueEntry| queue.iter().find(|other| other.commit == entry.parent);
    let held = std::iter::successors(Some(entry), before).take(queue.len());
    let of_pulls = held.filter_map(|entry| Some((entry.number, statuses.get(&entry.number)?)));
    match of_pulls.filter(|(_, status)| status.state != StatusState::Success).max_by_key(|(_, status)| status.state) {
        Some((number, worst)) => {
            let description = format!("Pull request {number}: {}", worst.description);
            CommitStatus { url: worst.url.clone(), ..CommitStatus::new(worst.state, &description) }
        }
        None => CommitStatus::new(StatusState::Success, "Every pull request in this group has passed"),
    }
}

#[cfg(test)]
mod tests {
    use StatusState::*;

    use super::*;

    #[test]
    fn an_entry_takes_the_worst_of_itself_and_those_before_it() {
        let queue =
            [1, 2, 3].map(|number| QueueEntry { number, commit: number.to_string(), parent: (number - 1).to_string() });
        let cases = [
            ([Success, Success, Success], [Success, Success, Success]),
            ([Success, Failure, Success], [Success, Failure, Failure]),
            ([Pending, Success, Error], [Pending, Pending, Error]),
            ([Failure, Pending, Success], [Failure, Failure, Failure]),
        ];
        for (of_pulls, expected) in cases {
            let statuses = (1..).zip(of_pulls.map(|state| CommitStatus::new(state, ""))).collect();
            assert_eq!(queue.each_ref().map(|entry| combined(entry, &queue, &statuses).state), expected);
        }
    }
}
