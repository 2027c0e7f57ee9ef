//! `/healthz` says that a service runs, and `/readyz` that it can work.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use reviewfleet_state::State;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub async fn serve(listener: TcpListener, state: State, stop: CancellationToken) {
    let ready = async move || match readiness(&state, &stop).await {
        Ok(()) => (StatusCode::OK, "ready\n".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    };
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!("the health server failed: {error}");
    }
}

/// Only reads the store: one that is full should still serve reports, and the error that says so.
async fn readiness(state: &State, stop: &CancellationToken) -> Result<(), String> {
    if stop.is_cancelled() {
        return Err("stopping".into());
    }
    futures::try_join!(state.workers(), state.check_queue()).map(drop).map_err(|error| error.message)
}
