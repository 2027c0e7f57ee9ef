//! Takes a forge's webhooks. Each is stored as a wake-up, and answered at once.

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use reviewfleet_domain::Result;
use reviewfleet_domain::remote::normalize_url;
use reviewfleet_forge::{Delivery, HookEvent};
use reviewfleet_state::Subject;

use crate::Bot;

/// GitHub sends no more.
const MAX_BODY_BYTES: usize = 25 << 20;

impl Bot {
    pub fn hooks(&self) -> Router {
        Router::new()
            .route("/hooks/{forge}", post(receive))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(self.clone())
    }
}

async fn receive(
    State(bot): State<Bot>,
    Path(forge): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, &'static str) {
    let events = match bot.scope.forges.read_delivery(&forge, &headers, &body) {
        Delivery::Unsigned => {
            return (StatusCode::UNAUTHORIZED, "The signature does not fit this forge's webhook_secret.\n");
        }
        Delivery::NotJson => return (StatusCode::BAD_REQUEST, "Set the webhook's content type to application/json.\n"),
        Delivery::Events(events) => events,
    };
    for event in events {
        if let Err(error) = store(&bot, event).await {
            tracing::warn!("cannot store an event of {forge}, so it waits for the sweep: {error}");
            return (StatusCode::SERVICE_UNAVAILABLE, "The store is away. The next sweep makes up for this event.\n");
        }
    }
    (StatusCode::ACCEPTED, "Accepted.\n")
}

async fn store(bot: &Bot, event: HookEvent) -> Result<()> {
    let (repository, subject) = match event {
        HookEvent::Changed(pull) => (pull.repository(), Subject::PullRequest(pull.url())),
        HookEvent::Rerun(pull) => (pull.repository(), Subject::Rerun(pull.url())),
        HookEvent::MergeQueue(repository) => (repository.clone(), Subject::MergeQueue(repository.url())),
        HookEvent::Pipeline(repository, commit) => {
            return bot.state.wake_bot_at(&normalize_url(&repository.url()), &commit).await;
        }
    };
    if bot.scope.contains(&repository.url()) { bot.state.wake_bot(&subject).await } else { Ok(()) }
}
