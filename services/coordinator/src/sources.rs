//! The code and the forges that this coordinator can reach.

use std::collections::HashSet;
use std::path::PathBuf;

use parking_lot::Mutex;
use reviewfleet_codegraph::Tree;
use reviewfleet_domain::{Error, Result};
use reviewfleet_forge::{Forges, PullRequest};
use reviewfleet_git::{Mirrors, Remote};
use reviewfleet_state::ReviewRef;

#[derive(Default)]
pub struct CodeSources {
    pub mirrors: Mirrors,
    forges: Option<Forges>,
    /// The folder of the code graph's cache.
    pub cache: Option<PathBuf>,
    /// The checkout of a command that runs embedded.
    pub checkout: Option<Tree>,
    /// Its only caller is its operator, so an upload counts for as much as a mirror.
    pub is_embedded: bool,
    /// The reviews that this checkout is the code of. Another command's may share the store.
    pub(crate) own_reviews: Mutex<HashSet<ReviewRef>>,
}

impl CodeSources {
    pub fn new(mirrors: Mirrors, forges: Forges, cache: Option<PathBuf>, checkout: Option<Tree>) -> Self {
        Self { mirrors, forges: Some(forges), cache, checkout, ..Self::default() }
    }

    pub(crate) fn forges(&self) -> Result<&Forges> {
        self.forges.as_ref().ok_or_else(|| Error::config("this coordinator knows no forge"))
    }

    /// How git reaches a pull request's repository with the forge's own credentials.
    pub async fn git_access(pull: &PullRequest) -> Result<Remote> {
        Ok(Remote { url: pull.clone_url(), authorization: pull.git_authorization().await? })
    }

    pub(crate) fn adopt(&self, review: &ReviewRef) {
        if self.checkout.is_some() {
            self.own_reviews.lock().insert(review.clone());
        }
    }

    pub(crate) fn is_own(&self, review: &ReviewRef) -> bool {
        self.own_reviews.lock().contains(review)
    }
}
