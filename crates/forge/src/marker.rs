//! The hidden first line of everything that we post.

use reviewfleet_domain::publication::Event;
use serde::{Deserialize, Serialize};

const OPENING: &str = "<!-- reviewfleet ";
const CLOSING: &str = " -->";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Marker {
    pub round: String,
    /// The findings that this body sets out.
    pub findings: Vec<String>,
    /// Absent on an inline comment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<SummaryPart>,
}

/// One body of a summary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SummaryPart {
    pub created_ms: i64,
    pub event: Event,
    pub is_last: bool,
    /// A request for changes that was posted only because an approval could not be dismissed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces_approval: bool,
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
        let marker =
            Marker { round: "a --->\nb".into(), findings: vec!["f".into()], summary: Some(SummaryPart::default()) };
        let body = marker.above("text");
        assert_eq!((body.matches("--").count(), visible(&body)), (2, "text"));
        assert_eq!(Marker::of(&body.replace('\n', "\r\n")), Some(marker), "as an edit in a browser leaves it");
        assert_eq!(Marker::of(&format!("```\n{body}\n```")), None);
        assert_eq!(Marker::of(&format!("> {body}")), None);
    }
}
