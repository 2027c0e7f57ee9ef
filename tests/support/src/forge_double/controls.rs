//! What a test does to a double, and sees of it, beyond [`super::Forge`].

use std::time::Duration;

use super::record::{Entry, WORKFLOW_LOGIN, token_of};
use super::{Access, App, BASE_BRANCH, ForgeDouble, HEAD_BRANCH, PipelineKind, Post, Pull, State, Status, User};
use super::{github, gitlab};

impl ForgeDouble {
    /// A workflow's `GITHUB_TOKEN`, which posts as `github-actions[bot]`. It may not call `/user`, approve, or set a
    /// status.
    pub fn workflow_token(&self) -> String {
        token_of(WORKFLOW_LOGIN)
    }

    /// The author starts as an administrator, and the reviewer as a writer.
    pub fn set_role(&self, pull: &Pull, login: &'static str, role: Access) {
        self.with(pull, |record| record.roles.insert(login, role));
    }

    /// Protects the base branch on GitHub, so that none of the users may dismiss a review.
    pub fn restrict_dismissals(&self, pull: &Pull) {
        self.with(pull, |record| record.restricts_dismissals = true);
    }

    pub fn change_app(&self, change: impl FnOnce(&mut App)) {
        change(&mut self.hosted.lock().unwrap().app);
    }

    /// The App's next tokens for this repository last this long, instead of an hour.
    pub fn set_app_token_lifetime(&self, pull: &Pull, lifetime: Duration) {
        self.with(pull, |record| record.app_tokens.lifetime = Some(lifetime));
    }

    pub fn revoke_app_tokens(&self, pull: &Pull) {
        self.with(pull, |record| record.app_tokens.valid.clear());
    }

    pub fn close(&self, pull: &Pull) {
        self.with(pull, |record| record.is_open = false);
    }

    /// The pull request's branch is then one of a fork.
    pub fn move_to_fork(&self, pull: &Pull) {
        self.with(pull, |record| record.is_from_fork = true);
    }

    /// Leaves a comment that is on no line, and returns its id.
    pub fn say(&self, pull: &Pull, login: &str, body: &str) -> usize {
        self.with(pull, |record| record.add(Entry::of(Post::plain(login, body))))
    }

    /// Adds to the first thread on a line, and returns the comment's id.
    pub fn say_on_line(&self, pull: &Pull, login: &str, (path, line): (&str, i64), body: &str) -> usize {
        self.with(pull, |record| {
            let place = Some((path.to_owned(), line));
            let (first, _) = record.listed().find(|(_, entry)| entry.post.place == place).unwrap();
            let post = Post { place, ..Post::plain(login, body) };
            match self.is_github {
                true => github::comments::add_reply(record, first, post),
                false => record.add(Entry { answers: Some(first), ..Entry::of(post) }),
            }
        })
    }

    /// The author answers the newest post, which on GitLab makes a thread of it.
    pub fn reply(&self, pull: &Pull, body: &str) {
        self.with(pull, |record| {
            let answers = record.listed().last().map(|(id, _)| id).filter(|_| !self.is_github);
            record.add(Entry { answers, ..Entry::of(Post::plain(User::Author.name(), body)) });
        });
    }

    /// Changes a comment as if a minute had passed since it was written.
    pub fn edit(&self, pull: &Pull, id: usize, body: &str) {
        self.with(pull, |record| {
            let entry = record.entries[id].as_mut().unwrap();
            (entry.post.body, entry.updated) = (body.into(), entry.created + Duration::from_secs(60));
        });
    }

    /// An administrator dismisses or resolves every request for changes.
    pub fn dismiss_requests(&self, pull: &Pull) {
        self.with(pull, |record| {
            let posts = record.entries.iter_mut().flatten().map(|entry| &mut entry.post);
            posts.filter(|post| post.state == State::RequestsChanges).for_each(|post| post.state = State::Withdrawn);
        });
    }

    /// The places of the resolved threads on lines.
    pub fn resolved_threads(&self, pull: &Pull) -> Vec<(String, i64)> {
        self.with(pull, |record| {
            let resolved = record.listed().filter(|(_, entry)| entry.is_resolved);
            resolved.filter_map(|(_, entry)| entry.post.place.clone()).collect()
        })
    }

    /// The text of a comment, once for each thumb on it.
    pub fn thumbs(&self, pull: &Pull) -> Vec<String> {
        self.with(pull, |record| {
            record.listed().flat_map(|(_, entry)| entry.thumbs.iter().map(|_| entry.post.body.clone())).collect()
        })
    }

    /// Those of all commits, the oldest first.
    pub fn statuses(&self, pull: &Pull) -> Vec<Status> {
        self.with(pull, |record| record.statuses.clone())
    }

    pub fn newest_status(&self, pull: &Pull, commit: &str) -> Option<Status> {
        self.statuses(pull).into_iter().rfind(|status| status.commit == commit)
    }

    /// Puts the pull request into GitHub's merge queue, and returns the group's commit.
    pub fn enqueue(&self, pull: &Pull) -> String {
        self.with(pull, |record| record.merge_as(&queue_ref(&record.base)))
    }

    /// Starts a pipeline on GitLab for the present head, and returns its id.
    pub fn run_pipeline(&self, pull: &Pull, kind: PipelineKind) -> usize {
        self.with(pull, |record| {
            let reference = match kind {
                PipelineKind::Branch | PipelineKind::External => HEAD_BRANCH,
                PipelineKind::MergeRequest | PipelineKind::InFork => "refs/merge-requests/1/head",
                PipelineKind::MergedResults => "refs/merge-requests/1/merge",
            };
            let commit =
                if kind == PipelineKind::MergedResults { record.merge_as(reference) } else { record.head().into() };
            record.add_pipeline(kind, commit, reference.into())
        })
    }

    /// The id and the kind of the pipeline that decides whether the merge request can be merged.
    pub fn head_pipeline(&self, pull: &Pull) -> Option<(usize, PipelineKind)> {
        self.with(pull, |record| gitlab::statuses::head_pipeline(record).map(|pipeline| (pipeline.id, pipeline.kind)))
    }
}

pub(super) fn queue_ref(parent: &str) -> String {
    format!("refs/heads/gh-readonly-queue/{BASE_BRANCH}/pr-1-{parent}")
}
