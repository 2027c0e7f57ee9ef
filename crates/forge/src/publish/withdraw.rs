//! Takes back an approval or a request for changes.

use reviewfleet_domain::publication::Event;
use reviewfleet_domain::{Error, ErrorKind, Result};

use super::Publisher;
use crate::Kind;
use crate::client::{Review, ReviewOutcome};
use crate::http::Reply;
use crate::marker::{Marker, SummaryPart};

const NO_LONGER_BLOCKS: &str = "A later review by reviewfleet no longer blocks this change.";
const NO_LONGER_APPROVES: &str = "The latest review by reviewfleet no longer approves this change.";

impl Publisher<'_> {
    /// The review is posted by now, so a lack of permission is only noted.
    pub(super) async fn withdraw_requests(&mut self) -> Result<()> {
        for request in self.own_posts.requests_until(self.plan.created_ms) {
            if request.replaces_approval && self.kind == Kind::Gitea {
                self.client.discard(request.id).await?;
            } else if let Some(refusal) = refusal(self.client.withdraw(request.id, NO_LONGER_BLOCKS).await?)? {
                self.plan.notes.push(format!(
                    "the earlier request for changes still stands ({refusal}); dismiss it on the forge, or allow {} \
                     to dismiss reviews and publish again",
                    self.identity
                ));
            }
        }
        Ok(())
    }

    /// Returns the forge's words if it refuses.
    pub(super) async fn dismiss_approvals(&self) -> Result<Option<String>> {
        let mut refused = None;
        // A later round may have approved since the plan was made.
        if !self.own_posts.has_round_after(self.plan.created_ms) {
            for approval in &self.own_posts.approvals {
                refused = refusal(self.client.withdraw_approval(approval, NO_LONGER_APPROVES).await?)?.or(refused);
            }
        }
        Ok(refused)
    }

    /// Gitea lets only an administrator dismiss a review, and a protected branch on GitHub can restrict it too. Any
    /// reviewer may request changes there, which overrides the same reviewer's approval.
    pub(super) async fn override_approval(&mut self, refusal: &str) -> Result<()> {
        self.own_posts = self.client.own_posts(&self.identity).await?;
        if self.kind != Kind::Gitlab && self.own_posts.approval_counts(self.kind) {
            self.request_changes_over_approval().await?;
            self.own_posts = self.client.own_posts(&self.identity).await?;
            if self.kind == Kind::Gitea && self.own_posts.approvals.is_empty() {
                // Gitea has marked the approval as dismissed, so the request has done its work. Deleting the approval
                // itself would have deleted its comments too, with people's replies.
                for request in self.own_posts.requests_until(i64::MAX).iter().filter(|it| it.replaces_approval) {
                    self.client.discard(request.id).await?;
                }
            } else {
                self.plan.notes.push(format!(
                    "the earlier approval could not be dismissed ({refusal}), so a request for changes overrides it \
                     until a round approves or someone dismisses the request"
                ));
            }
        }
        if self.own_posts.approval_counts(self.kind) {
            let problem = format!("the review is posted, but the earlier approval still stands ({refusal})");
            let remedy = format!("remove it on the forge, or allow {} to and publish again", self.identity);
            return Err(Error::new(ErrorKind::Auth, format!("{problem}; {remedy}")));
        }
        Ok(())
    }

    async fn request_changes_over_approval(&mut self) -> Result<()> {
        self.discard_drafts().await?;
        let (plan, event) = (&self.plan, Event::RequestChanges);
        let part = SummaryPart { created_ms: plan.created_ms, event, is_last: true, replaces_approval: true };
        // The marker names another round, so that this post is not mistaken for the round's own review.
        let marker = Marker { round: format!("{}-withdrawal", plan.round), findings: Vec::new(), summary: Some(part) };
        let body = marker.above(&format!(
            "{NO_LONGER_APPROVES} This account may not dismiss its approval, so it requests changes.\n\n{}",
            plan.footer
        ));
        let review = Review { identity: &self.identity, commit: &plan.commit, event, body: &body, comments: &[] };
        match self.client.review(&review).await? {
            ReviewOutcome::Refused(reply) | ReviewOutcome::EventRefused(reply) => refusal(reply).map(drop),
            ReviewOutcome::Posted { .. } => Ok(()),
        }
    }
}

/// The forge's words if it refuses. An outage is an error, since trying again can help.
fn refusal(reply: Reply) -> Result<Option<String>> {
    if reply.is_success() {
        return Ok(None);
    }
    let error = reply.error();
    if error.kind == ErrorKind::Unavailable { Err(error) } else { Ok(Some(reply.explanation())) }
}
