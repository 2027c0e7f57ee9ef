//! Reaching one server: its address, its credentials and the connection.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, redirect, retry};
use serde_json::Value;
use url::Url;

use super::address::{self, printable};
use super::reading::Reply;
use super::refusal::{self, Rejection};
use crate::failure::SecretFilter;
use crate::{Charge, Endpoint, Failure, FailureKind};

const ERROR_BYTES: usize = 1 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Local servers often close an idle connection after 5 s, and a request that races the close has an unknown charge.
const POOL_TIMEOUT: Duration = Duration::from_secs(4);
/// For a cloud's token service, which may try several sources in turn.
const CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(30);
const PAGE_TIMEOUT: Duration = Duration::from_secs(10);

/// Credentials that expire or that sign each request, as the clouds' do.
#[async_trait]
pub(crate) trait Credentials: Send + Sync {
    async fn headers(&self, url: &Url, body: &[u8]) -> Result<HeaderMap, Failure>;
}

pub(crate) struct Server {
    base: Url,
    headers: HeaderMap,
    credentials: Option<Box<dyn Credentials>>,
    timeout: Duration,
    pub(super) idle_timeout: Duration,
    secrets: SecretFilter,
    /// Built by the first call, because that reads the system's certificates.
    client: OnceLock<Result<Client, Failure>>,
}

impl Server {
    /// The operator's own headers are added to `headers`, and replace those of the same name.
    pub(crate) fn new(endpoint: &Endpoint, base: Url, mut headers: HeaderMap) -> Result<Self, Failure> {
        for (name, value) in &endpoint.headers {
            // Neither is repeated, since a line without its colon would show a secret.
            let invalid = || Failure::config("model.headers has a name or a value that HTTP does not allow");
            let name = HeaderName::try_from(name).map_err(|_| invalid())?;
            headers.insert(name, secret_header(value.trim()).map_err(|_| invalid())?);
        }
        let keys = endpoint.key().into_iter().chain(endpoint.token()).map(str::to_owned);
        let own_values = endpoint.headers.iter().flat_map(|(_, value)| words_of(value));
        let secrets = SecretFilter::new(address::passwords(&base).chain(keys)).and(own_values);
        let (timeout, idle_timeout) = (endpoint.timeout, endpoint.idle_timeout);
        Ok(Self { base, headers, credentials: None, timeout, idle_timeout, secrets, client: OnceLock::new() })
    }

    /// Uses `credentials`, unless a key or the operator's headers already say who is calling.
    pub(crate) fn with_fallback_credentials(self, credentials: impl Credentials + 'static) -> Self {
        if self.is_identified() { self } else { Self { credentials: Some(Box::new(credentials)), ..self } }
    }

    pub(crate) fn is_identified(&self) -> bool {
        ["authorization", "x-api-key", "api-key"].iter().any(|name| self.headers.contains_key(*name))
    }

    pub(crate) fn base(&self) -> &Url {
        &self.base
    }

    /// The inner error is the server's refusal, which costs nothing.
    pub(super) async fn post(&self, url: &Url, body: &Value) -> Result<Result<Reply<'_>, Rejection>, Failure> {
        let body = body.to_string();
        let signed = self.credential_headers(url, body.as_bytes()).await?;
        // AWS quotes a session token back when it doubts a signature.
        let secrets = self.secrets.and(signed.values().filter_map(|value| value.to_str().ok()).flat_map(words_of));
        let post = self.client()?.post(url.clone()).header(CONTENT_TYPE, "application/json");
        let reply = self.send(post.headers(self.headers.clone()).headers(signed).body(body), secrets).await?;
        if reply.response.status().is_success() {
            return Ok(Ok(reply));
        }
        let (status, headers) = (reply.response.status(), reply.response.headers().clone());
        let secrets = reply.secrets.clone();
        // The status alone shows that the call was free, so a lost body does not matter.
        let body = reply.whole(ERROR_BYTES).await.unwrap_or_default();
        Ok(Err(refusal::from_response(url, status, &headers, &body, &secrets)))
    }

    /// The start of what the server shows at `url`, whatever its status. Asking costs nothing.
    pub(crate) async fn page(&self, url: Url, most_bytes: usize) -> Result<Vec<u8>, Failure> {
        let get = self.client()?.get(url).headers(self.headers.clone()).timeout(PAGE_TIMEOUT);
        Ok(self.send(get, self.secrets.clone()).await?.whole(most_bytes).await.unwrap_or_default())
    }

    async fn send(&self, request: RequestBuilder, secrets: SecretFilter) -> Result<Reply<'_>, Failure> {
        let response = request.send().await.map_err(|error| self.transport_failure(&error))?;
        Ok(Reply { server: self, response, secrets })
    }

    async fn credential_headers(&self, url: &Url, body: &[u8]) -> Result<HeaderMap, Failure> {
        let Some(credentials) = &self.credentials else { return Ok(HeaderMap::new()) };
        tokio::time::timeout(CREDENTIALS_TIMEOUT, credentials.headers(url, body)).await.unwrap_or_else(|_| {
            let message = format!("the cloud gave no credentials within {CREDENTIALS_TIMEOUT:?}; check the network");
            Err(Failure::new(FailureKind::Unreachable, Charge::Nothing, message))
        })
    }

    fn client(&self) -> Result<Client, Failure> {
        self.client.get_or_init(|| self.build_client()).clone()
    }

    fn build_client(&self) -> Result<Client, Failure> {
        let mut builder = Client::builder()
            .user_agent(concat!("reviewfleet/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key and the code to a host that the operator never named.
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .timeout(self.timeout)
            // It must be the shorter timeout, since only a failure to connect is known to be free.
            .connect_timeout(CONNECT_TIMEOUT.min(self.timeout / 2))
            .pool_idle_timeout(POOL_TIMEOUT);
        if address::is_local(self.base.as_str()) {
            builder = builder.no_proxy();
        }
        if self.base.scheme() == "http" {
            // Plain HTTP should work on a machine that has no certificates.
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| {
            Failure::config(format!("cannot set up TLS; install the system's CA certificates: {}", self.cause(&error)))
        })
    }

    pub(super) fn transport_failure(&self, error: &reqwest::Error) -> Failure {
        let (server, cause) = (printable(&self.base), self.cause(error));
        if error.is_connect() {
            let message = format!("cannot connect to {server}; check model.base_url and the network: {cause}");
            Failure::new(FailureKind::Unreachable, Charge::Nothing, message)
        } else if error.is_timeout() {
            Failure::timed_out(self.timeout)
        } else if error.is_builder() {
            Failure::config(format!("cannot make a request for {server}; check model.base_url: {cause}"))
        } else {
            Failure::interrupted(format!("the connection to {server} broke: {cause}"))
        }
    }

    /// The innermost error. The outer ones only repeat the URL.
    fn cause(&self, error: &reqwest::Error) -> String {
        let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
        innermost.map_or_else(|| "no reason given".to_owned(), |cause| self.secrets.head(&cause.to_string()))
    }
}

/// A server may echo a token without the word "Bearer" before it.
fn words_of(value: &str) -> impl Iterator<Item = String> {
    value.split_whitespace().map(str::to_owned)
}

/// A header value that holds a key or a token.
pub(crate) fn secret_header(value: &str) -> Result<HeaderValue, Failure> {
    let mut header = HeaderValue::from_str(value)
        .map_err(|_| Failure::config("model.api_key holds a line break or another control character"))?;
    header.set_sensitive(true);
    Ok(header)
}
