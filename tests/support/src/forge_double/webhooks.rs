//! Signs and sends webhooks.

use aws_lc_rs::hmac;
use axum::http::{HeaderMap, HeaderName};
use serde_json::Value;

use super::relay::loopback_client;
use super::{ForgeDouble, Pull, github, gitlab};

/// What a webhook tells of. Nothing is sent by itself, so that a test can lose, repeat or delay an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Happening {
    Opened,
    Pushed,
    Closed,
    /// With the id of the comment or the review.
    Posted(usize),
    /// On issue 1, which is no pull request.
    IssueCommented,
    /// On GitHub, for the newest check.
    CheckRerun,
    /// On GitHub.
    SuiteRerun,
    /// On GitHub, for the newest group of the merge queue.
    Enqueued,
    /// On GitLab, for the newest pipeline.
    PipelineStarted,
}

pub struct Webhook {
    pub headers: HeaderMap,
    pub body: String,
}

impl ForgeDouble {
    /// What a hook with this secret would get.
    pub fn webhook(&self, pull: &Pull, happening: Happening, secret: &str) -> Webhook {
        let (name, event) = self.event(pull, happening);
        let body = event.to_string();
        let headers = if self.is_github {
            let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
            let hex: String = signature.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            [("x-github-event", name.to_owned()), ("x-hub-signature-256", format!("sha256={hex}"))]
        } else {
            [("x-gitlab-event", name.to_owned()), ("x-gitlab-token", secret.to_owned())]
        };
        let headers = headers.into_iter().chain([("content-type", "application/json".to_owned())]);
        let headers = headers.map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
        Webhook { headers: headers.collect(), body }
    }

    /// Sends the event to each hook that has asked for its kind, and returns the statuses of their answers.
    pub async fn deliver(&self, pull: &Pull, happening: Happening) -> Vec<u16> {
        let mut statuses = Vec::new();
        for (url, secret) in self.subscribers(pull, happening) {
            assert!(url.starts_with("http://127.0.0.1:"), "{url} is not on loopback");
            let Webhook { headers, body } = self.webhook(pull, happening, &secret);
            let response = loopback_client().post(url).headers(headers).body(body).send().await.unwrap();
            statuses.push(response.status().as_u16());
        }
        statuses
    }

    /// The address and the secret of each hook that would get the event.
    pub fn subscribers(&self, pull: &Pull, happening: Happening) -> Vec<(String, String)> {
        let (name, _) = self.event(pull, happening);
        let hosted = self.hosted.lock().unwrap();
        let hooks = hosted.repositories[&pull.name].hooks.iter().chain(&hosted.owner_hooks);
        if self.is_github {
            hooks.filter_map(|hook| github::events::subscriber(hook, name)).chain(hosted.app.subscriber(name)).collect()
        } else {
            hooks.filter_map(|hook| gitlab::events::subscriber(hook, name)).collect()
        }
    }

    fn event(&self, pull: &Pull, happening: Happening) -> (&'static str, Value) {
        let event = if self.is_github { github::events::event } else { gitlab::events::event };
        self.with(pull, |record| event(record, happening))
    }
}
