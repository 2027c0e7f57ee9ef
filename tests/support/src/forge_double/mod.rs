//! Doubles of GitHub Enterprise and GitLab over real HTTP on loopback, with real git repositories behind them.
//!
//! They refuse what those forges are documented or reported to refuse. [`Forge`] is what a test does to them and to
//! [`crate::gitea::Gitea`] alike, and a [`Relay`] in front of any of the three loses or answers chosen requests.

mod github;
mod github_app;
mod gitlab;
mod pull;
mod relay;
mod request;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;

use self::github_app::AppTokens;
pub use self::github_app::{APP_ID, APP_LOGIN, app_private_key};
use self::pull::Changed;
pub use self::pull::{BASE_BRANCH, Files, HEAD_BRANCH, LABEL, Pull, TITLE};
pub use self::relay::{Fault, Relay};
pub use self::request::Request;
use self::request::{Answer, Server};

/// Lists are this short on every forge of the tests, so that every test crosses pages.
pub const PAGE_SIZE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// Owns the repositories, which are private, and opens the pull requests.
    Author,
    /// May review, and dismiss reviews.
    Reviewer,
}

impl User {
    pub fn name(self) -> &'static str {
        match self {
            Self::Author => "author",
            Self::Reviewer => "reviewer",
        }
    }
}

/// A review, an inline comment or a plain one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Post {
    pub author: String,
    pub body: String,
    /// The path and the line of an inline comment. A line of the old file is negative.
    pub place: Option<(String, i64)>,
    pub state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Comment,
    /// On GitLab, an open thread that is on no line.
    RequestsChanges,
    /// On GitLab, an approval, which has no body.
    Approves,
    /// Dismissed or resolved.
    Withdrawn,
    Pending,
}

#[async_trait]
pub trait Forge: Send + Sync {
    /// As the settings spell it.
    fn kind(&self) -> &'static str;
    /// The web root.
    fn url(&self) -> String;
    fn api_path(&self) -> &'static str;
    fn token(&self, user: User) -> String;
    /// Makes a repository of `base`, and a pull request that writes `head` over it.
    async fn open(&self, base: &Files<'_>, head: &Files<'_>) -> Pull;
    /// Adds a commit to the pull request.
    async fn push(&self, pull: &Pull, files: &Files<'_>);
    async fn posts(&self, pull: &Pull) -> Vec<Post>;
    /// Leaves a review that only comments, or on GitLab a note.
    async fn comment(&self, pull: &Pull, user: User, body: &str);
    /// Leaves a review of [`User::Reviewer`] unsubmitted, with a comment on the first line of a file.
    async fn leave_draft(&self, pull: &Pull, path: &str, body: &str);
}

pub struct ForgeDouble {
    server: Server,
    is_github: bool,
    hosted: Arc<Mutex<Hosted>>,
}

/// By the name of their repositories.
type Hosted = HashMap<String, Record>;

/// A pull request and what has been posted on it.
struct Record {
    pull: Pull,
    /// Every head so far, the present one last.
    heads: Vec<String>,
    base: String,
    changed: Vec<Changed>,
    /// An entry's id is its position. A deleted one leaves a gap.
    entries: Vec<Option<Entry>>,
    restricts_dismissals: bool,
    app_tokens: AppTokens,
}

#[derive(Clone, Default)]
struct Entry {
    post: Post,
    is_review: bool,
    /// The id of the review that an inline comment is part of, or of the note that this one answers.
    parent: Option<usize>,
}

impl Record {
    fn head(&self) -> &str {
        self.heads.last().unwrap()
    }

    fn add(&mut self, entry: Entry) -> usize {
        self.entries.push(Some(entry));
        self.entries.len() - 1
    }

    fn listed(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter_map(|(id, entry)| Some((id, entry.as_ref()?)))
    }

    fn entry(&mut self, id: &str) -> Option<&mut Entry> {
        self.entries.get_mut(id.parse::<usize>().ok()?)?.as_mut()
    }

    fn follow_head(&mut self) {
        self.heads.push(self.pull.head());
        self.changed = self.pull.changed();
        for name in ["refs/pull/1/head", "refs/merge-requests/1/head"] {
            self.pull.git(&["update-ref", name, "HEAD"]);
        }
    }
}

impl ForgeDouble {
    pub async fn github() -> Self {
        Self::start(true, github::answer).await
    }

