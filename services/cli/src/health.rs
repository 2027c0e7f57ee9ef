//! `/healthz` says that a service runs, `/readyz` that it can work, `/metrics` how it fares, and a merger's `/backlog`
//! how much the fleet has to do.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures::FutureExt;
use reviewfleet_metrics::{Census, TenantCensus};
use reviewfleet_state::State;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::services::Role;
use crate::telemetry;

const REFRESH_INTERVAL: Duration = Duration::from_secs(2);
/// How long a value counts, from the start of its fetch.
const MAX_AGE: Duration = Duration::from_secs(15);

pub async fn serve(listener: TcpListener, role: Role, state: State, stop: CancellationToken) {
    let mut routes = Router::new().route("/healthz", get("ok\n")).route("/metrics", get(metrics));
    if matches!(role, Role::Merger | Role::Server) {
        let state = state.clone();
        let census = Cached::refreshing(move || census(state.clone()));
        let observed = census.clone();
        reviewfleet_metrics::observe_fleet(move || observed.get());
        routes = routes.route("/backlog", get(async move || backlog(census.get())));
    }

    let check = move || readiness(state.clone(), stop.clone());
    let observed = check.clone();
    let was_ready = Cached::refreshing(move || observed().map(Result::ok));
    reviewfleet_metrics::observe_readiness(move || was_ready.get().is_some());
    let ready = async move || match check().await {
        Ok(()) => (StatusCode::OK, "ready\n".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    };
    if let Err(error) = axum::serve(listener, routes.route("/readyz", get(ready))).await {
        tracing::error!("the health server failed: {error}");
    }
}

/// Only reads the store: one that is full should still serve reports, and the error that says so.
async fn readiness(state: State, stop: CancellationToken) -> Result<(), String> {
    if stop.is_cancelled() {
        return Err("stopping".into());
    }
    futures::try_join!(state.workers(), state.check_queue()).map(drop).map_err(|error| error.message)
}

async fn metrics() -> Response {
    match telemetry::scrape() {
        Ok(text) => ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")).into_response(),
    }
}

async fn census(state: State) -> Option<Arc<Census>> {
    let census = state.census().await.inspect_err(|error| tracing::debug!("cannot count the backlog: {error}")).ok()?;
    census.tenants.keys().for_each(|tenant| reviewfleet_metrics::expect_tenant(tenant));
    Some(Arc::new(census))
}

/// An autoscaler that took "unknown" for zero would remove the workers in the middle of an outage.
fn backlog(census: Option<Arc<Census>>) -> Response {
    let Some(census) = census else {
        return (StatusCode::SERVICE_UNAVAILABLE, "the backlog is not known; see /readyz\n").into_response();
    };
    let total = |jobs: fn(&TenantCensus) -> u64| census.tenants.values().map(jobs).sum::<u64>();
    let (running, queued) = (total(|tenant| tenant.running), total(|tenant| tenant.queued));
    let undispatched = total(|tenant| tenant.undispatched);
    let jobs = running + queued + undispatched;
    Json(serde_json::json!({"jobs": jobs, "running": running, "queued": queued, "undispatched": undispatched}))
        .into_response()
}

/// A value that is refreshed in the background, so that no scrape waits for the store or adds to its load.
#[derive(Clone)]
struct Cached<T>(watch::Receiver<Option<(Instant, T)>>);

impl<T: Clone + Send + Sync + 'static> Cached<T> {
    fn refreshing<F: Future<Output = Option<T>> + Send>(fetch: impl Fn() -> F + Send + 'static) -> Self {
        let (sender, receiver) = watch::channel(None);
        tokio::spawn(async move {
            while !sender.is_closed() {
                let began = Instant::now();
                let found = timeout(MAX_AGE, fetch()).await.ok().flatten();
                sender.send_replace(found.map(|found| (began, found)));
                sleep(REFRESH_INTERVAL).await;
            }
        });
        Self(receiver)
    }

    fn get(&self) -> Option<T> {
        self.0.borrow().as_ref().filter(|(began, _)| began.elapsed() < MAX_AGE).map(|(_, found)| found.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_value_goes_stale_while_its_refresh_hangs() {
        let start = Instant::now();
        let latest = Cached::refreshing(move || async move {
            if start.elapsed() >= REFRESH_INTERVAL {
                std::future::pending::<()>().await;
            }
            Some(7)
        });
        assert_eq!(latest.get(), None);
        sleep(MAX_AGE - REFRESH_INTERVAL / 2).await;
        assert_eq!(latest.get(), Some(7));
        sleep(REFRESH_INTERVAL).await;
        assert_eq!(latest.get(), None);
    }
}
