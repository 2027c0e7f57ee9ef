//! The `publish` tool, which posts only what the user has seen and accepted.

use reviewfleet_api::{v1, word_to_wire};
use reviewfleet_client::describe_receipt;
use reviewfleet_domain::publication::{Publication, Selection};
use reviewfleet_domain::text::{clip, one_line};
use reviewfleet_domain::{Error, digest_of};
use reviewfleet_forge::preview;
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::consent;
use super::tool::{Call, Outcome, Tool};

/// The agent gets this much of a preview. The user is shown all of it.
const MAX_PREVIEW_BYTES: usize = 12_000;

/// Post a review on its pull request. The user is first shown what would be posted and where, and nothing is posted
/// unless they accept. It never approves, and it posts nothing twice.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    /// The review's id.
    review: String,
    /// The pull request's URL. Needed only if the review was not made with `pr`.
    pr: Option<String>,
    /// consensus posts only confirmed findings.
    #[serde(default)]
    selection: Selection,
    /// Only return what would be posted.
    #[serde(default)]
    preview: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Published {
    status: Status,
    /// Of the posted review, or else of the pull request.
    url: String,
    /// comment or request_changes.
    event: String,
    /// How many findings go on their lines.
    inline: usize,
    in_summary: usize,
    /// The beginning of the preview, or what was done.
    text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Previewed,
    Posted,
    PostedBefore,
}

impl Tool for Publish {
    const NAME: &str = "publish";
    const TITLE: &str = "Publish a review";
    type Output = Published;

    fn annotations() -> ToolAnnotations {
        // Destructive, since a post cannot be taken back, and may withdraw an earlier request for changes.
        ToolAnnotations::new().read_only(false).destructive(true).idempotent(true).open_world(true)
    }

    async fn run(self, call: &Call) -> Outcome<Published> {
        if !self.preview && !consent::can_ask(call) {
            let (id, selection) = (one_line(&self.review, 64), self.selection);
            return Err(Error::config(format!(
                "nothing was posted: this client cannot ask the user (it lacks MCP elicitation). The user can run \
                 `reviewfleet publish {id} --selection {selection}` in a terminal"
            ))
            .into());
        }
        let request = v1::PublishReviewRequest {
            review_id: self.review,
            pull_request: self.pr.unwrap_or_default(),
            selection: word_to_wire::<v1::Selection>(self.selection),
            ..Default::default()
        };
        let mut client = call.server.host.connect()?;
        let (shown, _) = client.preview(&request).await?;
        if self.preview || shown.is_done {
            return Ok(Published::unposted(&shown));
        }
        let question = format!("An agent wants to post this review. Post it?\n\n{}", preview(&shown));
        let accepted = consent::ask(call, question, digest_of(&shown)).await?;

        // Triage or a push may have come while the user was reading.
        let _lock = call.server.posting.lock().await;
        let (now, previewed) = client.preview(&request).await?;
        if digest_of(&now) != accepted {
            let message = "nothing was posted: the review or its pull request changed after the user was asked; \
                publish again to show them what it is now";
            return Err(Error { retryable: true, ..Error::input(message) }.into());
        }
        let (publication, receipt) = client.publish(v1::PublishReviewRequest { previewed, ..request }).await?;
        Ok(Published {
            status: if publication.is_done { Status::PostedBefore } else { Status::Posted },
            text: clip(&describe_receipt(&publication, &receipt), MAX_PREVIEW_BYTES),
            url: receipt.url,
            event: receipt.event.to_string(),
            inline: receipt.inline as usize,
            in_summary: receipt.in_summary as usize,
        })
    }
}

impl Published {
    fn unposted(publication: &Publication) -> Self {
        Self {
            status: if publication.is_done { Status::PostedBefore } else { Status::Previewed },
            url: publication.pull_request.clone(),
            event: publication.event.to_string(),
            inline: publication.comments.len(),
            in_summary: publication.in_summary.len(),
            text: clip(&preview(publication), MAX_PREVIEW_BYTES),
        }
    }
}
