//! The forges that we know.

use std::collections::BTreeMap;
use std::sync::Arc;

use reviewfleet_domain::remote::normalize_url;
use reviewfleet_domain::{Error, Result};

use crate::address::Address;
use crate::settings::{self, Site};
use crate::{ForgeSettings, PullRequest, Repository, client};

#[derive(Clone)]
pub struct Forges {
    sites: Vec<Arc<Site>>,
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

    /// `None` unless the URL is of a repository on a forge that has credentials. Does no I/O.
    pub fn repository(&self, url: &str) -> Option<Repository> {
        let (site, name) = self.locate(url)?;
        Address::of_repository(site, &name).map(|address| Repository { address })
    }

    /// Whether a URL or a pattern is on a forge that has credentials.
    pub fn hosts(&self, url: &str) -> bool {
        self.locate(url).is_some()
    }

    /// Every repository that our account or App can reach on the forges of these patterns, and that is not archived.
    /// A forge that fails does not hide those of the others.
    pub async fn reachable(&self, patterns: &[String]) -> Vec<Result<Repository>> {
        let is_named =
            |site: &&Arc<Site>| patterns.iter().filter_map(|it| self.locate(it)).any(|(on, _)| on.web == site.web);
        let mut found = Vec::new();
        for site in self.sites.iter().filter(is_named) {
            match client::reachable_repositories(site).await {
                Ok(names) => {
                    let addresses = names.iter().filter_map(|name| Address::of_repository(site, name));
                    found.extend(addresses.map(|address| Ok(Repository { address })));
                }
                Err(error) => found.push(Err(error)),
            }
        }
        found
    }

    /// The URL of each forge that has credentials, and who it says we are.
    pub async fn check(&self) -> Vec<(String, Result<String>)> {
        let checks = self.sites.iter().filter(|site| site.credential.is_some()).map(|site| async move {
            (site.web.as_str().trim_end_matches('/').to_owned(), client::identity(site).await)
        });
        futures::future::join_all(checks).await
    }

    pub(crate) fn named(&self, name: &str) -> Result<&Arc<Site>> {
        let site = self.sites.iter().find(|site| !name.is_empty() && site.name == name);
        site.ok_or_else(|| Error::config(format!("the settings have no [forges.{name}]")))
    }

    /// The forge of a URL, and the path below its root.
    fn locate(&self, url: &str) -> Option<(&Arc<Site>, String)> {
        let name = normalize_url(url);
        let below =
            |site: &Site| Some(name.strip_prefix(&normalize_url(site.web.as_str()))?.strip_prefix('/')?.to_owned());
        let located =
            self.sites.iter().filter(|site| site.credential.is_some()).filter_map(|site| Some((site, below(site)?)));
        located.min_by_key(|(_, path)| path.len())
    }
}
