use std::collections::BTreeMap;

use reviewfleet_review::report::Report;
use reviewfleet_review::{Error, Result};

use crate::{ForgeSettings, Options, Publication, Receipt};

#[derive(Clone)]
pub struct Forges {}

#[derive(Clone)]
pub struct PullRequest {
    url: String,
    number: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub title: String,
    pub description: String,
    pub labels: Vec<String>,
    pub base_branch: String,
    pub base_commit: String,
    pub head_commit: String,
    pub author: String,
    pub is_open: bool,
}

fn no_client<T>() -> Result<T> {
    Err(Error::config("this build has no client for any forge"))
}

impl Forges {
    pub fn new(_: &BTreeMap<String, ForgeSettings>, _: impl Fn(&str) -> Option<String>) -> Result<Self> {
        Ok(Self {})
    }

    pub fn pull(&self, _: &str) -> Result<PullRequest> {
        no_client()
    }

    pub async fn check(&self) -> Vec<(String, Result<String>)> {
        Vec::new()
    }
}

impl PullRequest {
    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn clone_url(&self) -> String {
        self.url.clone()
    }

    pub fn head_ref(&self) -> String {
        format!("refs/pull/{}/head", self.number)
    }

    pub async fn git_authorization(&self) -> Result<Option<String>> {
        no_client()
    }

    pub async fn details(&self) -> Result<Details> {
        no_client()
    }

    pub async fn prepare(&self, _: &Report, _: &Options) -> Result<Publication> {
        no_client()
    }

    pub async fn publish(&self, _: &Publication) -> Result<Receipt> {
        no_client()
    }
}
