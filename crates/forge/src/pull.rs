//! The forges that we know, and one pull request on one of them.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reviewfleet_domain::publication::{Publication, Receipt};
use reviewfleet_domain::report::Report;
use reviewfleet_domain::{Error, ErrorKind, Result};

use crate::address::Address;
use crate::client::{self, Client};
use crate::plan::{self, Situation};
use crate::publish::Publisher;
use crate::settings::{self, Site};
use crate::{ForgeSettings, Kind, Options};

/// Each request has a deadline, but a slow forge with many pages and rate limits could add them up to days.
const MAX_OPERATION: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Forges {
    sites: Vec<Arc<Site>>,
}

#[derive(Clone)]
pub struct PullRequest {
    address: Address,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub title: String,
    pub description: String,
    pub labels: Vec<String>,
    pub base_branch: String,
    /// A commit of the base branch. The change starts at its merge base with the head.
    pub base_commit: String,
    pub head_commit: String,
    pub author: String,
    pub is_open: bool,
}

impl Forges {
    /// Takes the operator's `[forges.NAME]` tables and a way to read the environment. Does no I/O.
    pub fn new(named: &BTreeMap<String, ForgeSettings>, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        Ok(Self { sites: settings::sites(named, variable)?.into_iter().map(Arc::new).collect() })
    }

    /// Parses the URL of a pull or merge request, as people paste it. Does no I/O.
    pub fn pull(&self, url: &str) -> Result<PullRequest> {
        Ok(PullRequest { address: Address::parse(url, &self.sites)? })
    }

    /// The URL of each forge that has credentials, and who it says we are.
    pub async fn check(&self) -> Vec<(String, Result<String>)> {
        let checks = self.sites.iter().filter(|site| site.credential.is_some()).map(|site| async move {
            (site.web.as_str().trim_end_matches('/').to_owned(), client::identity(site).await)
        });
        futures::future::join_all(checks).await
    }
}

impl PullRequest {
    /// The same for every way of writing it, but for the case of its names.
    pub fn url(&self) -> String {
        self.address.url()
    }

    pub fn number(&self) -> u64 {
        self.address.number
    }

    pub fn clone_url(&self) -> String {
        format!("{}.git", self.address.repository_url())
    }

    /// Names the head in the repository at [`Self::clone_url`], even if it comes from a fork.
    pub fn head_ref(&self) -> String {
        let folder = if self.kind() == Kind::Gitlab { "merge-requests" } else { "pull" };
        format!("refs/{folder}/{}/head", self.number())
    }

    /// The value of an `Authorization` header for git. It must be sent to [`Self::clone_url`] only.
    pub async fn git_authorization(&self) -> Result<Option<String>> {
        let user = if self.kind() == Kind::Gitlab { "oauth2" } else { "x-access-token" };
        let token = self.in_time(client::token(&self.address)).await?;
        Ok(token.map(|token| format!("Basic {}", STANDARD.encode(format!("{user}:{token}")))))
    }

    pub async fn details(&self) -> Result<Details> {
        self.in_time(async { client::connect(&self.address).await?.details().await }).await
    }

    /// Works out what publishing would post. It only reads.
    pub async fn prepare(&self, report: &Report, options: &Options) -> Result<Publication> {
        if report.state.is_running() {
            return Err(Error::input("the review is still running; publish it once it has ended"));
        }
        self.in_time(self.read_and_plan(report, options)).await
    }

    async fn read_and_plan(&self, report: &Report, options: &Options) -> Result<Publication> {
        let client = self.signed_in().await?;
        let identity = client.identity().await?;
        let details = client.details().await?;
        let own_posts = client.own_posts(&identity).await?;
        let paths: HashSet<&str> = plan::paths_to_read(report, options, &own_posts);
        let mut files = if paths.is_empty() { Vec::new() } else { client.diffs(&paths).await? };
        // The report's excerpts are redacted, so only a redacted diff can match them.
        reviewfleet_redact::redact(&mut files);
        let situation = Situation { url: self.url(), kind: self.kind(), identity, details, files, own_posts };
        Ok(plan::plan(report, options, &situation))
    }

    /// Posts whatever of the publication is not on the forge yet. The caller keeps two publishers from running at once.
    pub async fn publish(&self, publication: &Publication) -> Result<Receipt> {
        if publication.pull_request != self.url() {
            return Err(Error::input(format!("the publication is not for {}; prepare it again", self.url())));
        }
        self.in_time(async {
            let client = self.signed_in().await?;
            Publisher::new(&*client, self.kind(), publication.clone()).await?.run().await
        })
        .await
    }

    async fn in_time<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout(MAX_OPERATION, operation).await.unwrap_or_else(|_| {
            let (forge, minutes) = (&self.address.site.web, MAX_OPERATION.as_secs() / 60);
            let message = format!("{forge} took more than {minutes} min; try again, which posts nothing twice");
            Err(Error::new(ErrorKind::Unavailable, message))
        })
    }

    async fn signed_in(&self) -> Result<Box<dyn Client>> {
        let Site { credential, web, source, .. } = &*self.address.site;
        if credential.is_none() {
            return Err(Error::new(ErrorKind::Auth, format!("publishing on {web} needs a token; set {source}")));
        }
        client::connect(&self.address).await
    }

    fn kind(&self) -> Kind {
        self.address.site.kind
    }
}

impl fmt::Debug for PullRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url())
    }
}
