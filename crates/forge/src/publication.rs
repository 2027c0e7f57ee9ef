//! What is to be posted, as plain data.

use reviewfleet_domain::text::counted;
use serde::{Deserialize, Serialize};

use crate::marker;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Selection {
    /// Confirmed findings only.
    #[default]
    Consensus,
    AllOpen,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub selection: Selection,
    pub approve_on_ship: bool,
    /// False for an upload to a fleet, whose diff may not be that of the commit it names.
    pub may_approve: bool,
    /// The review was of some paths only.
    pub is_filtered: bool,
    pub max_inline: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            approve_on_ship: false,
            may_approve: false,
            is_filtered: false,
            max_inline: 25,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    #[default]
    Comment,
    RequestChanges,
    Approve,
}

/// The version of a file whose lines a comment counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    #[default]
    New,
    Old,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Publication {
    pub pull_request: String,
    /// Names the round in the hidden markers.
    pub round: String,
    /// When the round began, which orders it among those on the forge.
    pub created_ms: i64,
    /// The head whose diff the comments were placed in. It is the reviewed commit unless the head has moved.
    pub commit: String,
    pub event: Event,
    pub withdraws_request: bool,
    pub withdraws_approval: bool,
    /// The bodies to post. There is more than one only past the forge's limit.
    pub summary: Vec<String>,
    pub comments: Vec<Comment>,
    /// Finding ids.
    pub in_summary: Vec<String>,
    /// Finding ids.
    pub posted_before: Vec<String>,
    /// For whoever publishes. They are not posted.
    pub notes: Vec<String>,
    /// This round is on the forge already, whole.
    pub is_done: bool,
    /// What `summary` is made of, so that it can be made again with the comments that the forge refuses.
    pub sections: Vec<Section>,
    pub footer: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comment {
    pub finding: String,
    pub path: String,
    /// The same as `path` unless the file was renamed.
    pub old_path: String,
    pub side: Side,
    pub start_line: u32,
    /// The last line of the range.
    pub line: u32,
    /// The number of that line in the old file, or 0 if it was added.
    pub old_line: u32,
    pub body: String,
    /// What the summary says instead, if the forge refuses the comment.
    pub fallback: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Section {
    /// The id of the finding that it sets out, or empty for the summary's head.
    pub finding: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub url: String,
    pub event: Event,
    /// Findings that this round has put on their lines, over all attempts.
    pub inline: u32,
    /// Findings that this round has put in its summary, over all attempts.
    pub in_summary: u32,
    pub notes: Vec<String>,
}

/// Everything that would be posted, safe on a terminal and in CI logs.
pub fn preview(publication: &Publication) -> String {
    let Publication { pull_request, commit, summary, comments, .. } = publication;
    let mut lines = vec![match publication.event {
        _ if publication.is_done => format!("This round is on {pull_request} already, so nothing would be posted."),
        _ if summary.is_empty() => format!("This round is on {pull_request} already."),
        Event::Comment => format!("Comment on {pull_request} at {commit:.12}"),
        Event::RequestChanges => format!("Request changes on {pull_request} at {commit:.12}"),
        Event::Approve => format!("Approve {pull_request} at {commit:.12}"),
    }];
    lines.push(format!(
        "  {} inline, {} in the summary, {} posted before",
        counted(comments.len(), "finding"),
        publication.in_summary.len(),
        publication.posted_before.len()
    ));
    lines.extend(publication.withdraws_request.then(|| "  Withdraws the earlier request for changes".to_owned()));
    lines.extend(publication.withdraws_approval.then(|| "  Withdraws the earlier approval".to_owned()));
    lines.extend(publication.notes.iter().map(|note| format!("  Note: {note}")));

    let parts = summary.iter().zip(1..).map(|(body, part)| match summary.len() {
        1 => ("Summary".to_owned(), body),
        parts => (format!("Summary, part {part} of {parts}"), body),
    });
    let inline = comments.iter().map(|comment| (format!("On {}:{}", comment.path, comment.line), &comment.body));
    for (heading, body) in parts.chain(inline) {
        lines.extend([String::new(), heading]);
        // The bar keeps a body from passing for a line of ours.
        lines.extend(marker::visible(body).lines().map(|line| format!("  | {}", line.replace('\t', "    "))));
    }
    lines.iter().map(|line| reviewfleet_report::inert(line.trim_end()) + "\n").collect()
}
