//! Queue messages. One only names a review or a job: the store says what is to be done.

use std::collections::{BTreeMap, HashMap};

use opentelemetry::global::get_text_map_propagator;
use reviewfleet_backend::{Message, Topic};
use reviewfleet_review::Result;
use serde::{Deserialize, Serialize};
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{ReviewRef, State, codec, user_error};

/// A W3C trace context, as headers.
pub type Carrier = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wake {
    pub review: ReviewRef,
    /// For a worker. A merger is told only the review.
    pub job: Option<u32>,
}

impl Wake {
    pub fn read(message: &Message) -> Result<Self> {
        codec::decode(&message.body)
    }
}

pub fn current_trace() -> Carrier {
    let mut headers = HashMap::new();
    get_text_map_propagator(|propagator| propagator.inject_context(&Span::current().context(), &mut headers));
    headers.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// Makes a span that has not been entered yet a child of the one that wrote the headers.
pub fn continue_trace(span: Span, headers: &Carrier) -> Span {
    let headers: HashMap<String, String> = headers.clone().into_iter().collect();
    // This fails only when no traces are exported.
    let _ = span.set_parent(get_text_map_propagator(|propagator| propagator.extract(&headers)));
    span
}

impl State {
    pub async fn publish_job(&self, review: &ReviewRef, job: u32) -> Result<()> {
        self.publish(Topic::Jobs, &Wake { review: review.clone(), job: Some(job) }).await
    }

    /// Only saves time: a merger also looks by itself, every second.
    pub async fn wake_merger(&self, review: &ReviewRef) {
        if let Err(error) = self.publish(Topic::Done, &Wake { review: review.clone(), job: None }).await {
            tracing::debug!("cannot wake the merger: {error}");
        }
    }

    async fn publish(&self, topic: Topic, wake: &Wake) -> Result<()> {
        let span = tracing::info_span!(
            "send",
            otel.name = format!("send {}", topic.name()),
            otel.kind = "producer",
            messaging.operation.name = "send",
            messaging.destination.name = topic.name(),
        );
        let message = Message { body: codec::encode(wake), headers: span.in_scope(current_trace) };
        self.queue.publish(topic, &message).instrument(span).await.map_err(user_error)
    }
}
