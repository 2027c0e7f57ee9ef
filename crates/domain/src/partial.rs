//! What one job leaves behind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Fingerprint};
use crate::report::{ChunkState, Degradation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Partial {
    /// One for each piece of a chunk, or for each file in which the synthesis found something.
    pub readings: Vec<Reading>,
    /// Earlier findings whose fix a verifier has shown, by id.
    pub fixed: BTreeMap<String, Fix>,
    /// Covered files that a reviewer wants read again, with its reason, by path.
    pub flagged: BTreeMap<String, String>,
    pub questions: Option<Vec<String>>,
    pub synthesis: Option<Synthesis>,
    /// To a reply in a finding's thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    pub degradations: Vec<Degradation>,
    /// A sweep, a verification or the synthesis failed, and the next run should try it again.
    pub degraded: bool,
    /// The review stopped before the job's last pass.
    pub halted: bool,
    /// The names of the models that answered.
    pub models: Vec<String>,
    pub queued_ms: u64,
    pub flight_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The piece's coverage key.
    pub key: String,
    pub findings: Vec<Finding>,
    /// Why the piece was not read by all of its reviewers.
    pub gap: Option<String>,
}

/// The line that prevents a finding's failure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub path: String,
    pub quote: String,
    pub why: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Synthesis {
    pub overview: Overview,
    pub findings: Vec<Finding>,
    pub duplicates: Vec<Vec<Fingerprint>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overview {
    pub summary: String,
    pub walkthrough: Vec<String>,
    /// By cohort key.
    pub insights: BTreeMap<String, String>,
}

impl Partial {
    /// Whether the next run has nothing to add to this job.
    pub fn is_final(&self) -> bool {
        !self.halted && !self.degraded && self.readings.iter().all(|reading| reading.gap.is_none())
    }

    pub fn state(&self) -> ChunkState {
        if self.halted {
            ChunkState::Stopped
        } else if self.readings.iter().any(|reading| reading.gap.is_some()) {
            ChunkState::Failed
        } else {
            ChunkState::Done
        }
    }

    /// The readings that later rounds may reuse.
    pub fn coverage(&self) -> impl Iterator<Item = &Reading> {
        self.readings.iter().filter(|reading| reading.gap.is_none() && !self.halted && !self.degraded)
    }

    pub fn note(&mut self, pass: &str, message: impl Into<String>) {
        self.degradations.push(Degradation::new(pass, message));
    }

    pub fn read_something(&self) -> bool {
        self.readings.iter().any(|reading| reading.gap.is_none())
    }
}
