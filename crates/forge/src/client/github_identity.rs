//! Who we are on GitHub: a user, an App, or a token that an App or a workflow was given.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use reqwest::Method;
use reviewfleet_domain::{Error, ErrorKind, Result};
use serde_json::json;

use super::app_tokens::AppToken;
use super::{required, text};
use crate::address::extended;
use crate::http::Http;
use crate::settings::Site;

/// GitHub refuses a claim that, by its own clock, starts in the future or ends more than ten minutes from now.
const CLOCK_DRIFT_SECONDS: u64 = 60;
const CLAIM_SECONDS: u64 = 600 - CLOCK_DRIFT_SECONDS;

pub(super) struct App(Http);

impl App {
    pub fn new(site: &Arc<Site>, id: &str, key: &EncodingKey) -> Result<Self> {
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

    /// A token that is good for this repository only.
    pub async fn token(&self, repository: &[String]) -> Result<AppToken> {
        let api = &self.0.site.api;
        let path = ["repos"].into_iter().chain(repository.iter().map(String::as_str)).chain(["installation"]);
        let reply = self.0.read(Method::GET, extended(api, path), None).await?;
        if reply.status == 404 {
            let message = format!("the App is not installed on {}; check the URL, or install it", repository.join("/"));
            return Err(Error::new(ErrorKind::Auth, message));
        }
        let url =
            extended(api, ["app", "installations", &required(&reply.json()?["id"], "installation")?, "access_tokens"]);
        let scope = json!({"repositories": [repository.last()]});
        let reply = self.0.read(Method::POST, url, Some(&scope)).await?.json()?;
        // A token whose end is unknown is used only once.
        let expires = humantime::parse_rfc3339(&text(&reply["expires_at"])).unwrap_or(UNIX_EPOCH);
        Ok(AppToken { secret: required(&reply["token"], "token")?.into(), expires })
    }
}

/// `/user` refuses the token of an App or a workflow, but GraphQL names its bot.
pub(super) async fn of_token(http: &Http) -> Result<String> {
    let api = &http.site.api;
    let user = http.read(Method::GET, extended(api, ["user"]), None).await?;
    if user.status != 403 {
        return required(&user.json()?["login"], "user name");
    }
    // Enterprise Server has GraphQL beside `/api/v3`, and not below.
    let url = api.join("graphql").ok().filter(|_| api.path().ends_with("/v3"));
    let url = url.unwrap_or_else(|| extended(api, ["graphql"]));
    let viewer = http.read(Method::POST, url, Some(&json!({"query": "{ viewer { login } }"}))).await?.json()?;
    match text(&viewer["data"]["viewer"]["login"]).trim_end_matches("[bot]") {
        "" => Err(user.error()),
        name => Ok(format!("{name}[bot]")),
    }
}
