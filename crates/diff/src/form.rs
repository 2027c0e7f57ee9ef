//! How a file's text is saved, which its hunks do not show.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    /// The old and the new ones, if they changed. A line that changed in nothing else counts as unchanged.
    pub line_endings: Option<(LineEndings, LineEndings)>,
    /// The old and the new one. They are equal for a file that is added or deleted.
    pub encodings: (Encoding, Encoding),
    /// The lines of the new file end in CRLF. Only a fix needs this, so it is no part of a patch's hash.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_crlf: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LineEndings {
    Lf,
    Crlf,
    Cr,
    Mixed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16,
    InvalidUtf8,
    InvalidUtf16,
}

impl LineEndings {
    fn name(self) -> &'static str {
        match self {
            Self::Lf => "LF",
            Self::Crlf => "CRLF",
            Self::Cr => "CR",
            Self::Mixed => "a mix of LF and CRLF",
        }
    }
}

impl Encoding {
    pub fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16 | Self::InvalidUtf16)
    }

    fn is_valid(self) -> bool {
        matches!(self, Self::Utf8 | Self::Utf16)
    }

    fn name(self) -> &'static str {
        if self.is_utf16() { "UTF-16" } else { "UTF-8" }
    }
}

impl Form {
    /// UTF-8 on both sides, with no CRLF and no change of line endings.
    pub(crate) fn is_ordinary(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn remarks(self) -> Vec<String> {
        let endings = self.line_endings.map(|(old, new)| match old == new {
            true => "some line endings changed between LF and CRLF".to_owned(),
            false => format!("line endings changed from {} to {}", old.name(), new.name()),
        });
        let (old, new) = self.encodings;
        let encoding = match (old.is_utf16(), new.is_utf16()) {
            (false, false) => None,
            (true, true) => Some("saved as UTF-16".to_owned()),
            _ => Some(format!("encoding changed from {} to {}", old.name(), new.name())),
        };
        let invalid =
            |encoding: Encoding| format!("not valid {}, so some characters are shown as U+FFFD", encoding.name());
        let validity = match (old.is_valid(), new.is_valid()) {
            (true, true) => None,
            (false, true) => Some(format!("the old version is {}", invalid(old))),
            (_, false) => Some(invalid(new)),
        };
        [endings, encoding, validity].into_iter().flatten().collect()
    }

    /// The lines that [`to_patch`](crate::to_patch) adds to git's header.
    pub(crate) fn headers(self) -> String {
        let endings = self.line_endings.map(|(old, new)| format!("line endings {old} {new}\n"));
        let (old, new) = self.encodings;
        let encodings = (self.encodings != Default::default()).then(|| format!("encodings {old} {new}\n"));
        let has_crlf = self.has_crlf.then(|| "lines end crlf\n".to_owned());
        endings.into_iter().chain(encodings).chain(has_crlf).collect()
    }

    /// Takes in one of those lines; `None` if `line` is not one.
    pub(crate) fn apply_header(&mut self, line: &str) -> Option<()> {
        let (rest, new) = line.trim_end().rsplit_once(' ')?;
        match rest.rsplit_once(' ')? {
            ("line endings", old) => self.line_endings = Some((old.parse().ok()?, new.parse().ok()?)),
            ("encodings", old) => self.encodings = (old.parse().ok()?, new.parse().ok()?),
            ("lines", "end") => self.has_crlf = new == "crlf",
            _ => return None,
        }
        Some(())
    }
}
