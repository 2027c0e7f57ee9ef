//! Doubles of GitHub Enterprise and GitLab over real HTTP on loopback, with real git repositories behind them.
//!
//! They refuse what those forges are documented or reported to refuse. [`Forge`] is what a test does to them and to
//! [`crate::gitea::Gitea`] alike, and a [`Relay`] in front of any of the three loses or answers chosen requests.

mod controls;
mod github;
mod gitlab;
mod pull;
mod record;
mod relay;
mod request;
mod webhooks;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;

pub use self::github::app::{APP_ID, APP_LOGIN, App, app_private_key};
pub use self::pull::{BASE_BRANCH, Files, HEAD_BRANCH, LABEL, Pull, TITLE};
pub use self::record::{Access, PipelineKind, SERVICE_ACCOUNT, Status, VISITOR};
use self::record::{Entry, Hosted, Record, token_of};
pub use self::relay::{Fault, Relay};
pub use self::request::Request;
use self::request::{Answer, Server};
pub use self::webhooks::{Happening, Webhook};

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

impl Post {
    fn plain(author: &str, body: &str) -> Self {
        Self { author: author.into(), body: body.into(), ..Self::default() }
    }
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

impl ForgeDouble {
    pub async fn github() -> Self {
        Self::start(true, github::answer).await
    }

    pub async fn gitlab() -> Self {
        Self::start(false, gitlab::answer).await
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
        act(self.hosted.lock().unwrap().repositories.get_mut(&pull.name).unwrap())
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
        let repositories = &mut self.hosted.lock().unwrap().repositories;
        repositories.insert(pull.name.clone(), Record::new(repositories.len() + 1, &pull));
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
        self.with(pull, |record| record.add(Entry::review(Post::plain(user.name(), body))));
    }

    async fn leave_draft(&self, pull: &Pull, path: &str, body: &str) {
        let draft = Post { author: User::Reviewer.name().into(), state: State::Pending, ..Post::default() };
        let comment = Post { body: body.into(), place: Some((path.into(), 1)), ..draft.clone() };
        self.with(pull, |record| {
            let review = record.add(Entry::review(draft));
            record.add(Entry { review: Some(review), ..Entry::of(comment) });
        });
    }
}
