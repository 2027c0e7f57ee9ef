//! Path patterns, read as in `.gitignore`.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Globs {
    set: GlobSet,
    /// The folder that the patterns start at, with its slash. Empty for the root.
    start: String,
}

impl Globs {
    /// A pattern with no slash before its end matches at any depth, and a folder matches all that is in it.
    /// `setting` names the patterns' source in errors.
    pub fn new(setting: &str, patterns: &[impl AsRef<str>]) -> Result<Self> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let invalid = |why: &dyn ToString| {
                Error::config(format!("`{setting}` has an invalid pattern `{pattern}`: {}", why.to_string()))
            };
            if pattern.starts_with('!') {
                return Err(invalid(&"negation is not supported; list the paths that should match"));
            }
            let trimmed = pattern.trim().trim_end_matches('/');
            let depth = if trimmed.contains('/') { "" } else { "**/" };
            let stem = trimmed.trim_start_matches("./").trim_start_matches('/');
            if stem.is_empty() || stem == "." {
                return Err(invalid(&"it names nothing; `**` is every file"));
            }
            for glob in [format!("{depth}{stem}"), format!("{depth}{stem}/**")] {
                set.add(
                    GlobBuilder::new(&glob).literal_separator(true).build().map_err(|error| invalid(error.kind()))?,
                );
            }
        }
        let set = set.build().map_err(|error| Error::config(format!("`{setting}` is invalid: {error}")))?;
        Ok(Self { set, start: String::new() })
    }

    /// The same patterns, starting at a folder. They then match nothing outside it.
    pub fn within(self, folder: &str) -> Self {
        Self { start: if folder.is_empty() { String::new() } else { format!("{folder}/") }, ..self }
    }

    pub fn matches(&self, path: &str) -> bool {
        path.strip_prefix(&self.start).is_some_and(|path| self.set.is_match(path))
    }
}

pub const WILDCARDS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

/// The file or folder that a pattern names before its first wildcard.
pub fn fixed_start(pattern: &str) -> &str {
    let path = pattern.trim_start_matches("./").trim_matches('/');
    path.split_once(WILDCARDS).map_or(path, |(start, _)| crate::paths::folder(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        let cases = [
            ("*.py", "deep/down/a.py", true),
            ("vendor", "a/vendor/lib.c", true),
            ("vendor/", "vendor/lib.c", true),
            ("/vendor", "a/vendor/lib.c", false),
            ("./docs", "docs/a.md", true),
            ("src/*.rs", "src/deep/a.rs", false),
            ("src/**", "src/deep/a.rs", true),
            ("src/**", "other/src/a.rs", false),
            ("**", "a", true),
        ];
        for (pattern, path, expected) in cases {
            assert_eq!(Globs::new("exclude", &[pattern]).unwrap().matches(path), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn a_bad_pattern_is_named() {
        for pattern in ["src/[a", "!keep.py", "", "/"] {
            let message = Globs::new("exclude", &[pattern]).unwrap_err().message;
            assert!(message.contains("`exclude`") && message.contains(pattern), "{message}");
        }
    }
}
