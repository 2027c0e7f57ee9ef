//! Models on Azure, which speak OpenAI's API and take tokens of Microsoft Entra ID.

use std::sync::Arc;

use async_trait::async_trait;
use azure_core::credentials::{AccessToken, TokenCredential};
use azure_core::error::ErrorKind;
use azure_core::time::{Duration, OffsetDateTime};
use azure_identity::{
    AzureCliCredential, ClientSecretCredential, ManagedIdentityCredential, ManagedIdentityCredentialOptions,
    UserAssignedId, WorkloadIdentityCredential,
};
use reqwest::header::{AUTHORIZATION, HeaderMap};
use tokio::sync::{Mutex, OnceCell};
use url::Url;

use super::no_credentials;
use crate::http::{Credentials, is_under, secret_header};
use crate::{Failure, Provider, openai};

pub(crate) const PROVIDER: Provider =
    Provider { name: "azure", variables: &[], default_model: |_| None, unused_keys: &["project"], ..openai::PROVIDER };

/// A token that expires sooner than this is fetched again.
const RENEWAL_MARGIN: Duration = Duration::minutes(4);
const REMEDY: &str =
    "no Entra ID token could be had; give the pod a workload identity, sign in with `az login`, or set model.api_key";

pub(crate) struct Entra {
    scope: String,
    source: OnceCell<Arc<dyn TokenCredential>>,
    /// Kept here, since the command line would otherwise be run for every call.
    token: Mutex<Option<AccessToken>>,
}

impl Entra {
    pub(crate) fn new(base: &Url) -> Self {
        let cloud = ["azure.us", "azure.cn"].into_iter().find(|cloud| is_under(base, cloud)).unwrap_or("azure.com");
        Self {
            scope: format!("https://cognitiveservices.{cloud}/.default"),
            source: OnceCell::new(),
            token: Mutex::new(None),
        }
    }

    async fn token(&self) -> azure_core::Result<AccessToken> {
        let mut kept = self.token.lock().await;
        if let Some(token) = kept.as_ref().filter(|token| token.expires_on > OffsetDateTime::now_utc() + RENEWAL_MARGIN)
        {
            return Ok(token.clone());
        }
        let source = self.source.get_or_try_init(|| self.choose_source()).await?;
        Ok(kept.insert(source.get_token(&[&self.scope], None).await?).clone())
    }

    /// Azure's library for Rust has each source, and no chain of them.
    async fn choose_source(&self) -> azure_core::Result<Arc<dyn TokenCredential>> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let client = variable("AZURE_CLIENT_ID");
        if let (Some(tenant), Some(client), Some(secret)) =
            (variable("AZURE_TENANT_ID"), client.clone(), variable("AZURE_CLIENT_SECRET"))
        {
            return Ok(ClientSecretCredential::new(&tenant, client, secret.into(), None)?);
        }
        if variable("AZURE_FEDERATED_TOKEN_FILE").is_some() {
            return Ok(WorkloadIdentityCredential::new(None)?);
        }
        // The command line goes first, since it fails at once where a managed identity would wait for its service.
        let command_line = AzureCliCredential::new(None)?;
        if command_line.get_token(&[&self.scope], None).await.is_ok() {
            return Ok(command_line);
        }
        let user_assigned_id = client.map(UserAssignedId::ClientId);
        Ok(ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
            user_assigned_id,
            ..Default::default()
        }))?)
    }
}

#[async_trait]
impl Credentials for Entra {
    async fn headers(&self, _url: &Url, _body: &[u8]) -> Result<HeaderMap, Failure> {
        let token = self.token().await.map_err(|error| {
            no_credentials(REMEDY, matches!(error.kind(), ErrorKind::Io | ErrorKind::Connection), &error)
        })?;
        Ok(HeaderMap::from_iter([(AUTHORIZATION, secret_header(&format!("Bearer {}", token.token.secret()))?)]))
    }
}
