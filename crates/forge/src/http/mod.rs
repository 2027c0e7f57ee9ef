//! Requests to one forge's API. None of them leaves the scheme, host and port that the operator configured.

mod reply;

use std::error::Error as _;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::TryStreamExt;
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Method, redirect, retry};
use reviewfleet_domain::{Error, ErrorKind, Result, is_loopback};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

pub(crate) use self::reply::Reply;
use crate::Kind;
use crate::settings::{Site, is_github_cloud};

const MAX_REPLY_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 5;
const MAX_PAGES: usize = 2_000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest wait for a reply to begin, and between its pieces.
const MAX_SILENCE: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(120);
/// A write that races the server's closing of an idle connection has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// How long one request waits for rate limits in all.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(300);
const READ_RETRIES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(900)];
/// GitHub asks for this pause between writes. Its Enterprise Server has no such limit by default.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);

pub(crate) struct Http {
    pub site: Arc<Site>,
    token: Option<SecretString>,
    client: Client,
    headers: HeaderMap,
    next_write: Mutex<Instant>,
}

impl Http {
    pub fn new(site: &Arc<Site>, token: Option<SecretString>) -> Result<Self> {
        let client = match site.cache.connections.get() {
            Some(client) => client.clone(),
            None => client_for(&site.api).map(|made| site.cache.connections.get_or_init(|| made).clone())?,
        };
        let headers = headers(site, token.as_ref().map(ExposeSecret::expose_secret))?;
        Ok(Self { site: site.clone(), token, client, headers, next_write: Mutex::new(Instant::now()) })
    }

    pub async fn get(&self, url: Url) -> Result<Value> {
        self.read(Method::GET, url, None).await?.json()
    }

