//! What the conformance suite does to a forge and sees of it, beyond [`Forge`].

use async_trait::async_trait;
use reviewfleet_test_support::forge_double::{Forge, ForgeDouble, Pull, User};
use reviewfleet_test_support::gitea::Gitea;
use serde_json::{Value, json};

use crate::fixture::PATH;

#[async_trait]
pub trait Host: Forge {
    /// A comment that is on no line.
    async fn author_says(&self, pull: &Pull, body: &str);
    /// A reply in the thread on a new line of [`PATH`].
    async fn author_replies(&self, pull: &Pull, line: i64, body: &str);
    /// The state, in the forge's word, the description and the link of the commit's status `reviewfleet`.
    async fn status(&self, pull: &Pull, commit: &str) -> Option<[String; 3]>;
    /// `None` if the forge's API cannot resolve a thread.
    fn resolved_lines(&self, pull: &Pull) -> Option<Vec<i64>>;
    /// The text of a comment that is on no line, once for each thumb on it.
    async fn with_thumbs(&self, pull: &Pull) -> Vec<String>;
}

#[async_trait]
impl Host for ForgeDouble {
    async fn author_says(&self, pull: &Pull, body: &str) {
        self.say(pull, User::Author.name(), body);
    }

    async fn author_replies(&self, pull: &Pull, line: i64, body: &str) {
        self.say_on_line(pull, User::Author.name(), (PATH, line), body);
    }

    async fn status(&self, pull: &Pull, commit: &str) -> Option<[String; 3]> {
        let status = self.newest_status(pull, commit).filter(|status| status.name == "reviewfleet")?;
        Some([status.state, status.description, status.url])
    }

    fn resolved_lines(&self, pull: &Pull) -> Option<Vec<i64>> {
        Some(self.resolved_threads(pull).into_iter().map(|(_, line)| line).collect())
    }

    async fn with_thumbs(&self, pull: &Pull) -> Vec<String> {
        self.thumbs(pull)
    }
}

#[async_trait]
impl Host for Gitea {
    async fn author_says(&self, pull: &Pull, body: &str) {
        self.call(User::Author, "POST", pull, "issues/1/comments", json!({"body": body})).await;
    }

    async fn author_replies(&self, pull: &Pull, line: i64, body: &str) {
        let review = json!({"event": "COMMENT", "comments": [{"path": PATH, "new_position": line, "body": body}]});
        self.call(User::Author, "POST", pull, "pulls/1/reviews", review).await;
    }

    async fn status(&self, pull: &Pull, commit: &str) -> Option<[String; 3]> {
        let combined = self.call(User::Author, "GET", pull, &format!("commits/{commit}/status"), Value::Null).await;
        let status = combined["statuses"].as_array()?.iter().find(|status| status["context"] == "reviewfleet")?;
        Some(["status", "description", "target_url"].map(|field| status[field].as_str().unwrap().to_owned()))
    }

    fn resolved_lines(&self, _: &Pull) -> Option<Vec<i64>> {
        None
    }

    async fn with_thumbs(&self, pull: &Pull) -> Vec<String> {
        let list = async |path: &str| {
            self.call(User::Author, "GET", pull, path, Value::Null).await.as_array().cloned().unwrap_or_default()
        };
        let mut texts = Vec::new();
        for comment in list("issues/1/comments").await {
            let reactions = list(&format!("issues/comments/{}/reactions", comment["id"])).await;
            let thumbs = reactions.iter().filter(|reaction| reaction["content"] == "+1");
            texts.extend(thumbs.map(|_| comment["body"].as_str().unwrap().to_owned()));
        }
        texts
    }
}
