//! A question about a finding, as it is put to the model.

use serde::{Deserialize, Serialize};

use crate::report::ReportedFinding;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub finding: ReportedFinding,
    /// The oldest first. The last is the one to answer.
    pub thread: Vec<ThreadMessage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadMessage {
    pub text: String,
    /// It is an earlier answer of the model's.
    pub is_ours: bool,
}
