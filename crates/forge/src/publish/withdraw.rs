//! Takes back an approval or a request for changes.

use reviewfleet_domain::publication::Event;
use reviewfleet_domain::{Error, ErrorKind, Result};

use super::Prepared;
use crate::Kind;
use crate::client::ReviewOutcome;
use crate::plan::SIGNATURE;

const NO_LONGER_BLOCKS: &str = "The latest review by reviewfleet no longer blocks this change.";
const NO_LONGER_APPROVES: &str = "The latest review by reviewfleet no longer approves this change.";

impl Prepared<'_> {
    /// Says whether all of them are gone. A lack of permission is only noted.
    pub(super) async fn withdraw_requests(&mut self) -> Result<bool> {
        let kind = self.state.kind;
        // Except on GitLab, an approval takes the place of the same reviewer's request.
        if self.plan.posts_event && self.plan.publication.event == Event::Approve && kind != Kind::Gitlab {
            return Ok(true);
        }
        let mut refused = None;
        for (_, request) in self.state.own_posts.requests_until(self.plan.created_ms) {
            let Some(refusal) = self.client.withdraw(&request.id, NO_LONGER_BLOCKS).await?.refusal()? else { continue };
            // Gitea lets only an administrator dismiss a review, but anyone delete their own.
            if kind == Kind::Gitea && !request.has_comments {
                self.client.discard(&request.id).await?;
            } else {
                refused = Some(refusal);
            }
        }
        self.plan.publication.notes.extend(refused.iter().map(|refusal| {
            format!(
                "the earlier request for changes still stands ({refusal}); dismiss it on the forge, or allow {} to \
                 dismiss reviews and publish again",
                self.state.identity
            )
        }));
        Ok(refused.is_none())
    }

    /// Returns the forge's words if it refuses.
    pub(super) async fn dismiss_approvals(&self) -> Result<Option<String>> {
        let mut refused = None;
        for approval in &self.state.own_posts.approvals {
            refused = self.client.withdraw_approval(approval, NO_LONGER_APPROVES).await?.refusal()?.or(refused);
        }
        Ok(refused)
    }

    /// Gitea lets only an administrator dismiss a review, and a protected branch on GitHub can restrict it too. Any
    /// reviewer may request changes there, which overrides the same reviewer's approval.
    pub(super) async fn override_approval(&mut self, refusal: &str) -> Result<()> {
        let kind = self.state.kind;
        self.read_posts_again().await?;
        if kind != Kind::Gitlab && self.state.own_posts.approval_counts(kind) {
            self.request_changes_over_approval().await?;
            self.read_posts_again().await?;
            let own_posts = &self.state.own_posts;
            if kind == Kind::Gitea && own_posts.approvals.is_empty() {
                // Gitea has marked the approval as dismissed, so the request has done its work.
                for (_, request) in own_posts.requests_until(i64::MAX).iter().filter(|(it, _)| it.replaces_approval) {
                    self.client.discard(&request.id).await?;
                }
            } else {
                self.plan.publication.notes.push(format!(
                    "the earlier approval could not be dismissed ({refusal}), so a request for changes overrides it \
                     until a round approves or someone dismisses the request"
                ));
            }
        }
        if self.state.own_posts.approval_counts(kind) {
            let problem = format!("the review is posted, but the earlier approval still stands ({refusal})");
            let remedy = format!("remove it on the forge, or allow {} to and publish again", self.state.identity);
            return Err(Error::new(ErrorKind::Auth, format!("{problem}; {remedy}")));
        }
        Ok(())
    }

    async fn request_changes_over_approval(&mut self) -> Result<()> {
        let text = format!("{NO_LONGER_APPROVES} This account may not dismiss its approval, so it requests changes.");
        let body = self.decision_marker(Event::RequestChanges, true).above(&format!("{text}\n\n{SIGNATURE}"));
        match self.review(Event::RequestChanges, &body, &[]).await? {
            ReviewOutcome::Refused(reply) => reply.refusal().map(drop),
            ReviewOutcome::Posted => Ok(()),
        }
    }
}
