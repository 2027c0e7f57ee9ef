//! How a reviewer reads beyond the diff: it lists lookups in its answer, and is asked again with the results.

use serde::{Deserialize, Serialize};

use crate::change::Passage;
use crate::words::words;

/// The most code that one result holds.
pub const MAX_RESULT_BYTES: usize = 16_000;
pub const MAX_READ_LINES: u32 = 400;

words!(LookupKind {
    #[default]
    Read,
    Search,
    Symbol,
    /// Reads a file as it was before the change.
    Base,
    /// Lists a folder.
    List
});

/// All of it is a model's word.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lookup {
    pub kind: LookupKind,
    /// `PATH` or `PATH:FIRST-LAST` to read, a literal text to search for, the name of a symbol, or a folder.
    pub target: String,
    /// The file or the folder that a search is limited to. Empty for the whole repository.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub within: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub passages: Vec<Passage>,
    /// For the model: why there is nothing, or what was left out.
    pub note: String,
    /// The repository was out of reach, so only the change itself was searched.
    #[serde(default)]
    pub is_from_upload: bool,
}

impl Lookup {
    /// The path to read, and its first and last line.
    pub fn range(&self) -> (&str, u32, u32) {
        let lines = |text: &str| match text.split_once('-') {
            Some((first, last)) => Some((first.trim().parse().ok()?, last.trim().parse().ok()?)),
            None => text.trim().parse().ok().map(|line: u32| (line.saturating_sub(20), line.saturating_add(40))),
        };
        let ranged = self.target.rsplit_once(':').and_then(|(path, range)| Some((path, lines(range)?)));
        let (path, (first, last)) = ranged.unwrap_or((&self.target, (1, u32::MAX)));
        let first = first.max(1);
        (path.trim_start_matches("./"), first, last.clamp(first, first.saturating_add(MAX_READ_LINES - 1)))
    }
}

impl Found {
    /// The cause belongs in a log. In a prompt it would differ from run to run.
    pub fn failed() -> Self {
        Self::nothing(
            "This lookup failed, because the repository could not be read. That does not mean that there is nothing to find.",
        )
    }

    pub fn nothing(why: &str) -> Self {
        Self { note: why.to_owned(), ..Self::default() }
    }
}
