//! A client of the gRPC service, whether that runs on a fleet or in this process.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use reviewfleet_api::v1::{self, Submission, UploadReviewResponse, WatchReviewResponse};
use reviewfleet_api::{Stub, Transport, from_status, from_wire, in_process, join_report, with_token, word_from_wire};
use reviewfleet_backend::retry::Pauses;
use reviewfleet_coordinator::{CodeSources, Options};
use reviewfleet_domain::axis::VISUAL;
use reviewfleet_domain::picture::{Picture, PictureSide};
use reviewfleet_domain::report::{Report, ReviewState};
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_state::current_trace;
use tokio::time::Instant;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{self, HeaderValue};
use tonic::transport::Endpoint;
use tower::ServiceExt;

use crate::embedded::Embedded;
use crate::old_mirrors;
use crate::settings::Settings;

/// How long a coordinator may be away. One that has never answered is more likely a wrong address.
const PATIENCE: Duration = Duration::from_secs(120);
const FIRST_PATIENCE: Duration = Duration::from_secs(10);
/// For the connection, and again for the TLS handshake.
const MAX_CONNECTING: Duration = Duration::from_secs(5);

pub struct Client {
    stub: Stub,
    pub transport: Transport,
    pub embedded: Option<Embedded>,
    patience: Duration,
    /// Where the coordinator is, without any credentials.
    address: String,
}

impl Client {
    /// `options` are for a coordinator in this process.
    pub fn connect(settings: &Settings, options: impl FnOnce() -> Result<(Options, CodeSources)>) -> Result<Self> {
        let (transport, embedded) = match &settings.server {
            Some(server) => (remote(server, settings)?, None),
            None => {
                old_mirrors::delete_now(settings);
                let (embedded, service) = Embedded::start(settings, options()?)?;
                (in_process(service), Some(embedded))
            }
        };
        let traced = transport.map_request(|mut request: http::Request<Body>| {
            let headers =
                current_trace().into_iter().filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
            request.headers_mut().extend(headers.collect::<Vec<(http::HeaderName, HeaderValue)>>());
            request
        });
        let transport = Transport::new(traced);
        Ok(Self {
            stub: Stub::over(transport.clone()),
            transport,
            embedded,
            patience: FIRST_PATIENCE,
            address: reviewfleet_domain::remote::normalize_url(settings.server.as_deref().unwrap_or_default()),
        })
    }

    /// For reviews that exist already.
    pub fn for_reading(settings: &Settings) -> Result<Self> {
        Self::connect(settings, || Ok((Options::default(), settings.sources(None)?)))
    }

    /// Every method of the service is safe to repeat, so this tries again through an outage.
    pub async fn call<T>(
        &mut self,
        mut call: impl AsyncFnMut(&mut Stub) -> std::result::Result<T, Status>,
    ) -> Result<T> {
        let mut outage = Outage::default();
        loop {
            match call(&mut self.stub).await {
                Ok(reply) => {
                    self.patience = PATIENCE;
                    return Ok(reply);
                }
                Err(status) => outage.wait(from_status(status, &self.address), self.patience).await?,
            }
        }
    }

    pub async fn submit(&mut self, parts: &[Submission]) -> Result<UploadReviewResponse> {
        let parts = || stream::iter(parts.to_vec()).map(|part| v1::UploadReviewRequest { part: Some(part) });
        self.call(async |stub| stub.upload_review(parts()).await.map(tonic::Response::into_inner)).await
    }

    pub async fn plan(&mut self, parts: &[Submission]) -> Result<Report> {
        let parts = || stream::iter(parts.to_vec()).map(|part| v1::PlanReviewRequest { part: Some(part) });
        let read = async |stub: &mut Stub| {
            stub.plan_review(parts()).await?.into_inner().map_ok(|reply| reply.part).try_collect().await
        };
        let parts: Vec<Option<v1::Report>> = self.call(read).await?;
        from_wire(&join_report(parts.into_iter().flatten()))
    }

    pub async fn report(&mut self, id: &str) -> Result<Report> {
        from_wire(&self.call(async |stub| stub.whole_report(id).await).await?)
    }

    /// The images of the visual gate's differences, as far as they were kept.
    pub async fn pictures(&mut self, report: &Report) -> Result<Vec<Picture>> {
        let mut pictures = Vec::new();
        for item in report.axes.iter().filter(|axis| axis.name == VISUAL).flat_map(|axis| &axis.items) {
            for side in [PictureSide::Before, PictureSide::After] {
                pictures.extend(self.call(async |stub| stub.picture(&report.id, &item.key, side).await).await?);
            }
        }
        Ok(pictures)
    }

