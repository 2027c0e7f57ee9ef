//! What a reviewer reports.

use reviewfleet_diff::Anchor;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::status::StatusHistory;
use crate::words::words;

words!(Kind {
    #[default]
    Bug,
    Suggestion,
    Recommendation,
    Question,
    Ticket
});
words!(Category {
    #[default]
    Correctness,
    Security,
    Stability,
    DataIntegrity,
    Performance,
    Maintainability,
    Tests
});
words!(Effort {
    #[default]
    Small,
    Medium,
    Large
});
words!(Severity {
    Critical,
    High,
    #[default]
    Medium,
    Low
});

/// Ordered with the most serious first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
pub enum Priority {
    P0,
    P1,
    #[default]
    P2,
    P3,
}

impl Priority {
    pub fn is_serious(self) -> bool {
        self <= Self::P1
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::P0 => Severity::Critical,
            Self::P1 => Severity::High,
            Self::P2 => Severity::Medium,
            Self::P3 => Severity::Low,
        }
    }
}

/// Who reported a finding. The program assigns this; no answer can.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub role: Role,
}

words!(Role {
    /// Built in or custom. It sees nobody else's findings.
    #[default]
    Reviewer,
    Ultra,
    /// A sweep or the synthesis, which is shown the findings so far.
    Informed,
    /// A check that needs no model.
    Check,
});

impl Author {
    pub fn new(name: &str, role: Role) -> Self {
        Self { name: name.to_owned(), role }
    }
}

/// One author's view of a finding, kept when several reports become one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub author: Author,
    pub kind: Kind,
    pub priority: Priority,
    pub confidence: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The author's view, as the evidence gate and the verifier left it.
    pub opinion: Opinion,
    /// Others who reported the same title on the same line.
    pub seconds: Vec<Opinion>,
    pub category: Category,
    pub effort: Effort,
    pub path: String,
    pub anchor: Option<Anchor>,
    pub quote: String,
    /// The evidence in the code that its author gave.
    pub reasoning: String,
    pub title: String,
    pub body: String,
    pub failure_scenario: String,
    /// Exact lines to put in place of the anchored ones.
    pub replacement: Option<String>,
    /// Further places that have the same cause, or that the fix has to change too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_places: Vec<OtherPlace>,
    pub standing: StatusHistory,
    /// What the program did to the finding, and why.
    pub notes: Vec<String>,
    /// For a finding on related code, the changed file that led to it.
    pub cause: Option<String>,
    /// Tells apart findings of a check whose code looks the same once it is redacted.
    pub tag: u32,
    /// Prose from an answer that could not be parsed.
    pub unstructured: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherPlace {
    pub path: String,
    pub anchor: Anchor,
    pub replacement: Option<String>,
}

/// Reports with the same fingerprint are one finding.
pub type Fingerprint = (String, Option<u32>, String);

impl Finding {
    pub fn priority(&self) -> Priority {
        self.opinion.priority
    }

    pub fn line(&self) -> Option<u32> {
        self.anchor.as_ref().map(|anchor| anchor.line)
    }

    pub fn place(&self) -> String {
        self.line().map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }

    /// Its own place first, each with the lines that the fix puts there.
    pub fn places(&self) -> impl Iterator<Item = (&str, &Anchor, Option<&str>)> {
        let own = self.anchor.iter().map(|anchor| (&*self.path, anchor, self.replacement.as_deref()));
        own.chain(self.other_places.iter().map(|place| (&*place.path, &place.anchor, place.replacement.as_deref())))
    }

    pub fn opinions(&self) -> impl Iterator<Item = &Opinion> {
        std::iter::once(&self.opinion).chain(&self.seconds)
    }

    pub fn plain_title(&self) -> String {
        self.title.trim_end_matches('.').to_lowercase()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        (self.path.clone(), self.line(), self.plain_title())
    }

    /// Like the fingerprint, but it survives a move of the code within the file.
    pub fn mark(&self) -> String {
        let code = self.anchor.as_ref().map(Anchor::code).unwrap_or_default();
        crate::digest([&self.path, &self.plain_title(), &code, &self.tag.to_string()])
    }

    /// One line for a prompt.
    pub fn headline(&self) -> String {
        format!("{} {}: {}", self.priority(), self.place(), self.title)
    }

    pub fn is_live(&self) -> bool {
        self.standing.status().is_live()
    }

    pub fn is_check(&self) -> bool {
        self.opinion.author.role == Role::Check
    }

    /// Sorts the most serious first.
    pub fn by_seriousness(&self, other: &Self) -> std::cmp::Ordering {
        self.priority().cmp(&other.priority()).then(other.opinion.confidence.total_cmp(&self.opinion.confidence))
    }

    /// A fix is offered whole or not at all.
    pub fn drop_fix(&mut self) {
        self.replacement = None;
        self.other_places.iter_mut().for_each(|place| place.replacement = None);
    }

    /// Drops a P0 or P1 to P2, visibly.
    pub fn demote(&mut self, why: &str) {
        if self.priority().is_serious() {
            self.notes.push(format!("Lowered from {} to P2: {why}.", self.priority()));
            for opinion in std::iter::once(&mut self.opinion).chain(&mut self.seconds) {
                opinion.priority = opinion.priority.max(Priority::P2);
            }
        }
    }
}
