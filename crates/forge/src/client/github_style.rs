//! The part of GitHub's API that Gitea and Forgejo have too.

use reqwest::Method;
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::Event;
use serde_json::{Value, json};
use url::Url;

use super::{ReviewOutcome, commit, items, text};
use crate::Details;
use crate::address::{Address, extended};
use crate::http::{Http, Reply};
use crate::marker::Marker;
use crate::own_posts::{Draft, Post};

pub(super) struct GithubStyleApi {
    pub http: Http,
    pub root: Url,
    pub number: String,
}

impl GithubStyleApi {
    pub fn new(http: Http, address: &Address) -> Self {
        let root = extended(&extended(&address.site.api, ["repos"]), &address.repository);
        Self { http, root, number: address.number.to_string() }
    }

    pub fn pull(&self, rest: &[&str]) -> Url {
        extended(&self.root, ["pulls", &self.number].iter().chain(rest))
    }

    pub async fn details(&self) -> Result<Details> {
        let pull = self.http.get(self.pull(&[])).await?;
        // Gitea names the present tip of the base branch, which after a merge holds the change itself.
        let merge_base = pull.get("merge_base").filter(|_| pull["merged"] == true);
        Ok(Details {
            title: text(&pull["title"]),
            description: text(&pull["body"]),
            labels: items(&pull["labels"]).iter().map(|label| text(&label["name"])).collect(),
            base_branch: text(&pull["base"]["ref"]),
            base_commit: commit(merge_base.unwrap_or(&pull["base"]["sha"]))?,
            head_commit: commit(&pull["head"]["sha"])?,
            author: author(&pull),
            is_open: pull["state"] == "open",
        })
    }

    /// The submitted reviews of `identity`, oldest first, and its drafts.
    pub async fn reviews_by(&self, identity: &str) -> Result<(Vec<Value>, Vec<Draft>)> {
        let reviews = self.http.list(self.pull(&["reviews"])).await?;
        let ours = reviews.into_iter().filter(|review| author(review).eq_ignore_ascii_case(identity));
        let (pending, submitted): (Vec<_>, Vec<_>) = ours.partition(|review| review["state"] == "PENDING");
        let mut drafts = Vec::new();
        for review in pending {
            let comments = self.comments_of(&review).await?;
            let bodies = comments.iter().chain([&review]).map(|post| text(&post["body"])).collect();
            drafts.push(Draft { id: text(&review["id"]), bodies });
        }
        Ok((submitted, drafts))
    }

    pub async fn comments_of(&self, review: &Value) -> Result<Vec<Value>> {
        self.http.list(self.pull(&["reviews", &text(&review["id"]), "comments"])).await
    }

    /// One reviewer's reviews, the given inline comments, and the comments that are part of no review.
    pub async fn posts(&self, reviews: &[Value], inline: &[Value]) -> Result<Vec<Post>> {
        let approval = reviews.iter().rposition(was_approval);
        let reviews = reviews.iter().enumerate().map(|(index, review)| {
            let is_request = review["state"] == "CHANGES_REQUESTED" || review["state"] == "REQUEST_CHANGES";
            let stands = is_request && review["dismissed"] != true && approval.is_none_or(|later| later < index);
            let approves = review["state"] == "APPROVED" && review["dismissed"] != true;
            let id = || text(&review["id"]);
            Post { request_id: stands.then(id), approval: approves.then(id), ..post(review) }
        });
        let conversation = self.http.list(self.conversation()).await?;
        Ok(reviews.chain(inline.iter().chain(&conversation).map(post)).collect())
    }

    pub async fn comment(&self, body: &str) -> Result<()> {
        self.http.write(Method::POST, self.conversation(), Some(&json!({"body": body}))).await?.json().map(drop)
    }

    pub async fn discard(&self, draft: &str) -> Result<()> {
        self.http.write(Method::DELETE, self.pull(&["reviews", draft]), None).await?.bytes().map(drop)
    }

    /// `refusals` are the statuses with which the forge turns a review down for what is in it.
    pub async fn review(&self, review: &Value, refusals: &[u16]) -> Result<ReviewOutcome> {
        let reply = self.http.write(Method::POST, self.pull(&["reviews"]), Some(review)).await?;
        Ok(match refusals.contains(&reply.status) {
            false => ReviewOutcome::Posted { url: text(&reply.json()?["html_url"]) },
            true if is_about_event(&reply) => ReviewOutcome::EventRefused(reply),
            true => ReviewOutcome::Refused(reply),
        })
    }

    fn conversation(&self) -> Url {
        extended(&self.root, ["issues", &self.number, "comments"])
    }
}

/// As in "Can not approve your own pull request", or "GitHub Actions is not permitted to approve pull requests".
fn is_about_event(reply: &Reply) -> bool {
    let explanation = reply.explanation().to_lowercase();
    ["your own pull", "approve", "request changes"].iter().any(|words| explanation.contains(words))
}

/// GitHub calls any dismissed review `DISMISSED`, so only our marker says what it was.
fn was_approval(review: &Value) -> bool {
    let part = Marker::of(&text(&review["body"])).and_then(|marker| marker.summary);
    review["state"] == "APPROVED" || part.is_some_and(|part| part.event == Event::Approve)
}

fn author(item: &Value) -> String {
    text(&item["user"]["login"])
}

fn post(item: &Value) -> Post {
    Post { author: author(item), body: text(&item["body"]), url: text(&item["html_url"]), ..Post::default() }
}
