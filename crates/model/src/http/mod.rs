//! One streamed call over HTTP. A [`WireFormat`] supplies what differs between APIs.

mod address;
mod reading;
mod refusal;
mod server;

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

pub(crate) use self::address::{base_url, extended, is_local, is_under, printable};
pub(crate) use self::server::{Credentials, Server, secret_header};
use crate::classify::ProviderError;
use crate::{Begun, Completion, Endpoint, Failure, Model, Request};

pub(crate) trait WireFormat: Send + Sync {
    type Answer: Answer;

    fn url(&self, base: &Url) -> Url;

    /// The request, without the features that the server has refused.
    fn body(&self, request: &Request<'_>, refused: &Features) -> Value;

    /// The feature that an error objects to, if the request had it and can do without.
    fn refused_feature(&self, reported: &ProviderError, refused: &Features) -> Option<Feature>;
}

/// A part of a request that not every server takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(crate) enum Feature {
    #[strum(to_string = "structured output")]
    JsonSchema,
    #[strum(to_string = "JSON mode")]
    JsonMode,
    #[strum(to_string = "hints for its cache")]
    CacheHints,
    #[strum(to_string = "the field `store`")]
    Store,
}

pub(crate) type Features = BTreeSet<Feature>;

impl Feature {
    /// What the catalogue says that the model lacks.
    pub(crate) fn unsupported_by(endpoint: &Endpoint) -> Features {
        endpoint.known.filter(|known| !known.structured_output).map(|_| Self::JsonSchema).into_iter().collect()
    }
}

/// An answer as it builds up.
pub(crate) trait Answer: Default + Send {
    /// Takes one event of a stream, or the whole reply of a server that does not stream.
    fn take(&mut self, event: &Value);

    /// Whether the stream's last event has come.
    fn is_closed(&self) -> bool;

    /// `is_whole` says that the server marked the end of its reply, apart from any event.
    fn finish(self, request: &Request<'_>, is_whole: bool) -> Result<Completion, Failure>;
}

pub(crate) struct HttpModel<D> {
    pub server: Server,
    format: D,
    /// Remembered, so that the server is not asked again for every call.
    refused: Mutex<Features>,
}

impl<D: WireFormat> HttpModel<D> {
    /// `unsupported` has what the model is known to refuse.
    pub(crate) fn new(server: Server, format: D, unsupported: Features) -> Self {
        Self { server, format, refused: Mutex::new(unsupported) }
    }
}

#[async_trait]
impl<D: WireFormat> Model for HttpModel<D> {
    async fn complete(&self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure> {
        let url = self.format.url(self.server.base());
        // A refused request is free, and each further turn of this loop goes without one more feature.
        loop {
            let refused = self.refused.lock().await.clone();
            let rejection = match self.server.post(&url, &self.format.body(request, &refused)).await? {
                Ok(reply) => return reply.read::<D::Answer>(request, begun).await,
                Err(rejection) => rejection,
            };
            let feature = self.format.refused_feature(&rejection.reported, &refused);
            let Some(feature) = feature.filter(|feature| !refused.contains(feature)) else {
                return Err(rejection.failure);
            };
            if self.refused.lock().await.insert(feature) {
                tracing::warn!("{} refuses {feature}, so requests to it go without from now on", printable(&url));
            }
        }
    }
}
