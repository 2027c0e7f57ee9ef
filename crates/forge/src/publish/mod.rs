//! Carries out a publication. Every step starts from what the forge shows, so none is taken twice.

mod withdraw;

use reviewfleet_domain::publication::{Event, Publication, Receipt, Section};
use reviewfleet_domain::{Error, Result};

use crate::client::{Client, Review, ReviewOutcome};
use crate::own_posts::{OwnPosts, Post};
use crate::plan::{CLOSED, LATER_ROUND, PERSONS_DRAFT};
use crate::{Kind, summary};

pub(crate) struct Publisher<'a> {
    client: &'a dyn Client,
    kind: Kind,
    identity: String,
    own_posts: OwnPosts,
    /// This is changed whenever the forge refuses a part of it.
    plan: Publication,
}

impl<'a> Publisher<'a> {
    pub async fn new(client: &'a dyn Client, kind: Kind, identity: String, plan: Publication) -> Result<Self> {
        let own_posts = client.own_posts(&identity).await?;
        Ok(Self { client, kind, identity, own_posts, plan })
    }

    pub async fn run(mut self) -> Result<Receipt> {
        // This comes first, so that the approval is gone even if the review then fails to post.
        let refusal = if self.plan.withdraws_approval { self.dismiss_approvals().await? } else { None };
        if self.awaits_review() {
            self.recheck_pull_request().await?;
        }
        // Each refusal gives up the comments or the event, so there are three tries at most.
        while self.awaits_review() {
            self.try_review().await?;
        }
        if !self.own_posts.is_fully_posted(&self.plan.round) {
            self.move_comments_to_summary();
            for body in summary::bodies(&self.plan, &self.own_posts, self.kind) {
                self.client.comment(&body).await?;
                self.own_posts.add(Post { body, ..Post::default() });
            }
        }
        if self.plan.withdraws_request {
            self.withdraw_requests().await?;
        }
        if let Some(refusal) = refusal {
            self.override_approval(&refusal).await?;
        }
        let Publication { round, pull_request, notes, .. } = &self.plan;
        let (event, url) = self.own_posts.review(round).unwrap_or((Event::Comment, ""));
        // The marker of a withdrawn approval still says that it approved.
        let event = if event == Event::Approve { self.plan.event } else { event };
        let (inline, in_summary) = self.own_posts.counts(round);
        Ok(Receipt {
            url: if url.is_empty() { pull_request.clone() } else { url.to_owned() },
            event,
            inline: inline.try_into().unwrap_or(u32::MAX),
            in_summary: in_summary.try_into().unwrap_or(u32::MAX),
            notes: notes.clone(),
        })
    }

    fn awaits_review(&self) -> bool {
        !self.plan.sections.is_empty() && self.own_posts.review(&self.plan.round).is_none()
    }

    /// A person may have taken minutes to confirm the plan, and the pull request may have changed meanwhile.
    async fn recheck_pull_request(&mut self) -> Result<()> {
        let details = self.client.details().await?;
        if details.head_commit != self.plan.commit {
            let note = "the head moved after this was prepared, so it approves nothing and comments on no line";
            self.plan.notes.push(note.to_owned());
            self.plan.commit = details.head_commit;
            self.move_comments_to_summary();
            if self.plan.event == Event::Approve {
                self.plan.event = Event::Comment;
            }
        }
        let has_later_round = self.own_posts.has_round_after(self.plan.created_ms);
        let reason = (!details.is_open).then_some(CLOSED).or(has_later_round.then_some(LATER_ROUND));
        if let Some(reason) = reason.filter(|_| self.plan.event != Event::Comment) {
            self.only_comment(reason);
        }
        Ok(())
    }

    async fn discard_drafts(&mut self) -> Result<()> {
        for draft in std::mem::take(&mut self.own_posts.drafts) {
            // GitHub would refuse our review, and Gitea would submit the draft with it.
            if draft.has_text_by_a_person() {
                return Err(Error::input(format!("{} {PERSONS_DRAFT}", self.identity)));
            }
            self.client.discard(&draft.id).await?;
        }
        Ok(())
    }

    async fn try_review(&mut self) -> Result<()> {
        self.discard_drafts().await?;
        self.plan.comments.retain(|comment| !self.own_posts.has(&comment.finding));
        let body = summary::bodies(&self.plan, &self.own_posts, self.kind).into_iter().next();
        let body = body.ok_or_else(|| Error::input("the publication has no summary; prepare it again"))?;
        let Publication { commit, event, comments, .. } = &self.plan;
        let review = Review { identity: &self.identity, commit, event: *event, body: &body, comments };
        let (reply, is_about_event) = match self.client.review(&review).await? {
            ReviewOutcome::Posted { url } => {
                for comment in std::mem::take(&mut self.plan.comments) {
                    self.own_posts.add(Post { body: comment.body, ..Post::default() });
                }
                if self.plan.event == Event::Approve && self.kind != Kind::Gitlab {
                    // On the other forges an approval takes the place of the same reviewer's request.
                    self.plan.withdraws_request = false;
                }
                self.own_posts.add(Post { body, url, ..Post::default() });
                return Ok(());
            }
            ReviewOutcome::EventRefused(reply) => (reply, true),
            ReviewOutcome::Refused(reply) => (reply, false),
        };

        // A forge may keep a part of what it refuses, or even all of it.
        self.own_posts = self.client.own_posts(&self.identity).await?;
        if !self.awaits_review() {
            return Ok(());
        }
        if is_about_event && self.plan.event != Event::Comment {
            self.only_comment(&format!("the forge refused more ({})", reply.explanation()));
        } else if !self.plan.comments.is_empty() {
            let note =
                format!("the forge refused inline comments ({}), so they are in the summary", reply.explanation());
            self.plan.notes.push(note);
            self.move_comments_to_summary();
        } else {
            return Err(reply.error());
        }
        Ok(())
    }

    fn only_comment(&mut self, reason: &str) {
        self.plan.event = Event::Comment;
        self.plan.notes.push(format!("the review only comments, because {reason}"));
    }

    fn move_comments_to_summary(&mut self) {
        let sections = &mut self.plan.sections;
        let after_introduction = sections.iter().take_while(|section| section.finding.is_empty()).count();
        let moved =
            self.plan.comments.drain(..).map(|comment| Section { finding: comment.finding, text: comment.fallback });
        sections.splice(after_introduction..after_introduction, moved);
    }
}
