//! One streamed call over HTTP. A [`Dialect`] supplies what differs between vendors.

mod address;
mod refusal;

use std::error::Error;
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Response, redirect, retry};
use serde_json::Value;
use sse_stream::SseByteStream;
use url::Url;

pub use self::address::is_local;
pub(crate) use self::address::{base_url, extended, printable};
use crate::classify::Complaint;
use crate::failure::Secrets;
use crate::{Begun, Charge, Completion, Endpoint, Failure, FailureKind, Model, Request};

/// A stream spends some 300 bytes on each token, so this holds the longest answer that any vendor allows.
const ANSWER_BYTES: usize = 64 << 20;
const ERROR_BYTES: usize = 1 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Local servers often close an idle connection after 5 s, and a request that races the close has an unknown charge.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub(crate) trait Dialect: Sized + Send + Sync {
    type Answer: Answer;

    fn new(endpoint: &Endpoint) -> Result<Self, Failure>;
    fn base(&self) -> &Url;
    fn url(&self, model: &str) -> Url;
    fn headers(&self) -> HeaderMap;
    fn body(&self, request: &Request<'_>) -> Value;
}

/// An answer as it builds up.
pub(crate) trait Answer: Default + Send {
    /// Takes one event of a stream, or the whole reply of a server that does not stream.
    fn take(&mut self, event: &Value);
    /// Whether the stream's last event has come.
    fn is_closed(&self) -> bool;
    /// `None` if the answer never finished.
    fn finish(self, request: &Request<'_>) -> Option<Completion>;
}

pub(crate) struct HttpModel<D> {
    dialect: D,
    timeout: Duration,
    secrets: Secrets,
    /// Built by the first call, because that reads the system's certificates.
    client: OnceLock<Result<Client, Failure>>,
}

#[async_trait]
impl<D: Dialect> Model for HttpModel<D> {
    async fn complete(&self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure> {
        let client = self.client.get_or_init(|| self.build_client()).clone()?;
        let url = self.dialect.url(request.model);
        let post = client.post(url.clone()).headers(self.dialect.headers()).json(&self.dialect.body(request));
        let response = post.send().await.map_err(|error| self.transport_failure(&error))?;
        if !response.status().is_success() {
            let (status, headers) = (response.status(), response.headers().clone());
            // The status has settled the charge, even if the body is lost.
            let body = self.whole(response, ERROR_BYTES).await.unwrap_or_default();
            return Err(refusal::from_response(&url, status, &headers, &body, &self.secrets));
        }

        let mut answer = D::Answer::default();
        if has_type(&response, "text/event-stream") {
            self.read_events(response, &mut answer, begun).await?;
        } else if has_type(&response, "text/html") {
            let message = format!("{} is a web page and not a model; check model.base_url", printable(&url));
            return Err(Failure::config(message));
        } else {
            answer.take(&self.parse(&self.whole(response, ANSWER_BYTES).await?)?);
            begun();
        }
        answer.finish(request).ok_or_else(|| Failure::interrupted("the model's answer ended before it was finished"))
    }
}

impl<D: Dialect> HttpModel<D> {
    pub(crate) fn new(endpoint: &Endpoint) -> Result<Self, Failure> {
        let dialect = D::new(endpoint)?;
        let secrets = Secrets::new(address::passwords(dialect.base()).chain(endpoint.key().map(str::to_owned)));
        Ok(Self { dialect, timeout: endpoint.timeout, secrets, client: OnceLock::new() })
    }

    fn build_client(&self) -> Result<Client, Failure> {
        let mut builder = Client::builder()
            .user_agent(concat!("reviewfleet/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key and the code to a host that the operator never named.
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .timeout(self.timeout)
            // It must fire first, since only a failure to connect is known to be free.
            .connect_timeout(CONNECT_TIMEOUT.min(self.timeout / 2))
            .pool_idle_timeout(IDLE_TIMEOUT);
        if address::is_loopback(self.dialect.base()) {
            builder = builder.no_proxy();
        }
        if self.dialect.base().scheme() == "http" {
            // Plain HTTP should work on a machine that has no certificates.
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| {
            Failure::config(format!("cannot set up TLS; install the system's CA certificates: {}", self.cause(&error)))
        })
    }

    async fn read_events(&self, response: Response, answer: &mut D::Answer, begun: Begun<'_>) -> Result<(), Failure> {
        let mut events = pin!(SseByteStream::new(self.bounded(response, ANSWER_BYTES)));
        let mut begun = Some(begun);
        while let Some(event) = events.try_next().await.map_err(stream_failure)? {
            match event.data.as_deref().map(str::trim) {
                None | Some("") => continue,
                Some("[DONE]") => break,
                Some(data) => answer.take(&self.parse(data.as_bytes())?),
            }
            if let Some(begun) = begun.take() {
                begun();
            }
            if answer.is_closed() {
                break;
            }
        }
        Ok(())
    }

    async fn whole(&self, response: Response, limit: usize) -> Result<Vec<u8>, Failure> {
        self.bounded(response, limit).map_ok(Vec::from).try_concat().await
    }

    fn bounded(&self, response: Response, limit: usize) -> impl Stream<Item = Result<Bytes, Failure>> {
        let mut total = 0;
        response.bytes_stream().map(move |piece| {
            let piece = piece.map_err(|error| self.transport_failure(&error))?;
            total += piece.len();
            if total > limit { Err(Failure::too_large(limit)) } else { Ok(piece) }
        })
    }

    /// Parses what came after a success status, which can still be an error.
    fn parse(&self, json: &[u8]) -> Result<Value, Failure> {
        let value: Value = serde_json::from_slice(json).map_err(|error| {
            Failure::interrupted(format!("the server's reply is not JSON ({error}); check model.base_url"))
        })?;
        if value["error"].is_null() && value["object"] != "error" {
            return Ok(value);
        }
        Err(refusal::explain(&Complaint::from_json(&value), "during the answer", Charge::Unknown, &self.secrets))
    }

    fn transport_failure(&self, error: &reqwest::Error) -> Failure {
        let (server, cause) = (printable(self.dialect.base()), self.cause(error));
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

/// A header value that holds the key.
pub(crate) fn key_header(value: &str) -> Result<HeaderValue, Failure> {
    let mut header = HeaderValue::from_str(value)
        .map_err(|_| Failure::config("model.api_key holds a line break or another control character"))?;
    header.set_sensitive(true);
    Ok(header)
}

fn has_type(response: &Response, media_type: &str) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    content_type.is_some_and(|value| value.to_ascii_lowercase().starts_with(media_type))
}

fn stream_failure(error: sse_stream::Error) -> Failure {
    let ours = error.source().and_then(|source| source.downcast_ref::<Failure>());
    ours.cloned().unwrap_or_else(|| Failure::interrupted(format!("the server's event stream is malformed: {error}")))
}
