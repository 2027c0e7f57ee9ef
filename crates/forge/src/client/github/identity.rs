//! Who we are on GitHub: a user, an App, or a token that an App or a workflow was given.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use jsonwebtoken::{Algorithm, Header, get_current_timestamp};
use reqwest::Method;
use reviewfleet_domain::{Error, ErrorKind, Result};
use serde_json::{Value, json};
use url::Url;

use crate::address::extended;
use crate::client::app_tokens::AppToken;
use crate::client::values::time_ms;
use crate::client::{required, text};
use crate::http::Http;
use crate::settings::{Credential, Site};

/// GitHub refuses a claim that, by its own clock, starts in the future or ends more than ten minutes from now.
const CLOCK_DRIFT_SECONDS: u64 = 60;
const CLAIM_SECONDS: u64 = 600 - CLOCK_DRIFT_SECONDS;

pub(crate) struct App(Http);

impl App {
    pub fn of(site: &Arc<Site>) -> Result<Self> {
        let Some(Credential::App { id, key }) = &site.credential else {
            return Err(Error::config(format!("{} has no App", site.web)));
        };
        let now = get_current_timestamp();
        // An App's id is a number. Its client id, which serves too, is not.
        let issuer = id.parse::<u64>().map_or_else(|_| json!(id), |number| json!(number));
        let claims = json!({"iss": issuer, "iat": now.saturating_sub(CLOCK_DRIFT_SECONDS), "exp": now + CLAIM_SECONDS});
        let signed = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key)
            .map_err(|_| Error::config(format!("the App's key cannot sign; check {}", site.source)))?;
        Http::new(site, Some(signed.into())).map(Self)
    }

    pub async fn login(&self) -> Result<String> {
        let app = self.0.get(extended(&self.0.site.api, ["app"])).await?;
        Ok(format!("{}[bot]", required(&app["slug"], "name for the App")?))
    }

    pub async fn hook_config(&self) -> Result<Value> {
        Ok(self.0.get_if_any(extended(&self.0.site.api, ["app", "hook", "config"])).await?.unwrap_or_default())
    }

    /// Those of all of its installations that are not suspended.
    pub async fn repositories(&self) -> Result<Vec<Value>> {
        let (site, mut all) = (&self.0.site, Vec::new());
        let installations = self.0.list(extended(&site.api, ["app", "installations"])).await?;
        for installation in installations.iter().filter(|installation| installation["suspended_at"].is_null()) {
            let token = self.mint(installation, &json!({"permissions": {"metadata": "read"}})).await?;
            all.extend(
                Http::new(site, Some(token.secret))?
                    .list(extended(&site.api, ["installation", "repositories"]))
                    .await?,
            );
        }
        Ok(all)
    }

    /// A token that is good for this repository only.
    pub async fn token(&self, repository: &[String]) -> Result<AppToken> {
        self.mint(&self.installation(repository).await?, &json!({"repositories": [repository.last()]})).await
    }

    pub async fn installation(&self, repository: &[String]) -> Result<Value> {
        let api = &self.0.site.api;
        let path = ["repos"].into_iter().chain(repository.iter().map(String::as_str)).chain(["installation"]);
        let reply = self.0.read(Method::GET, extended(api, path), None).await?;
        if reply.status == 404 {
            let message = format!("the App is not installed on {}; check the URL, or install it", repository.join("/"));
            return Err(Error::new(ErrorKind::Auth, message));
        }
        reply.json()
    }

    async fn mint(&self, installation: &Value, scope: &Value) -> Result<AppToken> {
        let id = required(&installation["id"], "installation")?;
        let url = extended(&self.0.site.api, ["app", "installations", &id, "access_tokens"]);
        let reply = self.0.read(Method::POST, url, Some(scope)).await?.json()?;
        // A token whose end is unknown is used only once.
        let expires = UNIX_EPOCH + Duration::from_millis(time_ms(&reply["expires_at"]).max(0).unsigned_abs());
        Ok(AppToken { secret: required(&reply["token"], "token")?.into(), expires })
    }
}

/// `/user` refuses the token of an App or a workflow, but GraphQL names its bot.
pub(crate) async fn of_token(http: &Http) -> Result<String> {
    let api = &http.site.api;
    let user = http.read(Method::GET, extended(api, ["user"]), None).await?;
    if user.status != 403 {
        return required(&user.json()?["login"], "user name");
    }
    let viewer =
        http.read(Method::POST, graphql_url(api), Some(&json!({"query": "{ viewer { login } }"}))).await?.json()?;
    match text(&viewer["data"]["viewer"]["login"]).trim_end_matches("[bot]") {
        "" => Err(user.error()),
        name => Ok(format!("{name}[bot]")),
    }
}

/// Enterprise Server has GraphQL beside `/api/v3`, and not below.
pub(super) fn graphql_url(api: &Url) -> Url {
    api.join("graphql").ok().filter(|_| api.path().ends_with("/v3")).unwrap_or_else(|| extended(api, ["graphql"]))
}
