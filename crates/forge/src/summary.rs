//! Packs the summary into bodies that a forge accepts.
//!
//! Bodies break between findings. Neither a finding nor the introduction is ever rendered larger than one body.

use reviewfleet_domain::publication::Event;

use crate::Kind;
use crate::marker::{Marker, SummaryPart};
use crate::own_posts::OwnPosts;

const CONTINUED: &str = "_The summary continues._";
const RULE: &str = "\n\n---\n\n";
/// Room for the marker without its lists of findings, and for [`CONTINUED`].
const FRAME_BYTES: usize = 1_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    /// With all that the markers of its bodies have in common.
    pub marker: Marker,
    pub introduction: String,
    pub sections: Vec<Section>,
    pub footer: String,
}

/// A finding that was posted in the summary.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub finding: String,
    /// Empty once the finding is closed. The marker still names it, so that it is known to have been posted.
    pub text: String,
    /// It is first set out for this commit.
    pub is_new: bool,
}

impl Summary {
    /// The ids of the findings that a reader sees set out.
    pub fn findings(&self) -> Vec<String> {
        self.sections.iter().filter(|section| !section.text.is_empty()).map(|section| section.finding.clone()).collect()
    }

    pub fn bodies(&self, event: Event, kind: Kind) -> Vec<String> {
        let room = kind.profile().max_body_bytes.saturating_sub(FRAME_BYTES + self.footer.len());
        let (mut groups, mut left) = (vec![Vec::new()], room.saturating_sub(self.introduction.len()));
        for section in &self.sections {
            let bytes = section.text.len() + RULE.len() + 2 * serde_json::json!([section.finding]).to_string().len();
            match groups.last_mut().filter(|_| bytes <= left) {
                Some(group) => group.push(section),
                None => {
                    groups.push(vec![section]);
                    left = room;
                }
            }
            left = left.saturating_sub(bytes);
        }

        let body = |(index, group): (usize, Vec<&Section>)| {
            let id = |section: &&Section| section.finding.clone();
            let new = group.iter().filter(|section| section.is_new).map(id).collect();
            let part = SummaryPart { index, event, new, ..self.marker.summary_part.clone().unwrap_or_default() };
            let marker =
                Marker { findings: group.iter().map(id).collect(), summary_part: Some(part), ..self.marker.clone() };
            let opening = if index == 0 { &self.introduction } else { CONTINUED };
            let texts =
                [opening].into_iter().chain(group.iter().map(|section| section.text.as_str())).chain([&*self.footer]);
            marker.above(&texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(RULE))
        };
        groups.into_iter().enumerate().map(body).collect()
    }

    pub fn is_posted(&self, bodies: &[String], own_posts: &OwnPosts) -> bool {
        let posted = own_posts.summary(&self.marker.filter);
        posted.len() == bodies.len() && posted.iter().zip(bodies).all(|((.., post), body)| is_same(&post.body, body))
    }
}

/// Forges change line endings, and the space at a body's end.
pub(crate) fn is_same(posted: &str, wanted: &str) -> bool {
    posted.trim_end().lines().eq(wanted.trim_end().lines())
}
