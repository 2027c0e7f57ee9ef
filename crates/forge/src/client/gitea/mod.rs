//! Gitea and Forgejo. They gather a review's comments in a draft, which stays behind if the review then fails.

mod repository;

use std::collections::HashSet;

use async_trait::async_trait;
use reqwest::Method;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::{Comment, Event, Side};
use serde_json::{Value, json};

use super::github_style::{GithubStyleApi, is_by, post};
use super::{Client, Profile, Review, ReviewOutcome};
use crate::Details;
use crate::address::extended;
use crate::http::Reply;
use crate::own_posts::{Post, PostKind, Posts};

pub(super) const PROFILE: Profile = Profile {
    connect: |http, address| Box::new(Gitea(GithubStyleApi::new(http, address))),
    pull_path: "pulls",
    token_header: ("authorization", "token "),
    token_rights: "the scopes write:repository, write:issue and read:user",
    status_rights: "write access to the repository",
    has_merge_queues: false,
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

    /// Each review's comments take a request of their own.
    async fn posts(&self, identity: &str, everyones: bool) -> Result<Posts> {
        let (reviews, drafts) = self.0.reviews(identity).await?;
        let mut on_lines = Vec::new();
        for review in
            reviews.iter().filter(|review| review["comments_count"] != 0 && (everyones || is_by(review, identity)))
        {
            on_lines.extend(self.0.comments_of(review).await?.iter().map(|comment| {
                // A thread is known by its place, written as a new comment there would give it.
                let place = json!({"path": comment["path"], "new_position": comment["position"], "old_position": comment["original_position"]});
                Post { thread: place.to_string(), ..post(comment, PostKind::OnLine) }
            }));
        }
        self.0.posts(identity, (reviews, drafts), on_lines).await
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

    async fn comment(&self, body: &str) -> Result<String> {
        self.0.comment(body).await
    }

    /// It has no endpoint for a reply, but shows all comments on one line as one thread.
    async fn reply(&self, to: &Post, body: &str) -> Result<Reply> {
        let mut comment: Value = serde_json::from_str(&to.thread).unwrap_or_default();
        // The API has no replies. A comment on the same line joins the thread, but not on the page Conversation.
        comment["body"] = json!(format!("{body}\n\n[The comment that this answers](<{}>)", to.url));
        let review = json!({"event": "COMMENT", "comments": [comment]});
        let mut reply = self.0.http.write(Method::POST, self.0.pull(&["reviews"]), Some(&review)).await?;
        // Gitea answers 500 to a comment that it cannot place, which is no outage.
        if reply.status == 500 {
            reply.status = 422;
        }
        Ok(reply)
    }

    async fn edit(&self, comment: &Post, body: &str) -> Result<()> {
        self.0.edit(self.0.at(&["issues", "comments", &comment.id]), body).await
    }

    async fn delete(&self, comment: &Post) -> Result<()> {
        self.0.http.delete(self.0.at(&["issues", "comments", &comment.id])).await
    }

    async fn react(&self, comment: &Post) -> Result<Reply> {
        self.0.react(self.0.at(&["issues", "comments", &comment.id])).await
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
