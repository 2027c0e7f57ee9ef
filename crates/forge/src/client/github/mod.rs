//! GitHub and GitHub Enterprise, which take a review whole or not at all.

pub(super) mod identity;
mod repository;
mod threads;

use std::collections::HashSet;

use async_trait::async_trait;
use reqwest::Method;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::{Comment, Event, Side};
use serde_json::{Value, json};
use url::Url;

use super::github_style::{GithubStyleApi, post};
use super::{Client, Profile, Review, ReviewOutcome, listed_diffs, text};
use crate::Details;
use crate::http::Reply;
use crate::own_posts::{Post, PostKind, Posts};

pub(super) const PROFILE: Profile = Profile {
    connect: |http, address| Box::new(Github(GithubStyleApi::new(http, address))),
    pull_path: "pull",
    ref_folder: "pull",
    git_user: "x-access-token",
    token_header: ("authorization", "Bearer "),
    token_rights: "write access to pull requests and read access to contents",
    status_rights: "write access to commit statuses, or for an App to checks",
    has_merge_queues: true,
    own_repositories: ["user/repos", "", "full_name"],
    login_field: "login",
    page_size: "per_page=100",
    max_body_bytes: 65_535,
    suggestion: |_| Some("suggestion".to_owned()),
};

struct Github(pub GithubStyleApi);

impl Github {
    fn comment_url(&self, comment: &Post) -> Url {
        self.0.at(&[if comment.kind == PostKind::OnLine { "pulls" } else { "issues" }, "comments", &comment.id])
    }
}

#[async_trait]
impl Client for Github {
    async fn details(&self) -> Result<Details> {
        self.0.details().await
    }

    /// The whole diff is refused above 300 files. This list goes to 3,000, and gives no hunks for a very large file.
    async fn diffs(&self, paths: &HashSet<&str>) -> Result<Vec<FileDiff>> {
        listed_diffs(&self.0.http, self.0.pull(&["files"]), paths, ["filename", "previous_filename", "patch"]).await
    }

    async fn posts(&self, identity: &str, _: bool) -> Result<Posts> {
        let (reviews, drafts) = self.0.reviews(identity).await?;
        let mut on_lines = self.0.http.list(self.0.pull(&["comments"])).await?;
        on_lines.retain(|comment| drafts.iter().all(|draft| draft.id != text(&comment["pull_request_review_id"])));
        let in_thread = |comment: &Value| {
            let first = if comment["in_reply_to_id"].is_null() { &comment["id"] } else { &comment["in_reply_to_id"] };
            Post { thread: text(first), ..post(comment, PostKind::OnLine) }
        };
        self.0.posts(identity, (reviews, drafts), on_lines.iter().map(in_thread).collect()).await
    }

    async fn review(&self, review: &Review<'_>) -> Result<ReviewOutcome> {
        let event = match review.event {
            Event::Comment => "COMMENT",
            Event::RequestChanges => "REQUEST_CHANGES",
            Event::Approve => "APPROVE",
        };
        let comments: Vec<Value> = review.comments.iter().map(comment).collect();
        let review = json!({"commit_id": review.commit, "event": event, "body": review.body, "comments": comments});
        self.0.review(&review, &[413, 422]).await
    }

    async fn comment(&self, body: &str) -> Result<String> {
        self.0.comment(body).await
    }

    async fn reply(&self, to: &Post, body: &str) -> Result<Reply> {
        let url = self.0.pull(&["comments", &to.thread, "replies"]);
        self.0.http.write(Method::POST, url, Some(&json!({"body": body}))).await
    }

    async fn edit(&self, comment: &Post, body: &str) -> Result<()> {
        self.0.edit(self.comment_url(comment), body).await
    }

    async fn delete(&self, comment: &Post) -> Result<()> {
        self.0.http.delete(self.comment_url(comment)).await
    }

    async fn react(&self, comment: &Post) -> Result<Reply> {
        self.0.react(self.comment_url(comment)).await
    }

    async fn set_resolved(&self, threads: &[(&Post, bool)]) -> Result<()> {
        threads::set_resolved(&self.0, threads).await
    }

    async fn discard(&self, draft: &str) -> Result<()> {
        self.0.discard(draft).await
    }

    async fn withdraw(&self, request: &str, message: &str) -> Result<Reply> {
        let url = self.0.pull(&["reviews", request, "dismissals"]);
        self.0.http.write(Method::PUT, url, Some(&json!({"message": message, "event": "DISMISS"}))).await
    }
}

fn comment(comment: &Comment) -> Value {
    let side = if comment.side == Side::Old { "LEFT" } else { "RIGHT" };
    let mut json = json!({"path": comment.path, "body": comment.body, "line": comment.line, "side": side});
    if comment.start_line < comment.line {
        (json["start_line"], json["start_side"]) = (json!(comment.start_line), json!(side));
    }
    json
}
