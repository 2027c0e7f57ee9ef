//! Gitea and Forgejo. They gather a review's comments in a draft, which stays behind if the review then fails.

use std::collections::HashSet;

use async_trait::async_trait;
use reqwest::Method;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::{Comment, Event, Side};
use serde_json::{Value, json};

use super::github_style::GithubStyleApi;
use super::{Client, Profile, Review, ReviewOutcome};
use crate::Details;
use crate::address::extended;
use crate::http::Reply;
use crate::own_posts::OwnPosts;

pub(super) const PROFILE: Profile = Profile {
    connect: |http, address| Box::new(Gitea(GithubStyleApi::new(http, address))),
    pull_path: "pulls",
    token_header: ("authorization", "token "),
    token_rights: "the scopes write:repository, write:issue and read:user",
    page_size: "limit=50",
    suggestion: |_| None,
    // Gitea states no limit on a body. GitHub's fits a TEXT column of MySQL.
    ..super::github::PROFILE
};

struct Gitea(pub GithubStyleApi);

#[async_trait]
impl Client for Gitea {
    async fn details(&self) -> Result<Details> {
        self.0.details().await
    }

    /// Its list of files has no hunks, so this reads the whole diff.
    async fn diffs(&self, paths: &HashSet<&str>) -> Result<Vec<FileDiff>> {
        let url = extended(&self.0.root, ["pulls", &format!("{}.diff", self.0.number)]);
        let reply = self.0.http.read(Method::GET, url, None).await?;
        if reply.status > 500 {
            return Err(reply.error());
        }
        let mut files = reviewfleet_diff::parse_keeping_endings(reply.bytes().unwrap_or_default()).unwrap_or_default();
        files.retain(|file| paths.contains(file.path.as_str()));
        Ok(files)
    }

    async fn own_posts(&self, identity: &str) -> Result<OwnPosts> {
        let (reviews, drafts) = self.0.reviews_by(identity).await?;
        let mut inline = Vec::new();
        for review in reviews.iter().filter(|review| review["comments_count"] != 0) {
            inline.extend(self.0.comments_of(review).await?);
        }
        Ok(OwnPosts::new(identity, self.0.posts(&reviews, &inline).await?, drafts))
    }

    async fn review(&self, review: &Review<'_>) -> Result<ReviewOutcome> {
        let event = match review.event {
            Event::Comment => "COMMENT",
            Event::RequestChanges => "REQUEST_CHANGES",
            Event::Approve => "APPROVED",
        };
        let comments: Vec<Value> = review.comments.iter().map(comment).collect();
        let review = json!({"commit_id": review.commit, "event": event, "body": review.body, "comments": comments});
        // Gitea answers 500 to a comment that it cannot place.
        self.0.review(&review, &[413, 422, 500]).await
    }

    async fn comment(&self, body: &str) -> Result<()> {
        self.0.comment(body).await
    }

    async fn discard(&self, draft: &str) -> Result<()> {
        self.0.discard(draft).await
    }

    /// Only an administrator of the repository may.
    async fn withdraw(&self, request: &str, message: &str) -> Result<Reply> {
        let url = self.0.pull(&["reviews", request, "dismissals"]);
        self.0.http.write(Method::POST, url, Some(&json!({"message": message}))).await
    }
}

/// Gitea has no comments on ranges. It shows the lines above a comment, so the comment goes on the last line.
fn comment(comment: &Comment) -> Value {
    let position = if comment.side == Side::Old { "old_position" } else { "new_position" };
    json!({"path": comment.path, "body": comment.body, position: comment.line})
}