    /// Says whether the review was still running.
    pub async fn cancel(&mut self, id: &str, interrupt: bool) -> Result<bool> {
        let request = || v1::CancelReviewRequest { review_id: id.to_owned(), interrupt };
        Ok(self.call(async |stub| stub.cancel_review(request()).await).await?.into_inner().was_running)
    }

    /// Follows a review to its end, through any number of broken connections.
    pub async fn watch(&mut self, id: &str, mut show: impl FnMut(&WatchReviewResponse)) -> Result<()> {
        let (mut after, mut outage) = (0, Outage::default());
        loop {
            let request = || v1::WatchReviewRequest { review_id: id.to_owned(), after };
            let mut events = self.call(async |stub| stub.watch_review(request()).await).await?.into_inner();
            let opened = Instant::now();
            let broken = loop {
                let event = match events.message().await {
                    Ok(Some(event)) => event,
                    Ok(None) => break Status::unavailable("the stream ended early"),
                    Err(status) => break status,
                };
                show(&event);
                if !word_from_wire::<v1::ReviewState, ReviewState>(event.state).is_some_and(ReviewState::is_running) {
                    return Ok(());
                }
                (after, outage) = (event.position, Outage::default());
            };
            if opened.elapsed() > FIRST_PATIENCE {
                outage = Outage::default();
            }
            outage.wait(from_status(broken, &self.address), self.patience).await?;
        }
    }
}

#[derive(Default)]
struct Outage(Option<(Instant, Pauses)>);

impl Outage {
    /// Pauses before another try, or gives up with the error.
    async fn wait(&mut self, error: Error, patience: Duration) -> Result<()> {
        let is_new = self.0.is_none();
        let (since, pauses) = self.0.get_or_insert_with(|| (Instant::now(), Pauses::for_outage()));
        if !error.retryable || error.kind == ErrorKind::Limit || since.elapsed() >= patience {
            return Err(error);
        }
        if is_new {
            tracing::warn!("trying again for up to {} s: {error}", patience.as_secs());
        }
        pauses.wait().await;
        Ok(())
    }
}

/// Until a reply begins. Each is longer than the coordinator's own deadline for that work.
fn max_wait_for_reply(path: &str) -> Duration {
    let minutes = match path.rsplit('/').next() {
        // These may wait for the first fetch of a large repository.
        Some("UploadReview" | "PlanReview") => 7 * 60,
        Some("PublishReview") => 25,
        _ => 2,
    };
    Duration::from_secs(60 * minutes)
}

fn remote(server: &str, settings: &Settings) -> Result<Transport> {
    let invalid = |why: &dyn ToString| {
        Error::config(format!("`--server` is invalid ({}); write it like http://HOST:7420", why.to_string()))
    };
    let url = if server.contains("://") { server.to_owned() } else { format!("http://{server}") };
    let mut endpoint = Endpoint::from_shared(url).map_err(|error| invalid(&error))?;
    endpoint = match endpoint.uri().scheme_str() {
        Some("http") if settings.tls.is_set_for_client() => {
            return Err(Error::config(
                "`[tls]` is set, but `--server` would send the token in the clear; use https://",
            ));
        }
        Some("http") => endpoint,
        Some("https") => endpoint.tls_config(settings.tls.for_client()?.timeout(MAX_CONNECTING)).map_err(|error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            Error::config(format!("TLS cannot be set up ({cause}); check the files of `[tls]`"))
        })?,
        _ => return Err(invalid(&"its scheme is neither http nor https")),
    };
    let channel =
        endpoint.connect_timeout(MAX_CONNECTING).http2_keep_alive_interval(Duration::from_secs(30)).connect_lazy();

    // Pings find a dead connection, but a proxy answers them for a coordinator that hangs.
    let transport = Transport::new(tower::service_fn(move |request: http::Request<Body>| {
        let limit = max_wait_for_reply(request.uri().path());
        let reply = tokio::time::timeout(limit, channel.clone().oneshot(request));
        async move {
            let late = |_| Status::unavailable(format!("no reply came within {} min", limit.as_secs() / 60));
            reply.await.map_err(late)?.map_err(|error| Status::from_error(error.into()))
        }
    }));
    let Some(token) = settings.token() else { return Ok(transport) };
    with_token(transport, token).ok_or_else(|| Error::config("`token` may hold only printable ASCII"))
}
