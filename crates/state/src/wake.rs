//! Queue messages. One only names a review or a job: the store says what is to be done.

use std::sync::OnceLock;

use opentelemetry::trace::TraceContextExt;
use reviewfleet_backend::{Message, Topic};
use reviewfleet_domain::Result;
use serde::{Deserialize, Serialize};
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::trace::{context_in, continue_trace, current_trace, mark_failed};
use crate::{ReviewRef, State, codec, user_error};

static MESSAGING_SYSTEM: OnceLock<&str> = OnceLock::new();

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wake {
    pub review: ReviewRef,
    /// Set in a message to a worker. A merger is told only the review.
    pub job: Option<u32>,
}

impl Wake {
    pub fn read(message: &Message) -> Result<Self> {
        codec::decode(&message.body)
    }

    /// The span in which to act on the message that this was read from.
    pub fn process_span(&self, topic: Topic, message: &Message) -> Span {
        let span = continue_trace(self.span("process", "consumer", topic), &message.headers);
        span.add_link(context_in(&message.headers).span().span_context().clone());
        span
    }

    fn span(&self, operation: &str, kind: &str, topic: Topic) -> Span {
        tracing::info_span!(
            "message",
            otel.name = format!("{operation} {}", topic.name()),
            otel.kind = kind,
            messaging.system = messaging_system(),
            messaging.operation.name = operation,
            messaging.operation.r#type = operation,
            messaging.destination.name = topic.name(),
            // Messages go through the default exchange, which routes by the queue's name.
            messaging.rabbitmq.destination.routing_key = (messaging_system() == "rabbitmq").then_some(topic.name()),
            tenant = self.review.tenant,
            review = self.review.id,
            job = self.job.map(i64::from),
        )
    }
}

/// Tells telemetry which broker this process uses. Only the first call counts.
pub fn name_messaging_system(name: &'static str) {
    MESSAGING_SYSTEM.get_or_init(|| name);
}

pub fn messaging_system() -> &'static str {
    MESSAGING_SYSTEM.get().unwrap_or(&"in_process")
}

impl State {
    pub async fn publish_job(&self, review: &ReviewRef, job: u32) -> Result<()> {
        self.publish(Topic::Jobs, &Wake { review: review.clone(), job: Some(job) }).await
    }

    /// This only saves time, since a merger also reads every running review once a second.
    pub async fn wake_merger(&self, review: &ReviewRef) {
        if let Err(error) = self.publish(Topic::Done, &Wake { review: review.clone(), job: None }).await {
            tracing::debug!("cannot wake the merger: {error}");
        }
    }

    async fn publish(&self, topic: Topic, wake: &Wake) -> Result<()> {
        let span = wake.span("send", "producer", topic);
        let message = Message { body: codec::encode(wake), headers: span.in_scope(current_trace) };
        let published = self.queue.publish(topic, &message).instrument(span.clone()).await;
        published.map_err(user_error).inspect_err(|error| mark_failed(&span, error.kind))
    }
}
