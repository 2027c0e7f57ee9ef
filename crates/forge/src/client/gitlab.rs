//! GitLab, where a review is a thread for each comment and then a summary.
//!
//! Draft notes are not used, since publishing them would publish every draft of the account. A request for changes is
//! a summary that is an open thread, which works in every edition and without being one of the assigned reviewers.

use std::collections::HashSet;

use async_trait::async_trait;
use reqwest::Method;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::{Comment, Event, Side};
use serde_json::{Value, json};
use url::Url;

use super::{Client, Profile, Review, ReviewOutcome, commit, items, listed_diffs, text};
use crate::Details;
use crate::address::{Address, extended};
use crate::http::{Http, Reply};
use crate::own_posts::{OwnPosts, Post};

pub(super) const PROFILE: Profile = Profile {
    connect: |http, address| Box::new(Gitlab::new(http, address)),
    pull_path: "-/merge_requests",
    ref_folder: "merge-requests",
    git_user: "oauth2",
    token_header: ("private-token", ""),
    token_rights: "the api scope, and the Developer role to approve",
    login_field: "username",
    page_size: "per_page=100",
    max_body_bytes: 1_000_000,
    suggestion: |lines| Some(format!("suggestion:-{}+0", lines.saturating_sub(1))),
};

struct Gitlab {
    http: Http,
    root: Url,
    web: String,
}

impl Gitlab {
    pub fn new(http: Http, address: &Address) -> Self {
        let path = ["projects", &address.repository.join("/"), "merge_requests", &address.number.to_string()];
        Self { http, root: extended(&address.site.api, path), web: address.url() }
    }

    fn at(&self, path: &str) -> Url {
        extended(&self.root, [path])
    }

    async fn post(&self, path: &str, body: Value) -> Result<Reply> {
        self.http.write(Method::POST, self.at(path), Some(&body)).await
    }

    fn link(&self, note: &Value) -> String {
        format!("{}#note_{}", self.web, text(&note["id"]))
    }

    /// Posts every comment that GitLab accepts, and returns the last refusal.
    async fn start_threads(&self, review: &Review<'_>) -> Result<Option<Reply>> {
        if review.comments.is_empty() {
            return Ok(None);
        }
        let request = self.http.get(self.root.clone()).await?;
        let mut refusal = None;
        for comment in review.comments {
            let position = position(comment, &request["diff_refs"], review.commit);
            let reply = self.post("discussions", json!({"body": comment.body, "position": position})).await?;
            if matches!(reply.status, 400 | 413 | 422 | 500) {
                refusal = Some(reply);
            } else {
                reply.json()?;
            }
        }
        Ok(refusal)
    }

    async fn has_approved(&self, identity: &str) -> Result<bool> {
        let approvals = self.http.get(self.at("approvals")).await?;
        Ok(items(&approvals["approved_by"]).iter().any(|by| by["user"]["username"] == identity))
    }

    /// Gives our approval if the review is one, and returns a refusal to give it.
    async fn approve(&self, review: &Review<'_>) -> Result<Option<Reply>> {
        // Approving twice is refused in the same way as approving without the right.
        if review.event != Event::Approve || self.has_approved(review.identity).await? {
            return Ok(None);
        }
        let reply = self.post("approve", json!({"sha": review.commit})).await?;
        if matches!(reply.status, 401 | 403 | 409) { Ok(Some(reply)) } else { reply.bytes().map(|_| None) }
    }
}

#[async_trait]
impl Client for Gitlab {
    async fn details(&self) -> Result<Details> {
        let request = self.http.get(self.root.clone()).await?;
        Ok(Details {
            title: text(&request["title"]),
            description: text(&request["description"]),
            labels: items(&request["labels"]).iter().map(text).collect(),
            base_branch: text(&request["target_branch"]),
            base_commit: commit(&request["diff_refs"]["start_sha"])?,
            head_commit: commit(&request["diff_refs"]["head_sha"])?,
            author: text(&request["author"]["username"]),
            is_open: request["state"] == "opened",
        })
    }

    async fn diffs(&self, paths: &HashSet<&str>) -> Result<Vec<FileDiff>> {
        let mut url = self.at("diffs");
        // Some versions answer 500 to a page of more than 30.
        url.set_query(Some("per_page=20"));
        listed_diffs(&self.http, url, paths, ["new_path", "old_path", "diff"]).await
    }

    /// A reply turns a lone note into a thread, so both are read alike.
    async fn own_posts(&self, identity: &str) -> Result<OwnPosts> {
        let post = |thread: &Value| {
            let note = &thread["notes"][0];
            let is_open = note["resolvable"] == true && note["resolved"] != true;
            let (author, body) = (text(&note["author"]["username"]), text(&note["body"]));
            Post {
                author,
                body,
                url: self.link(note),
                request_id: is_open.then(|| text(&thread["id"])),
                approval: None,
            }
        };
        let threads = self.http.list(self.at("discussions")).await?;
        let mut own_posts = OwnPosts::new(identity, threads.iter().map(post).collect(), Vec::new());
        // An approval has neither a body for a marker nor an id. It is known only by its account.
        own_posts.approvals.extend(self.has_approved(identity).await?.then(|| identity.to_owned()));
        Ok(own_posts)
    }

    async fn review(&self, review: &Review<'_>) -> Result<ReviewOutcome> {
        if let Some(refusal) = self.start_threads(review).await? {
            return Ok(ReviewOutcome::Refused(refusal));
        }
        if let Some(refusal) = self.approve(review).await? {
            return Ok(ReviewOutcome::EventRefused(refusal));
        }
        let body = json!({"body": review.body});
        let note = match review.event {
            Event::RequestChanges => self.post("discussions", body).await?.json()?["notes"][0].clone(),
            Event::Comment | Event::Approve => self.post("notes", body).await?.json()?,
        };
        Ok(ReviewOutcome::Posted { url: self.link(&note) })
    }

    async fn comment(&self, body: &str) -> Result<()> {
        self.post("notes", json!({"body": body})).await?.json().map(drop)
    }

    async fn withdraw(&self, request: &str, _: &str) -> Result<Reply> {
        let url = extended(&self.root, ["discussions", request]);
        self.http.write(Method::PUT, url, Some(&json!({"resolved": true}))).await
    }

    async fn withdraw_approval(&self, _: &str, _: &str) -> Result<Reply> {
        self.post("unapprove", json!({})).await
    }
}

/// An added line has only its new number, a removed line only its old one, and an unchanged line both.
fn position(comment: &Comment, refs: &Value, head: &str) -> Value {
    let mut position = json!({
        "position_type": "text",
        "base_sha": refs["base_sha"],
        "start_sha": refs["start_sha"],
        "head_sha": head,
        "old_path": comment.old_path,
        "new_path": comment.path,
    });
    if comment.side == Side::New {
        position["new_line"] = json!(comment.line);
    }
    if comment.old_line > 0 {
        position["old_line"] = json!(comment.old_line);
    }
    position
}
