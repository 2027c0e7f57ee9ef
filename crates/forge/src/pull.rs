//! The forges that we know, and one pull request on one of them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reviewfleet_domain::publication::{Publication, Receipt};
use reviewfleet_domain::report::Report;
use reviewfleet_domain::{Error, ErrorKind, Result};
use secrecy::ExposeSecret;

use crate::address::Address;
use crate::client::{self, AppTokens, Client};
use crate::http::Http;
use crate::plan::{self, PullState};
use crate::publish::Publisher;
use crate::settings::{self, Site};
use crate::{ForgeSettings, Kind, Options};

/// Each request has a deadline, but a slow forge with many pages and rate limits could add them up to days.
const MAX_OPERATION: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Forges {
    sites: Vec<Arc<Site>>,
    app_tokens: Arc<AppTokens>,
}

#[derive(Clone)]
pub struct PullRequest {
    address: Address,
    app_tokens: Arc<AppTokens>,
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
        let sites = settings::sites(named, variable)?.into_iter().map(Arc::new).collect();
        Ok(Self { sites, app_tokens: Arc::default() })
    }

    /// Parses the URL of a pull or merge request, as people paste it. Does no I/O.
    pub fn pull(&self, url: &str) -> Result<PullRequest> {
        Ok(PullRequest { address: Address::parse(url, &self.sites)?, app_tokens: self.app_tokens.clone() })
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
    /// The canonical URL. It keeps the upper and lower case of the repository's name as they were given.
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
        format!("refs/{}/{}/head", self.kind().profile().ref_folder, self.number())
    }

    /// The value of an `Authorization` header for git. It must be sent to [`Self::clone_url`] only.
    pub async fn git_authorization(&self) -> Result<Option<String>> {
        let user = self.kind().profile().git_user;
        let token = self.with_deadline(client::token(&self.address, &self.app_tokens)).await?;
        Ok(token.map(|token| format!("Basic {}", STANDARD.encode(format!("{user}:{}", token.expose_secret())))))
    }

    pub async fn details(&self) -> Result<Details> {
        self.with_deadline(async { self.connect().await?.details().await }).await
    }

    /// Works out what publishing would post. It only reads.
    pub async fn prepare(&self, report: &Report, options: &Options) -> Result<Publication> {
        if report.state.is_running() {
            return Err(Error::input("the review is still running; publish it once it has ended"));
        }
        self.with_deadline(async {
            let (client, identity) = self.signed_in().await?;
            let details = client.details().await?;
            let own_posts = client.own_posts(&identity).await?;
            let paths = plan::paths_to_read(report, options, &own_posts);
            let mut files = if paths.is_empty() { Vec::new() } else { client.diffs(&paths).await? };
            // The report's excerpts are redacted, so only a redacted diff can match them.
            reviewfleet_redact::redact(&mut files);
            let state = PullState { url: self.url(), kind: self.kind(), identity, details, files, own_posts };
            Ok(plan::plan(report, options, &state))
        })
        .await
    }

    /// Posts whatever of the publication is not on the forge yet. The caller keeps two publishers from running at once.
    pub async fn publish(&self, publication: &Publication) -> Result<Receipt> {
        if publication.pull_request != self.url() {
            return Err(Error::input(format!("the publication is not for {}; prepare it again", self.url())));
        }
        self.with_deadline(async {
            let (client, identity) = self.signed_in().await?;
            Publisher::new(&*client, self.kind(), identity, publication.clone()).await?.run().await
        })
        .await
    }

    async fn with_deadline<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::time::timeout(MAX_OPERATION, operation).await.unwrap_or_else(|_| {
            let (forge, minutes) = (&self.address.site.web, MAX_OPERATION.as_secs() / 60);
            let message = format!("{forge} took more than {minutes} min; try again, which posts nothing twice");
            Err(Error::new(ErrorKind::Unavailable, message))
        });
        // An App's token may have been revoked, or be older than a change to the App's permissions.
        if outcome.as_ref().is_err_and(|error| matches!(error.kind, ErrorKind::Auth | ErrorKind::NotFound)) {
            self.app_tokens.forget(&self.address.repository_url());
        }
        outcome
    }

    /// A client that may write, and the name under which its posts appear.
    async fn signed_in(&self) -> Result<(Box<dyn Client>, String)> {
        let Site { credential, web, source, .. } = &*self.address.site;
        if credential.is_none() {
            return Err(Error::new(ErrorKind::Auth, format!("publishing on {web} needs a token; set {source}")));
        }
        Ok((self.connect().await?, client::identity(&self.address.site).await?))
    }

    async fn connect(&self) -> Result<Box<dyn Client>> {
        let http = Http::new(&self.address.site, client::token(&self.address, &self.app_tokens).await?)?;
        Ok((self.kind().profile().connect)(http, &self.address))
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
