//! Claude on Google's Vertex AI.

use std::sync::Arc;

use async_trait::async_trait;
use google_cloud_auth::credentials::{Builder, CacheableResource};
use reqwest::header::HeaderMap;
use serde_json::json;
use tokio::sync::Mutex;
use url::Url;

use super::no_credentials;
use crate::anthropic::{CUSTOM_HEADERS, Messages};
use crate::http::{Credentials, Server, base_url};
use crate::provider::VariableKind::Plain;
use crate::{Endpoint, Failure, Model, Provider};

pub(crate) const PROVIDER: Provider = Provider {
    name: "vertex",
    variables: &[
        ("ANTHROPIC_VERTEX_BASE_URL", Plain, |it, url| it.base_url = Some(url.into())),
        ("ANTHROPIC_VERTEX_PROJECT_ID", Plain, |it, project| it.project = Some(project.into())),
        ("CLOUD_ML_REGION", Plain, |it, region| it.region = Some(region.into())),
        CUSTOM_HEADERS,
    ],
    default_model: |_| Some("claude-sonnet-5-6"),
    unused_keys: &[],
    is_regional: |it| it.region.as_deref() != Some("global"),
    connect,
};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const REMEDY: &str = "no Google credentials were found; give the pod a workload identity, or sign in with \
    `gcloud auth application-default login`";

fn connect(endpoint: &Endpoint) -> Result<Arc<dyn Model>, Failure> {
    let region = super::region(endpoint, "CLOUD_ML_REGION")?;
    let Some(project) = &endpoint.project else {
        return Err(Failure::config("the vertex provider needs model.project or ANTHROPIC_VERTEX_PROJECT_ID"));
    };
    if endpoint.key().is_some() {
        return Err(Failure::config("Vertex takes no key for Claude; remove model.api_key"));
    }
    let method = format!("{}:streamRawPredict", endpoint.name);
    let path = ["projects", project, "locations", region, "publishers", "anthropic", "models", &method];
    let mut messages = Messages::new(endpoint);
    messages.path = path.map(String::from).into();
    messages.fixed_fields = json!({"anthropic_version": "vertex-2023-10-16"});
    let server = Server::new(endpoint, base_url(endpoint, &usual_url(region))?, HeaderMap::new())?;
    messages.on(server.with_fallback_credentials(ApplicationDefault::default()), endpoint)
}

fn usual_url(region: &str) -> String {
    match region {
        "global" => "https://aiplatform.googleapis.com/v1".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
        _ => format!("https://{region}-aiplatform.googleapis.com/v1"),
    }
}

/// Google's Application Default Credentials, which renew their own token.
#[derive(Default)]
struct ApplicationDefault(Mutex<Option<google_cloud_auth::credentials::Credentials>>);

#[async_trait]
impl Credentials for ApplicationDefault {
    async fn headers(&self, _url: &Url, _body: &[u8]) -> Result<HeaderMap, Failure> {
        let mut kept = self.0.lock().await;
        // They are put back only if they work, since the library never recovers from a refusal.
        let credentials = kept.take().map_or_else(|| Builder::default().with_scopes([SCOPE]).build(), Ok);
        let credentials = credentials.map_err(|error| no_credentials(REMEDY, false, &error))?;
        let headers = credentials.headers(Default::default()).await;
        let headers = headers.map_err(|error| no_credentials(REMEDY, error.is_transient(), &error))?;
        *kept = Some(credentials);
        Ok(match headers {
            CacheableResource::New { data, .. } => data,
            // This answers only a caller that names the headers which it has.
            CacheableResource::NotModified => HeaderMap::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_region_has_its_own_host() {
        let hosts = ["global", "eu", "europe-west1"].map(super::usual_url);
        let expected = ["aiplatform", "aiplatform.eu.rep", "europe-west1-aiplatform"];
        assert_eq!(hosts, expected.map(|host| format!("https://{host}.googleapis.com/v1")));
    }
}
