//! What is to be posted on a pull request, as plain data.

use serde::{Deserialize, Serialize};

use crate::words::words;

// `Consensus` posts confirmed findings only. A doc comment here would become part of the MCP tool's schema.
words!(Selection {
    #[default]
    Consensus,
    AllOpen
});
words!(Event {
    #[default]
    Comment,
    RequestChanges,
    Approve
});
words!(
    /// The version of a file whose lines a comment counts.
    Side { #[default] New, Old }
);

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
    /// The id of the finding that it sets out, or empty for the summary's introduction.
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
