//! What people say about findings. It is kept as a log beside the review, which is never edited.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::finding::{Finding, Priority, words};
use crate::status::{Actor, Confirmation, Move};

words!(Action {
    #[default]
    Confirm,
    Dismiss,
    Resolve,
    Reopen
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// A finding and its duplicates.
    pub findings: Vec<String>,
    pub action: Action,
    /// The finding's, at the time.
    pub priority: Priority,
    pub by: String,
    pub reason: String,
    /// When it was said, in milliseconds since 1970.
    pub at_ms: i64,
}

impl Event {
    pub fn apply(&self, finding: &mut Finding) -> Result<()> {
        let person = Actor::Person(self.by.clone());
        match self.action {
            Action::Confirm => Confirmation::by_person(finding, &self.by).record(&self.reason),
            Action::Dismiss => finding.standing.make(Move::Dismiss(person), &self.reason),
            Action::Resolve => finding.standing.make(Move::Resolve(person), &self.reason),
            Action::Reopen => finding.standing.make(Move::Reopen(person), &self.reason),
        }
    }
}

/// A repository's memory of one dismissal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dismissal {
    /// The finding's id.
    pub id: String,
    pub path: String,
    pub title: String,
    pub body: String,
    pub by: String,
    pub reason: String,
    pub at_ms: i64,
}
