//! Patterns that name repositories, however their URLs are written.

use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::remote::normalize_url;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct RepositoryPatterns(Arc<GlobSet>);

impl RepositoryPatterns {
    /// A `*` matches slashes too. `setting` names the patterns' source in errors.
    pub fn new(setting: &str, patterns: &[impl AsRef<str>]) -> Result<Self> {
        let invalid =
            |error: globset::Error| Error::config(format!("a pattern in `{setting}` is invalid: {}", error.kind()));
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            set.add(
                GlobBuilder::new(&normalize_url(pattern.as_ref())).case_insensitive(true).build().map_err(invalid)?,
            );
        }
        Ok(Self(Arc::new(set.build().map_err(invalid)?)))
    }

    pub fn contain(&self, url: &str) -> bool {
        let name = normalize_url(url).to_lowercase();
        // A forge could resolve these to a repository that the pattern does not name.
        let may_climb =
            name.split(['/', '\\']).any(|part| part == "..") || name.contains("%2e") || name.contains("%2f");
        self.0.is_match(&name) && !may_climb
    }
}

pub fn is_pattern(url: &str) -> bool {
    url.contains('*')
}
