//! What we have posted on a pull request, as its markers tell it.

use std::collections::HashSet;

use reviewfleet_domain::publication::Event;

use crate::Kind;
use crate::marker::{Marker, SummaryPart};

/// A review or a comment, by anyone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Post {
    pub author: String,
    pub body: String,
    pub url: String,
    /// The id by which to withdraw it, if it is a request for changes that still blocks a merge.
    pub request_id: Option<String>,
    /// The id by which to dismiss it, if it is an approval that has not been dismissed.
    pub approval: Option<String>,
}

/// A request for changes of ours that still stands.
pub(crate) struct Request<'a> {
    pub id: &'a str,
    pub replaces_approval: bool,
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

#[derive(Default)]
pub(crate) struct OwnPosts {
    entries: Vec<(Marker, Post)>,
    findings: HashSet<String>,
    pub drafts: Vec<Draft>,
    /// The ids of our approvals that have not been dismissed.
    pub approvals: Vec<String>,
}

impl OwnPosts {
    /// Anyone can write a marker, so only those of `identity` are believed.
    pub fn new(identity: &str, posts: Vec<Post>, drafts: Vec<Draft>) -> Self {
        let mut own_posts = Self { drafts, ..Self::default() };
        posts
            .into_iter()
            .filter(|post| post.author.eq_ignore_ascii_case(identity))
            .for_each(|post| own_posts.add(post));
        own_posts
    }

    pub fn add(&mut self, post: Post) {
        if let Some(marker) = Marker::of(&post.body) {
            self.findings.extend(marker.findings.iter().cloned());
            self.approvals.extend(post.approval.clone());
            self.entries.push((marker, Post { body: String::new(), ..post }));
        }
    }

    pub fn has(&self, finding: &str) -> bool {
        self.findings.contains(finding)
    }

    pub fn findings_of_other_rounds(&self, round: &str) -> HashSet<&str> {
        let others = self.entries.iter().filter(|(marker, _)| marker.round != round);
        others.flat_map(|(marker, _)| marker.findings.iter().map(String::as_str)).collect()
    }

    /// How many findings the round has posted inline, and how many in its summary.
    pub fn counts(&self, round: &str) -> (usize, usize) {
        let count = |in_summary: bool| {
            let markers = self.entries.iter().map(|(marker, _)| marker).filter(|marker| marker.round == round);
            markers.filter(|marker| marker.summary.is_some() == in_summary).map(|marker| marker.findings.len()).sum()
        };
        (count(false), count(true))
    }

    /// The event and the URL of the round's review.
    pub fn review(&self, round: &str) -> Option<(Event, &str)> {
        self.parts().find(|(of, ..)| *of == round).map(|(_, part, post)| (part.event, post.url.as_str()))
    }

    pub fn is_fully_posted(&self, round: &str) -> bool {
        self.parts().any(|(of, part, _)| of == round && part.is_last)
    }

    pub fn has_round_after(&self, created_ms: i64) -> bool {
        self.parts().any(|(_, part, _)| part.created_ms > created_ms)
    }

    /// The requests for changes that still stand, from rounds no later than the given time.
    pub fn requests_until(&self, created_ms: i64) -> Vec<Request<'_>> {
        let requests = self.parts().filter(|(_, part, _)| part.event == Event::RequestChanges);
        let earlier = requests.filter(|(_, part, _)| part.created_ms <= created_ms);
        let standing = earlier.filter_map(|(_, part, post)| {
            Some(Request { id: post.request_id.as_deref()?, replaces_approval: part.replaces_approval })
        });
        standing.collect()
    }

    /// Whether an approval of ours counts towards a merge. Except on GitLab, a later request for changes overrides it.
    pub fn approval_counts(&self, kind: Kind) -> bool {
        !self.approvals.is_empty() && (kind == Kind::Gitlab || self.requests_until(i64::MAX).is_empty())
    }

    fn parts(&self) -> impl Iterator<Item = (&str, &SummaryPart, &Post)> {
        self.entries.iter().filter_map(|(marker, post)| Some((marker.round.as_str(), marker.summary.as_ref()?, post)))
    }
}
