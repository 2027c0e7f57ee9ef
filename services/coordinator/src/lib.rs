//! The coordinator: the gRPC service that accepts changes, plans them, reports and triages. It calls no model and keeps
//! nothing itself, so any replica can serve any review.

mod access;
mod gates;
mod gather;
mod library;
mod prepare;
mod publish;
mod reports;
mod service;
mod submit;
mod triage;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use access::Access;
pub use library::Library;
use reviewfleet_api::v1::review_service_server::ReviewServiceServer;
use reviewfleet_review::cost::{AskedCaps, Models};
use reviewfleet_review::policy::Policy;
use reviewfleet_review::{Error, ErrorKind, Result};
use reviewfleet_state::{AuditEntry, State};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::access::Caller;

/// Finds clients that have vanished, and keeps proxies from closing a quiet watch.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// How long a shutdown waits for clients that do not read or do not finish sending.
const GRACE: Duration = Duration::from_secs(10);

/// What the operator has set.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub policy: Policy,
    pub models: Models,
    pub ceiling: AskedCaps,
}

#[derive(Clone)]
pub struct Coordinator {
    state: State,
    options: Arc<Options>,
    library: Arc<Library>,
    /// Ends watches and waits, so that their clients move to another replica.
    shutdown: CancellationToken,
}

pub type Service = InterceptedService<ReviewServiceServer<Coordinator>, Access>;

impl Coordinator {
    pub fn new(state: State, options: Options, shutdown: CancellationToken) -> Self {
        Self { state, options: options.into(), library: Arc::default(), shutdown }
    }

    pub fn with_library(self, library: Library) -> Self {
        Self { library: library.into(), ..self }
    }

    /// The service alone, for a client in the same process. Reviewers also need [`Self::answer_lookups`] to run.
    pub fn into_service(self, access: Access) -> Service {
        InterceptedService::new(ReviewServiceServer::new(self), access)
    }

    /// Serves it with health and reflection, which need no token, until the shutdown.
    pub async fn serve(self, listener: TcpListener, access: Access) -> Result<()> {
        let internal =
            |error: &dyn std::error::Error| Error::new(ErrorKind::Internal, format!("the gRPC server failed: {error}"));
        let (reporter, health) = tonic_health::server::health_reporter();
        reporter.set_serving::<ReviewServiceServer<Self>>().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(reviewfleet_api::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let shutdown = self.shutdown.clone();
        tokio::spawn(self.clone().answer_lookups());
        let server = Server::builder()
            .http2_keepalive_interval(Some(KEEPALIVE))
            .add_service(health)
            .add_service(reflection().build_v1().map_err(|error| internal(&error))?)
            .add_service(reflection().build_v1alpha().map_err(|error| internal(&error))?)
            .add_service(self.into_service(access))
            .serve_with_incoming_shutdown(TcpIncoming::from(listener).with_nodelay(Some(true)), shutdown.cancelled());
        let out_of_grace = async {
            shutdown.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = server => served.map_err(|error| internal(&error)),
            () = out_of_grace => Ok(()),
        }
    }

    async fn audit(&self, caller: &Caller, action: &str, subject: &str, detail: String) -> Result<()> {
        let (at_ms, by) = (self.state.clock.now_ms(), caller.name.clone());
        self.state
            .audit(&caller.tenant, &AuditEntry { at_ms, by, action: action.into(), subject: subject.into(), detail })
            .await
    }

    /// Waits a moment for a review to move on.
    async fn pause(&self, moved: impl Future<Output = ()>) -> Result<()> {
        /// A merger in another process cannot say when it has moved a review.
        const POLL: Duration = Duration::from_millis(100);
        let waited = self.shutdown.run_until_cancelled(tokio::time::timeout(POLL, moved)).await;
        waited.map(drop).ok_or_else(|| Error::new(ErrorKind::Unavailable, "the coordinator is shutting down"))
    }
}
