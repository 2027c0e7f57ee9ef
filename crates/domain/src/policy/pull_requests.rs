//! What a repository decides about its pull requests.

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How pull requests are reviewed by the bot, and what their status does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PullRequests {
    /// The status always passes and no changes are requested, as for a trial period.
    pub advisory: bool,
    /// Whether the bot leaves a draft until it is ready.
    pub skip_drafts: bool,
    /// Accounts whose pull requests the bot lets pass unreviewed.
    pub skip_authors: Vec<String>,
    /// Labels with which the bot lets a pull request pass unreviewed.
    pub skip_labels: Vec<String>,
    /// Patterns of target branches whose pull requests get neither a review nor a status from the bot.
    pub skip_branches: Vec<String>,
    /// Whether the author of a pull request may dismiss or resolve a P0 on it by a comment.
    pub authors_may_dismiss_p0: bool,
    /// How many replies the model answers on one pull request.
    pub max_answers: u32,
}

impl Default for PullRequests {
    fn default() -> Self {
        Self {
            advisory: false,
            skip_drafts: true,
            skip_authors: Vec::new(),
            skip_labels: Vec::new(),
            skip_branches: Vec::new(),
            authors_may_dismiss_p0: true,
            max_answers: 20,
        }
    }
}

impl PullRequests {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn skips_branch(&self, branch: &str) -> bool {
        self.skip_branches.iter().flat_map(|pattern| matcher(pattern)).any(|pattern| pattern.is_match(branch))
    }

    pub fn skips_author(&self, author: &str) -> bool {
        self.skip_authors.iter().any(|name| name.trim().trim_start_matches('@').eq_ignore_ascii_case(author))
    }

    pub fn skips_label(&self, label: &str) -> bool {
        self.skip_labels.iter().any(|name| name.trim().to_lowercase() == label.to_lowercase())
    }

    pub(super) fn check(&self) -> Result<()> {
        self.skip_branches.iter().try_for_each(|pattern| matcher(pattern).map(drop))
    }
}

fn matcher(pattern: &str) -> Result<GlobMatcher> {
    GlobBuilder::new(pattern.trim()).build().map(|glob| glob.compile_matcher()).map_err(|error| {
        Error::config(format!("`pull_requests.skip_branches` has an invalid pattern `{pattern}`: {}", error.kind()))
    })
}
