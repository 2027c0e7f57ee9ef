//! Claude on Amazon Bedrock, through its Messages API.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName};
use tokio::sync::Mutex;
use url::Url;

use super::no_credentials;
use crate::anthropic::{CUSTOM_HEADERS, Messages, version_header};
use crate::http::{Credentials, Server, base_url, secret_header};
use crate::provider::VariableKind::{Plain, Secret};
use crate::{Endpoint, Failure, Model, Provider};

pub(crate) const PROVIDER: Provider = Provider {
    name: "bedrock",
    variables: &[
        ("ANTHROPIC_BEDROCK_BASE_URL", Plain, |it, url| {
            it.base_url = Some(format!("{}/anthropic", url.trim_end_matches('/')))
        }),
        // If only one gateway is set, it gets every request, so that none goes past it.
        ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", Plain, |it, url| {
            it.base_url = it.base_url.take().filter(|_| is_inference_profile(&it.name)).or(Some(url.into()));
        }),
        ("AWS_BEARER_TOKEN_BEDROCK", Secret, |it, key| it.api_key = Some(key.into())),
        ("AWS_DEFAULT_REGION", Plain, |it, region| it.region = Some(region.into())),
        ("AWS_REGION", Plain, |it, region| it.region = Some(region.into())),
        CUSTOM_HEADERS,
    ],
    default_model: |_| Some("anthropic.claude-sonnet-5-6"),
    unused_keys: &["project"],
    is_regional: |it| !it.name.rsplit('/').next().is_some_and(|id| id.starts_with("global.")),
    connect,
};

/// Credentials that expire sooner than this are fetched again.
const RENEWAL_MARGIN: Duration = Duration::from_secs(5 * 60);
const REMEDY: &str =
    "no AWS credentials were found; give the pod a role, sign in with `aws sso login`, or set model.api_key";

/// Such a name, like `eu.anthropic.…` or an ARN, is served by the runtime endpoint. A plain one is served by Mantle.
fn is_inference_profile(name: &str) -> bool {
    !name.starts_with("anthropic.")
}

fn connect(endpoint: &Endpoint) -> Result<Arc<dyn Model>, Failure> {
    let region = super::region(endpoint, "AWS_REGION")?;
    let usual = match is_inference_profile(&endpoint.name) {
        true => format!("https://bedrock-runtime.{region}.amazonaws.com/anthropic"),
        false => format!("https://bedrock-mantle.{region}.api.aws/anthropic"),
    };
    let base = base_url(endpoint, &usual)?;
    // A gateway's name says nothing of what is behind it, so there the model's name decides.
    let host = base.host_str().unwrap_or_default();
    let is_mantle =
        host.contains("bedrock-mantle") || !(host.contains("bedrock-runtime") || is_inference_profile(&endpoint.name));
    let service = if is_mantle { "bedrock-mantle" } else { "bedrock" };

    let mut headers = version_header();
    if let Some(key) = endpoint.key() {
        headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {key}"))?);
    }
    let signer = Signer { service, region: region.to_owned(), credentials: Mutex::new(None) };
    Messages::new(endpoint).on(Server::new(endpoint, base, headers)?.with_fallback_credentials(signer), endpoint)
}

struct Signer {
    service: &'static str,
    region: String,
    credentials: Mutex<Option<aws_credential_types::Credentials>>,
}

impl Signer {
    async fn credentials(&self) -> Result<aws_credential_types::Credentials, Failure> {
        let mut kept = self.credentials.lock().await;
        let is_fresh = |expiry: SystemTime| expiry > SystemTime::now() + RENEWAL_MARGIN;
        if let Some(credentials) = kept.as_ref().filter(|credentials| credentials.expiry().is_none_or(is_fresh)) {
            return Ok(credentials.clone());
        }
        let chain = DefaultCredentialsChain::builder().region(Region::new(self.region.clone())).build().await;
        let fetched = chain
            .provide_credentials()
            .await
            .map_err(|error| no_credentials(REMEDY, matches!(error, CredentialsError::ProviderTimedOut(_)), &error))?;
        Ok(kept.insert(fetched).clone())
    }
}

#[async_trait]
impl Credentials for Signer {
    async fn headers(&self, url: &Url, body: &[u8]) -> Result<HeaderMap, Failure> {
        let unsigned = |error: &dyn std::error::Error| Failure::config(format!("cannot sign the request: {error}"));
        let identity = self.credentials().await?.into();
        let params = SigningParams::builder().identity(&identity).region(&self.region).name(self.service);
        let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build();
        let params = params.map_err(|error| unsigned(&error))?.into();
        let request = SignableRequest::new("POST", url.as_str(), std::iter::empty(), SignableBody::Bytes(body));
        let signed = request.and_then(|request| sign(request, &params)).map_err(|error| unsigned(&error))?;
        let (headers, _) = signed.into_parts().0.into_parts();
        headers
            .iter()
            .map(|header| Ok((HeaderName::from_static(header.name()), secret_header(header.value())?)))
            .collect()
    }
}
