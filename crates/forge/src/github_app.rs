//! Creates a GitHub App from a manifest, and says what an App needs.

use std::sync::Arc;

use reqwest::Method;
use reviewfleet_domain::{Error, Result};
use secrecy::SecretString;
use serde_json::{Map, Value, json};

use crate::address::extended;
use crate::client::required;
use crate::hooks::hook_url;
use crate::http::Http;
use crate::settings::Site;
use crate::{Forges, Kind};

/// Resolving a thread would need `contents: write`, which can also push code. So it is left for the operator to grant.
pub(crate) const PERMISSIONS: [(&str, &str); 6] = [
    ("checks", "write"),
    ("contents", "read"),
    ("issues", "write"),
    ("merge_queues", "read"),
    ("metadata", "read"),
    ("pull_requests", "write"),
];
/// An App that may write checks gets the requests to run them again without asking.
pub(crate) const EVENTS: [&str; 5] =
    ["issue_comment", "merge_group", "pull_request", "pull_request_review", "pull_request_review_comment"];

/// A browser posts `manifest` to `form_url`. GitHub then sends it back with a code, which [`Self::finish`] takes.
pub struct AppRegistration {
    site: Arc<Site>,
    pub form_url: String,
    pub manifest: Value,
}

pub struct CreatedApp {
    pub id: String,
    pub private_key: SecretString,
    pub webhook_secret: SecretString,
    /// Where an owner installs it on repositories.
    pub install_url: String,
}

impl Forges {
    /// Whether the named forge is a GitHub for which no credential is set, so that the bot needs an App there.
    pub fn needs_app(&self, forge: &str) -> Result<bool> {
        self.named(forge).map(|site| site.kind == Kind::Github && site.credential.is_none())
    }

    /// Without an organisation, the App belongs to whoever is signed in. Does no I/O.
    pub fn register_app(
        &self,
        forge: &str,
        organisation: Option<&str>,
        public_url: &str,
        return_url: &str,
    ) -> Result<AppRegistration> {
        let site = self.named(forge)?.clone();
        if site.kind != Kind::Github {
            return Err(Error::config(format!("only GitHub has Apps, and forges.{forge} is {}", site.kind)));
        }
        let owner = organisation.into_iter().flat_map(|name| ["organizations", name]);
        let manifest = json!({
            // GitHub wants a name that no other App has, and lets the person change this one.
            "name": organisation.map_or_else(|| "reviewfleet".to_owned(), |name| format!("reviewfleet-{name}")),
            "url": public_url,
            "hook_attributes": {"url": hook_url(public_url, forge)?.as_str()},
            "redirect_url": return_url,
            "public": false,
            "default_permissions": PERMISSIONS.iter().map(|(name, level)| ((*name).to_owned(), json!(level))).collect::<Map<_, _>>(),
            "default_events": EVENTS,
        });
        Ok(AppRegistration {
            form_url: extended(&site.web, owner.chain(["settings", "apps", "new"])).into(),
            manifest,
            site,
        })
    }
}

impl AppRegistration {
    pub async fn finish(&self, code: &str) -> Result<CreatedApp> {
        let url = extended(&self.site.api, ["app-manifests", code, "conversions"]);
        let app = Http::new(&self.site, None)?.submit(Method::POST, url, &json!({})).await?;
        Ok(CreatedApp {
            id: required(&app["id"], "id for the App")?,
            private_key: required(&app["pem"], "key for the App")?.into(),
            webhook_secret: required(&app["webhook_secret"], "webhook secret")?.into(),
            install_url: format!("{}/installations/new", required(&app["html_url"], "address for the App")?),
        })
    }
}
