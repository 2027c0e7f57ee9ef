//! What we have posted on a pull request, as its markers tell it.

use reviewfleet_domain::publication::Event;

use crate::marker::{Decision, Marker, SummaryPart};
use crate::{Kind, Person};

/// A review or a comment, by anyone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Post {
    pub id: String,
    pub kind: PostKind,
    pub author: Person,
    pub body: String,
    pub url: String,
    pub created_ms: i64,
    pub is_edited: bool,
    /// Equal for the comments of one thread.
    pub thread: String,
    /// The id of the review that a comment on a line is part of.
    pub review: String,
    /// Set if it is a request for changes that still blocks a merge.
    pub request: Option<StandingRequest>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum PostKind {
    #[default]
    Conversation,
    OnLine,
    Review,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StandingRequest {
    /// The id by which to withdraw it.
    pub id: String,
    /// Deleting it would delete comments too, with people's replies.
    pub has_comments: bool,
}

/// A review of our identity that was never submitted.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub id: String,
    pub bodies: Vec<String>,
}

impl Draft {
    /// Such a draft must not be discarded. It can exist when we publish with a person's own token.
    pub fn has_text_by_a_person(&self) -> bool {
        self.bodies.iter().any(|body| !body.trim().is_empty() && Marker::of(body).is_none())
    }
}

/// What a forge shows of a pull request's reviews and comments.
#[derive(Default)]
pub(crate) struct Posts {
    pub all: Vec<Post>,
    pub drafts: Vec<Draft>,
    /// The ids of our approvals that have not been dismissed.
    pub approvals: Vec<String>,
}

#[derive(Default)]
pub(crate) struct OwnPosts {
    entries: Vec<(Marker, Post)>,
    pub drafts: Vec<Draft>,
    pub approvals: Vec<String>,
}

impl Post {
    /// Anyone can write a marker, so only those of `identity` are believed.
    pub fn own_marker(&self, identity: &str) -> Option<Marker> {
        Marker::of(&self.body).filter(|_| self.author.name.eq_ignore_ascii_case(identity))
    }
}

impl OwnPosts {
    pub fn new(identity: &str, Posts { all, drafts, approvals }: Posts) -> Self {
        let entries = all.into_iter().filter_map(|post| Some((post.own_marker(identity)?, post))).collect();
        Self { entries, drafts, approvals }
    }

    /// The comments of findings, on their lines.
    pub fn on_lines(&self) -> impl Iterator<Item = (&str, &Marker, &Post)> {
        let on_lines = self.entries.iter().filter(|(_, post)| post.kind == PostKind::OnLine);
        on_lines.filter_map(|(marker, post)| Some((marker.findings.first()?.as_str(), marker, post)))
    }

    pub fn count_on_lines(&self, round: &str) -> usize {
        self.on_lines().filter(|(_, marker, _)| marker.round == round).count()
    }

    /// The bodies of the summary of the reviews with this path filter, in their order.
    pub fn summary(&self, filter: &str) -> Vec<(&Marker, &SummaryPart, &Post)> {
        let ours = self.entries.iter().filter(|(marker, _)| marker.filter == filter);
        let mut parts: Vec<_> =
            ours.filter_map(|(marker, post)| Some((marker, marker.summary_part.as_ref()?, post))).collect();
        parts.sort_by_key(|(_, part, _)| part.index);
        parts
    }

    pub fn has_answered(&self, comment: &str) -> bool {
        self.entries.iter().any(|(marker, _)| marker.answers.as_deref() == Some(comment))
    }

    pub fn has_decided(&self, round: &str, event: Event) -> bool {
        self.decisions().any(|(marker, decision, _)| marker.round == round && decision.event == event)
    }

    pub fn has_round_after(&self, created_ms: i64) -> bool {
        let of_summaries = self.entries.iter().filter_map(|(marker, _)| Some(marker.summary_part.as_ref()?.created_ms));
        of_summaries.chain(self.decisions().map(|(_, decision, _)| decision.created_ms)).any(|other| other > created_ms)
    }

    /// The requests for changes that still stand, from rounds no later than the given time.
    pub fn requests_until(&self, created_ms: i64) -> Vec<(&Decision, &StandingRequest)> {
        let is_meant =
            |decision: &Decision| decision.event == Event::RequestChanges && decision.created_ms <= created_ms;
        let requests = self.decisions().filter(|(_, decision, _)| is_meant(decision));
        requests.filter_map(|(_, decision, post)| Some((decision, post.request.as_ref()?))).collect()
    }

    /// Whether an approval of ours counts towards a merge. Except on GitLab, a later request for changes overrides it.
    pub fn approval_counts(&self, kind: Kind) -> bool {
        !self.approvals.is_empty() && (kind == Kind::Gitlab || self.requests_until(i64::MAX).is_empty())
    }

    fn decisions(&self) -> impl Iterator<Item = (&Marker, &Decision, &Post)> {
        self.entries.iter().filter_map(|(marker, post)| Some((marker, marker.decision.as_ref()?, post)))
    }
}
