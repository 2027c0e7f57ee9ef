//! Packs a summary into bodies that a forge accepts, and leaves out what is there already.
//!
//! Bodies break between findings. Neither a finding nor the introduction is ever rendered larger than one body.

use reviewfleet_domain::publication::{Publication, Section};

use crate::Kind;
use crate::marker::{Marker, SummaryPart};
use crate::own_posts::OwnPosts;

const CONTINUED: &str = "_The review continues._";
const RULE: &str = "\n\n---\n\n";
/// Room for the marker without its list of findings, and for [`CONTINUED`].
const FRAME_BYTES: usize = 1_000;

pub(crate) fn bodies(publication: &Publication, own_posts: &OwnPosts, kind: Kind) -> Vec<String> {
    let Publication { round, created_ms, event, sections, footer, .. } = publication;
    let has_introduction = own_posts.review(round).is_some();
    let is_posted =
        |section: &Section| if section.finding.is_empty() { has_introduction } else { own_posts.has(&section.finding) };
    let room = kind.profile().max_body_bytes.saturating_sub(FRAME_BYTES + footer.len());
    let (mut groups, mut left) = (Vec::<Vec<&Section>>::new(), 0);
    for section in sections.iter().filter(|section| !is_posted(section)) {
        let bytes = section.text.len() + RULE.len() + serde_json::json!([section.finding]).to_string().len();
        match groups.last_mut().filter(|_| bytes <= left) {
            Some(group) => group.push(section),
            None => {
                groups.push(vec![section]);
                left = room;
            }
        }
        left = left.saturating_sub(bytes);
    }

    let body = |(index, group): (usize, &Vec<&Section>)| {
        let is_last = index + 1 == groups.len();
        let part = SummaryPart { created_ms: *created_ms, event: *event, is_last, replaces_approval: false };
        let findings = group.iter().map(|section| section.finding.clone()).filter(|id| !id.is_empty()).collect();
        let opening = (index > 0 || has_introduction).then_some(CONTINUED);
        let texts = opening.into_iter().chain(group.iter().map(|section| section.text.as_str()));
        let text = format!("{}\n\n{footer}", texts.collect::<Vec<_>>().join(RULE));
        Marker { round: round.clone(), findings, summary: Some(part) }.above(&text)
    };
    groups.iter().enumerate().map(body).collect()
}
