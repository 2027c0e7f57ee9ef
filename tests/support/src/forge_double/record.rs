//! What a double knows.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde_json::Value;

use super::github::app::{App, AppTokens};
use super::pull::Changed;
use super::{APP_LOGIN, BASE_BRANCH, Post, Pull, User};

/// An account with no role, until a test gives it one.
pub const VISITOR: &str = "visitor";
/// A program's account, whose name does not show it.
pub const SERVICE_ACCOUNT: &str = "deployer";
pub(super) const WORKFLOW_LOGIN: &str = "github-actions[bot]";
/// An account's id is one more than its position.
const ACCOUNTS: [&str; 6] = ["author", "reviewer", VISITOR, SERVICE_ACCOUNT, WORKFLOW_LOGIN, APP_LOGIN];

/// GitHub's roles. On GitLab they stand for Guest, Reporter, Developer, Maintainer and Owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Triage,
    Write,
    Maintain,
    Admin,
}

/// A commit status, a check run, or on GitLab an external job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub name: String,
    pub commit: String,
    /// In the forge's word. That of a check is its conclusion, once it has one.
    pub state: String,
    /// The title of a check.
    pub description: String,
    pub url: String,
    pub is_check: bool,
    pub external_id: String,
    pub pipeline: Option<usize>,
}

/// What a pipeline on GitLab runs for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PipelineKind {
    Branch,
    MergeRequest,
    /// It runs on a merge commit that is on no branch.
    MergedResults,
    /// It belongs to the fork, of which only the author is a member.
    InFork,
    /// A status made it, and it has none of the project's jobs.
    External,
}

pub(super) struct Pipeline {
    pub id: usize,
    pub kind: PipelineKind,
    pub commit: String,
    pub reference: String,
}

#[derive(Default)]
pub(super) struct Hosted {
    /// By their names.
    pub repositories: BTreeMap<String, Record>,
    pub app: App,
    /// The manifests that wait for their conversion, by their codes.
    pub manifests: BTreeMap<String, Value>,
    /// Those of the organisation or group, as they were registered.
    pub owner_hooks: Vec<Value>,
}

/// A repository, its one pull request, and what has been posted on it.
pub(super) struct Record {
    pub id: usize,
    pub pull: Pull,
    /// Every head so far, the present one last.
    pub heads: Vec<String>,
    pub base: String,
    /// The commits that the forge itself has made.
    pub merges: Vec<String>,
    pub changed: Vec<Changed>,
    /// An entry's id is its position. A deleted one leaves a gap.
    pub entries: Vec<Option<Entry>>,
    /// The id of a status is one more than its position.
    pub statuses: Vec<Status>,
    pub pipelines: Vec<Pipeline>,
    pub hooks: Vec<Value>,
    pub roles: BTreeMap<&'static str, Access>,
    pub updated: SystemTime,
    pub is_open: bool,
    pub is_from_fork: bool,
    pub restricts_dismissals: bool,
    pub app_tokens: AppTokens,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub post: Post,
    pub is_review: bool,
    /// The id of the review that an inline comment is part of.
    pub review: Option<usize>,
    /// The id of the first comment of the thread, if this is a later one.
    pub answers: Option<usize>,
    /// Of the thread that this comment starts.
    pub is_resolved: bool,
    /// Who has put a thumb on it.
    pub thumbs: Vec<String>,
    pub created: SystemTime,
    pub updated: SystemTime,
}

impl Entry {
    pub fn of(post: Post) -> Self {
        let now = SystemTime::now();
        let (review, answers, thumbs) = (None, None, Vec::new());
        Self { post, is_review: false, review, answers, is_resolved: false, thumbs, created: now, updated: now }
    }

    pub fn review(post: Post) -> Self {
        Self { is_review: true, ..Self::of(post) }
    }

    pub fn starts_thread_on_a_line(&self) -> bool {
        self.post.place.is_some() && self.answers.is_none()
    }
}

impl Record {
    pub fn new(id: usize, pull: &Pull) -> Self {
        let mut record = Self {
            id,
            base: pull.base(),
            pull: pull.clone(),
            heads: vec![],
            merges: vec![],
            changed: vec![],
            entries: vec![None],
            statuses: vec![],
            pipelines: vec![],
            hooks: vec![],
            roles: [(User::Author.name(), Access::Admin), (User::Reviewer.name(), Access::Write)].into(),
            updated: SystemTime::now(),
            is_open: true,
            is_from_fork: false,
            restricts_dismissals: false,
            app_tokens: AppTokens::default(),
        };
        record.follow_head();
        record
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", User::Author.name(), self.pull.name)
    }

    /// The id of the repository that holds the pull request's branch.
    pub fn source_id(&self) -> usize {
        self.id + if self.is_from_fork { 1_000 } else { 0 }
    }

    pub fn head(&self) -> &str {
        self.heads.last().unwrap()
    }

    pub fn has_commit(&self, commit: &str) -> bool {
        self.heads.iter().chain(&self.merges).chain([&self.base]).any(|known| known == commit)
    }

    pub fn has_role(&self, login: &str, least: Access) -> bool {
        self.roles.get(login).is_some_and(|role| *role >= least)
    }

    pub fn add(&mut self, entry: Entry) -> usize {
        self.updated = entry.created;
        self.entries.push(Some(entry));
        self.entries.len() - 1
    }

    pub fn listed(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter_map(|(id, entry)| Some((id, entry.as_ref()?)))
    }

    pub fn entry(&mut self, id: &str) -> Option<&mut Entry> {
        self.entries.get_mut(id.parse::<usize>().ok()?)?.as_mut()
    }

    pub fn follow_head(&mut self) {
        self.heads.push(self.pull.head());
        (self.changed, self.updated) = (self.pull.changed(), SystemTime::now());
        for name in ["refs/pull/1/head", "refs/merge-requests/1/head"] {
            self.pull.git(&["update-ref", name, "HEAD"]);
        }
    }

    /// Makes a commit that merges the head into the base, under the given ref.
    pub fn merge_as(&mut self, reference: &str) -> String {
        let words = ["commit-tree", "HEAD^{tree}", "-p", BASE_BRANCH, "-p", "HEAD", "-m", reference];
        let commit = self.pull.git(&words).trim().to_owned();
        self.pull.git(&["update-ref", reference, &commit]);
        self.merges.push(commit.clone());
        commit
    }

    pub fn add_pipeline(&mut self, kind: PipelineKind, commit: String, reference: String) -> usize {
        let id = self.pipelines.len() + 501;
        self.pipelines.push(Pipeline { id, kind, commit, reference });
        id
    }
}

pub(super) fn account_id(login: &str) -> Option<usize> {
    ACCOUNTS.iter().position(|known| *known == login).map(|position| position + 1)
}

pub(super) fn account_named_by(id: &str) -> Option<&'static str> {
    ACCOUNTS.get(id.parse::<usize>().ok()?.checked_sub(1)?).copied()
}

pub(super) fn token_of(login: &str) -> String {
    format!("token-of-{login}")
}

/// The App has no lasting token.
pub(super) fn login_of(token: &str) -> Option<&'static str> {
    ACCOUNTS.into_iter().find(|login| *login != APP_LOGIN && token_of(login) == token)
}
