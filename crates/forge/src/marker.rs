//! The hidden first line of everything that we post.

use reviewfleet_domain::publication::Event;
use serde::{Deserialize, Serialize};

const OPENING: &str = "<!-- reviewfleet ";
const CLOSING: &str = " -->";

/// Markers stay on a forge for as long as the pull request does, so their field names are a format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Marker {
    /// The id of the review.
    pub round: String,
    /// The reviewed commit.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub head: String,
    /// Tells apart the path filters of reviews. Empty for a review of all paths.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub filter: String,
    /// The findings that this body sets out, or has set out.
    pub findings: Vec<String>,
    /// Set on an approval or a request for changes.
    #[serde(rename = "summary", skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(rename = "part", skip_serializing_if = "Option::is_none")]
    pub summary_part: Option<SummaryPart>,
    /// Set on the comment of a finding that is no longer open. The first line that a reader sees then says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed: Option<Closing>,
    /// The id of the comment that this one answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Decision {
    /// When the review began.
    pub created_ms: i64,
    pub event: Event,
    /// A request for changes that was posted only because an approval could not be dismissed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces_approval: bool,
}

/// One body of the summary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SummaryPart {
    pub index: usize,
    /// When the review began.
    pub created_ms: i64,
    /// The decision that stood when this was written.
    pub event: Event,
    pub decides_status: bool,
    /// An earlier commit was published before this one.
    pub follows_a_push: bool,
    /// Those of the marker's findings that were first set out for this commit.
    pub new: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Closing {
    Fixed,
    MarkedResolved,
    Dismissed,
    Refuted,
    /// A whole review of the pull request knows nothing of the finding.
    Gone,
}

impl Marker {
    /// Only the first line counts, because any other may be quoted from the change.
    pub fn of(body: &str) -> Option<Self> {
        serde_json::from_str(body.lines().next()?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?).ok()
    }

    pub fn above(&self, text: &str) -> String {
        let json = serde_json::json!(self).to_string().replace("--", "-\\u002d").replace('>', "\\u003e");
        format!("{OPENING}{json}{CLOSING}\n\n{text}")
    }
}

/// What a reader sees of a body.
pub(crate) fn visible(body: &str) -> &str {
    Marker::of(body).and(body.split_once('\n')).map_or(body, |(_, rest)| rest.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_stays_hidden_and_counts_only_on_the_first_line() {
        let marker = Marker { round: "a --->\nb".into(), decision: Some(Decision::default()), ..Marker::default() };
        let body = marker.above("text");
        assert_eq!((body.matches("--").count(), visible(&body)), (2, "text"));
        assert_eq!(Marker::of(&body.replace('\n', "\r\n")), Some(marker), "as an edit in a browser leaves it");
        assert_eq!(Marker::of(&format!("```\n{body}\n```")), None);
        assert_eq!(Marker::of(&format!("> {body}")), None);
    }

    #[test]
    fn a_request_for_changes_of_version_0_2_is_still_known() {
        let body = r#"<!-- reviewfleet {"round":"r","findings":["f"],"summary":{"created_ms":7,"event":"request_changes","is_last":true}} -->"#;
        let Marker { decision, summary_part, .. } = Marker::of(body).unwrap();
        assert_eq!(
            (decision.map(|it| (it.created_ms, it.event)), summary_part),
            (Some((7, Event::RequestChanges)), None)
        );
    }
}