    pub async fn gitlab() -> Self {
        Self::start(false, gitlab::answer).await
    }

    /// A workflow's `GITHUB_TOKEN`, which posts as `github-actions[bot]` and may neither call `/user` nor approve.
    pub fn workflow_token(&self) -> String {
        token_of(github::WORKFLOW_LOGIN)
    }

    /// Protects the base branch on GitHub, so that none of the users may dismiss a review.
    pub fn restrict_dismissals(&self, pull: &Pull) {
        self.with(pull, |record| record.restricts_dismissals = true);
    }

    /// The App's next tokens for this repository last this long, instead of an hour.
    pub fn set_app_token_lifetime(&self, pull: &Pull, lifetime: Duration) {
        self.with(pull, |record| record.app_tokens.lifetime = Some(lifetime));
    }

    pub fn revoke_app_tokens(&self, pull: &Pull) {
        self.with(pull, |record| record.app_tokens.valid.clear());
    }

    /// The author answers the newest post, which on GitLab makes a thread of it.
    pub fn reply(&self, pull: &Pull, body: &str) {
        self.with(pull, |record| {
            let post = Post { author: User::Author.name().into(), body: body.into(), ..Post::default() };
            let parent = record.listed().last().map(|(id, _)| id).filter(|_| !self.is_github);
            record.add(Entry { post, parent, is_review: false });
        });
    }

    async fn start(is_github: bool, answer: fn(&Request, &mut Hosted) -> Answer) -> Self {
        let hosted = Arc::<Mutex<Hosted>>::default();
        let shared = hosted.clone();
        let server = Server::start(move |request| {
            let hosted = &mut *shared.lock().unwrap();
            std::future::ready(pull::serve_git(&request, hosted).unwrap_or_else(|| answer(&request, hosted)))
        });
        Self { server: server.await, is_github, hosted }
    }

    fn with<T>(&self, pull: &Pull, act: impl FnOnce(&mut Record) -> T) -> T {
        act(self.hosted.lock().unwrap().get_mut(&pull.name).unwrap())
    }
}

#[async_trait]
impl Forge for ForgeDouble {
    fn kind(&self) -> &'static str {
        if self.is_github { "github" } else { "gitlab" }
    }

    fn url(&self) -> String {
        self.server.url.clone()
    }

    fn api_path(&self) -> &'static str {
        if self.is_github { "/api/v3" } else { "/api/v4" }
    }

    fn token(&self, user: User) -> String {
        token_of(user.name())
    }

    async fn open(&self, base: &Files<'_>, head: &Files<'_>) -> Pull {
        let pull = Pull::new(&self.url(), if self.is_github { "pull" } else { "-/merge_requests" }, base, head);
        let mut record = Record {
            base: pull.base(),
            pull: pull.clone(),
            heads: vec![],
            changed: vec![],
            entries: vec![None],
            restricts_dismissals: false,
            app_tokens: AppTokens::default(),
        };
        record.follow_head();
        self.hosted.lock().unwrap().insert(pull.name.clone(), record);
        pull
    }

    async fn push(&self, pull: &Pull, files: &Files<'_>) {
        pull.commit(files);
        self.with(pull, Record::follow_head);
    }

    async fn posts(&self, pull: &Pull) -> Vec<Post> {
        self.with(pull, |record| record.listed().map(|(_, entry)| entry.post.clone()).collect())
    }

    async fn comment(&self, pull: &Pull, user: User, body: &str) {
        let post = Post { author: user.name().into(), body: body.into(), ..Post::default() };
        self.with(pull, |record| record.add(Entry { post, is_review: true, parent: None }));
    }

    async fn leave_draft(&self, pull: &Pull, path: &str, body: &str) {
        let draft = Post { author: User::Reviewer.name().into(), state: State::Pending, ..Post::default() };
        let comment = Post { body: body.into(), place: Some((path.into(), 1)), ..draft.clone() };
        self.with(pull, |record| {
            let review = record.add(Entry { post: draft, is_review: true, parent: None });
            record.add(Entry { post: comment, is_review: false, parent: Some(review) });
        });
    }
}

fn token_of(login: &str) -> String {
    format!("token-of-{login}")
}

fn login_of(token: &str) -> Option<&'static str> {
    let logins = [User::Author.name(), User::Reviewer.name(), github::WORKFLOW_LOGIN];
    logins.into_iter().find(|login| token_of(login) == token)
}
