//! What a worker is given.

use std::collections::BTreeMap;

use reviewfleet_diff::FileDiff;
use serde::{Deserialize, Serialize};

use crate::finding::{Author, Finding, Priority, Role};
use crate::models::ModelSpec;
use crate::partial::{Partial, Reading};
use crate::report::Degradation;
use crate::thread::Question;
use crate::words::words;

/// What every job of a review shares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    pub prompt_version: u32,
    /// For the questions and the synthesis.
    pub model: Option<ModelSpec>,
    pub lanes: Vec<Lane>,
    pub intent: String,
    /// `None` when the review's first job draws them up.
    pub questions: Option<Vec<String>>,
    /// Without one, the model that made a finding verifies it.
    #[serde(default)]
    pub verifier: Option<ModelSpec>,
    #[serde(default)]
    pub language: Option<String>,
    /// Nobody can answer a lookup from the repository.
    #[serde(default)]
    pub lacks_repository: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub model: ModelSpec,
    pub reviewers: Vec<Reviewer>,
    pub sweep: bool,
    /// Also reads the pieces that have a [`Concern`].
    #[serde(default)]
    pub second_reader: Option<Reviewer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewer {
    pub author: Author,
    pub brief: String,
    /// The most serious priority that it may give.
    pub ceiling: Priority,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleFile {
    pub path: String,
    pub text: String,
}

impl Lane {
    pub fn is_ultra(&self) -> bool {
        self.reviewers.iter().any(|reviewer| reviewer.author.role == Role::Ultra)
    }
}

words!(Stage {
    Questions,
    #[default]
    Chunks,
    Synthesis,
    Answer
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Questions(Sample),
    Chunk(Chunk),
    Synthesis(SynthesisTask),
    /// The only job of its run. It answers a reply to a finding of another review.
    Answer(Box<Question>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chunk {
    /// A position among the briefing's lanes.
    pub lane: usize,
    pub pieces: Vec<Piece>,
    pub context: Vec<ContextCode>,
    pub rules: Vec<RuleFile>,
    /// Why reviewers of an earlier round wanted some of these files read again.
    pub leads: Vec<String>,
    pub checklist: Vec<String>,
    pub memory: Vec<String>,
    pub lint: Vec<String>,
    pub history: Vec<String>,
    /// Earlier findings that this code may have fixed, with their ids.
    pub rechecks: Vec<(String, Finding)>,
    /// The messages of the commits that touch its files.
    pub commits: Vec<String>,
    /// Set if this is the review's only job, whose first reader then writes the summary. It holds that of the last
    /// round, if a part of the change is not read again.
    pub summary_so_far: Option<String>,
}

/// A file's diff, or one part of a large one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub key: String,
    pub diff: FileDiff,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<Concern>,
}

words!(
    /// Why a piece gets a second reader.
    Concern {
        #[default]
        CriticalPath,
        Security,
        Concurrency,
        Migration,
        PublicContract,
        HighImpact
    }
);

/// Code that is shown for reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextCode {
    /// The position of the piece that it helps to read.
    pub piece: usize,
    pub code: FileDiff,
    /// The name that links it to the change. Empty for the rest of a changed file.
    #[serde(default)]
    pub symbol: String,
    /// It is from a changed file that this round does not read.
    pub covered: bool,
}

/// As much of a change as one prompt holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub files: Vec<FileDiff>,
    pub total_files: usize,
    /// Whether anything was left out.
    pub excerpted: bool,
    /// The first line of each commit's message.
    #[serde(default)]
    pub commits: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SynthesisTask {
    pub sample: Sample,
    pub cohorts: Vec<CohortNote>,
    pub earlier_summary: String,
    /// By path, the coverage key under which its findings in that file are kept.
    pub keys: BTreeMap<String, String>,
    /// The findings so far, the most serious first. The merger fills this in once the chunks are done.
    pub known: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CohortNote {
    pub key: String,
    pub description: String,
}

impl Job {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Questions(_) => Stage::Questions,
            Self::Chunk(_) => Stage::Chunks,
            Self::Synthesis(_) => Stage::Synthesis,
            Self::Answer(_) => Stage::Answer,
        }
    }

    /// Names the job in a sentence.
    pub fn subject(&self) -> String {
        match self {
            Self::Questions(_) => "the questions".to_owned(),
            Self::Chunk(chunk) => format!("the chunk at {}", chunk.pieces.first().map_or("", |piece| &piece.diff.path)),
            Self::Synthesis(_) => "the summary".to_owned(),
            Self::Answer(_) => "the answer to a reply".to_owned(),
        }
    }

    /// The partial of a job that could not be run at all.
    pub fn failed(&self, why: &str) -> Partial {
        let pieces = if let Self::Chunk(chunk) = self { &chunk.pieces[..] } else { &[] };
        let gap = |piece: &Piece| Reading { key: piece.key.clone(), findings: Vec::new(), gap: Some(why.to_owned()) };
        Partial {
            readings: pieces.iter().map(gap).collect(),
            degradations: vec![Degradation::new(&self.stage().to_string(), format!("A job failed: {why}."))],
            degraded: self.stage() != Stage::Questions,
            ..Partial::default()
        }
    }
}

impl Briefing {
    pub fn lane_of(&self, job: &Job) -> Option<&Lane> {
        if let Job::Chunk(chunk) = job { self.lanes.get(chunk.lane) } else { None }
    }

    pub fn model_for(&self, job: &Job) -> Option<&ModelSpec> {
        self.lane_of(job).map(|lane| &lane.model).or(self.model.as_ref())
    }

    /// All that a worker must offer in order to run the job.
    pub fn models_for(&self, job: &Job) -> impl Iterator<Item = &ModelSpec> + use<'_> {
        self.model_for(job).into_iter().chain(self.verifier.as_ref().filter(|_| job.stage() != Stage::Questions))
    }

    pub fn models(&self) -> impl Iterator<Item = &ModelSpec> {
        self.model.iter().chain(self.lanes.iter().map(|lane| &lane.model)).chain(&self.verifier)
    }

    /// The same with the limits, prices and fallbacks of `today`, whose models are in the order of [`Self::models`].
    pub fn with_models(mut self, today: &[ModelSpec]) -> Self {
        let planned =
            self.model.iter_mut().chain(self.lanes.iter_mut().map(|lane| &mut lane.model)).chain(&mut self.verifier);
        planned.zip(today).for_each(|(planned, today)| planned.clone_from(today));
        self
    }
}