    /// A request that does no harm if it is repeated, and so is tried again after a failure.
    pub async fn read(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply> {
        let mut pauses = READ_RETRIES.into_iter();
        loop {
            let outcome = self.exchange(&method, url.clone(), body).await?;
            // A timeout is not retried, because the next try would most likely time out too.
            let is_final = outcome.as_ref().map_or_else(is_silence, |reply| reply.status < 500);
            match pauses.next().filter(|_| !is_final) {
                Some(pause) => sleep(pause).await,
                None => return outcome.map_err(|error| self.unreachable(&error)),
            }
        }
    }

    /// A request that is not sent again once the forge may have acted on it.
    pub async fn write(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply> {
        let mut next_write = self.next_write.lock().await;
        sleep_until(*next_write).await;
        let outcome = self.exchange(&method, url, body).await?;
        if is_github_cloud(&self.site.web) {
            *next_write = Instant::now() + BETWEEN_WRITES;
        }
        outcome.map_err(|error| self.unreachable(&error))
    }

    /// Like [`Self::write`], for a request whose refusal is an error.
    pub async fn submit(&self, method: Method, url: Url, body: &Value) -> Result<Value> {
        self.write(method, url, Some(body)).await?.json()
    }

    /// Succeeds too if the thing is gone already.
    pub async fn delete(&self, url: Url) -> Result<()> {
        let reply = self.write(Method::DELETE, url, None).await?;
        if reply.status == 404 { Ok(()) } else { reply.bytes().map(drop) }
    }

    /// `None` if the forge has no such thing.
    pub async fn get_if_any(&self, url: Url) -> Result<Option<Value>> {
        let reply = self.read(Method::GET, url, None).await?;
        if reply.status == 404 { Ok(None) } else { reply.json().map(Some) }
    }

    /// Every item of a list.
    pub async fn list(&self, url: Url) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        self.pages(url, |items| {
            all.extend(items);
            true
        })
        .await?;
        Ok(all)
    }

    /// Hands over each page of a list, for as long as `take` wants more.
    pub async fn pages(&self, mut url: Url, mut take: impl FnMut(Vec<Value>) -> bool) -> Result<()> {
        let page_size = self.site.kind.profile().page_size;
        let first = match url.query() {
            Some(query) if query.contains("per_page=") => query.to_owned(),
            Some(query) => format!("{query}&{page_size}"),
            None => page_size.to_owned(),
        };
        let (mut query, mut seen) = (first.clone(), 0);
        for page in 1..=MAX_PAGES {
            url.set_query(Some(&query));
            let reply = self.read(Method::GET, url.clone(), None).await?;
            let items = reply.items()?;
            seen += items.len();
            // Gitea gives some lists a count and no link.
            let counts_more = !items.is_empty() && reply.number("x-total-count").is_some_and(|all| all > seen as u64);
            // Only a link's query is used. Behind a proxy its host is often not the one that we can reach, or trust.
            let next = reply.next_query().or_else(|| counts_more.then(|| format!("{first}&page={}", page + 1)));
            match (take(items), next) {
                (true, Some(next)) => query = next,
                _ => return Ok(()),
            }
        }
        Err(Error::config(format!("{} gives pages without end; check the forge's api_url", self.site.api)))
    }

    /// Follows redirects and waits out rate limits. The inner error is the network's.
    async fn exchange(&self, method: &Method, mut url: Url, body: Option<&Value>) -> Result<reqwest::Result<Reply>> {
        let (mut waited, mut redirects) = (Duration::ZERO, 0);
        loop {
            if url.origin() != self.site.api.origin() || redirects > MAX_REDIRECTS {
                let (from, to) = (&self.site.api, url.origin().ascii_serialization());
                let remedy = "if the forge has moved, change its url and api_url";
                return Err(Error::config(format!("{from} redirects to {to}, which is not followed; {remedy}")));
            }
            let reply = match self.send(method, &url, body).await {
                Ok(reply) => reply,
                Err(error) => return Ok(Err(error)),
            };
            let location = reply.header(LOCATION.as_str()).and_then(|location| url.join(location).ok());
            if let Some(location) = location.filter(|_| matches!(reply.status, 301 | 302 | 307 | 308)) {
                (url, redirects) = (location, redirects + 1);
            } else if let Some(wait) = reply.rate_limit(SystemTime::now()) {
                waited = waited.saturating_add(wait);
                if waited > MAX_RATE_LIMIT_WAIT {
                    let (forge, minutes) = (&self.site.web, wait.as_secs().div_ceil(60));
                    let or =
                        if self.token.is_none() { format!(", or set {}", self.site.source) } else { String::new() };
                    let message = format!("the rate limit of {forge} is used up; try again in {minutes} min{or}");
                    return Err(Error::new(ErrorKind::Unavailable, message));
                }
                sleep(wait).await;
            } else {
                return Ok(Ok(reply));
            }
        }
    }

    async fn send(&self, method: &Method, url: &Url, body: Option<&Value>) -> reqwest::Result<Reply> {
        let request = self.client.request(method.clone(), url.clone()).headers(self.headers.clone());
        let response = body.into_iter().fold(request, |request, body| request.json(body)).send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let (mut pieces, mut bytes) = (response.bytes_stream(), Vec::new());
        while bytes.len() <= MAX_REPLY_BYTES
            && let Some(piece) = pieces.try_next().await?
        {
            bytes.extend_from_slice(&piece);
        }
        Ok(Reply {
            status,
            headers,
            body: (bytes.len() <= MAX_REPLY_BYTES).then_some(bytes),
            request: format!("{method} {}", url.path()),
            site: self.site.clone(),
            token: self.token.clone(),
        })
    }

    fn unreachable(&self, error: &reqwest::Error) -> Error {
        let (api, cause) = (&self.site.api, cause(error));
        let message = if error.is_connect() {
            format!("cannot connect to {api} ({cause}); check the forge's url and the network")
        } else if is_silence(error) {
            format!("{api} did not answer in time; check the forge and try again, which posts nothing twice")
        } else {
            format!("the reply from {api} was lost ({cause}); try again, which posts nothing twice")
        };
        Error::new(ErrorKind::Unavailable, message)
    }
}

/// A client that follows no redirect, repeats no request and has deadlines.
pub(crate) fn client_for(server: &Url) -> Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("reviewfleet/", env!("CARGO_PKG_VERSION")))
        // The library would carry GitLab's header to any host, and turn a moved POST into a GET.
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .timeout(TIMEOUT)
        .read_timeout(MAX_SILENCE)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    if server.host_str().is_some_and(is_loopback) {
        builder = builder.no_proxy();
    }
    if server.scheme() == "http" {
        // Plain HTTP should work on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        Error::config(format!("cannot set up TLS; install the system's CA certificates: {}", cause(&error)))
    })
}

fn headers(site: &Site, token: Option<&str>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if site.kind == Kind::Github {
        headers.insert(ACCEPT, HeaderValue::from_static("application/vnd.github+json"));
        headers.insert("x-github-api-version", HeaderValue::from_static("2022-11-28"));
    }
    let Some(token) = token else { return Ok(headers) };
    let (name, scheme) = site.kind.profile().token_header;
    let mut value = HeaderValue::from_str(&format!("{scheme}{token}"))
        .map_err(|_| Error::config(format!("the token cannot be sent in a header; check {}", site.source)))?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(headers)
}

fn is_silence(error: &reqwest::Error) -> bool {
    error.is_timeout() && !error.is_connect()
}

/// The innermost error. The outer ones only repeat the URL.
pub(crate) fn cause(error: &reqwest::Error) -> String {
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    innermost.map_or_else(|| "no reason given".to_owned(), ToString::to_string)
}
