//! Serves the service on a port, with health and reflection, which need no token.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use reviewfleet_api::v1::review_service_server::ReviewServiceServer;
use reviewfleet_review::{Error, ErrorKind, Result};
use reviewfleet_state::persist;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::server::TlsStream;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::{Access, Coordinator};

/// Finds clients that have vanished, and keeps proxies from closing a quiet watch.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// How long a shutdown waits for clients that do not read or do not finish sending.
const GRACE: Duration = Duration::from_secs(10);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const HANDSHAKES_AT_ONCE: usize = 4096;

/// Each connection gets the certificate of its time.
pub type Tls = watch::Receiver<Arc<ServerConfig>>;

impl Coordinator {
    /// Runs until the shutdown.
    pub async fn serve(self, listener: TcpListener, access: Access, tls: Option<Tls>) -> Result<()> {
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
        tokio::spawn(self.clone().follow_daily_caps(access.clone()));
        let router = Server::builder()
            .http2_keepalive_interval(Some(KEEPALIVE))
            .add_service(health)
            .add_service(reflection().build_v1().map_err(|error| internal(&error))?)
            .add_service(reflection().build_v1alpha().map_err(|error| internal(&error))?)
            .add_service(self.into_service(access));
        let connections = TcpIncoming::from(listener).with_nodelay(Some(true));
        let server = async {
            match tls {
                Some(tls) => router.serve_with_incoming_shutdown(secured(connections, tls), shutdown.cancelled()).await,
                None => router.serve_with_incoming_shutdown(connections, shutdown.cancelled()).await,
            }
        };
        let out_of_grace = async {
            shutdown.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = server => served.map_err(|error| internal(&error)),
            () = out_of_grace => Ok(()),
        }
    }

    /// A cap that the operator lowers holds at once, and not only from the tenant's next submission.
    async fn follow_daily_caps(self, access: Access) {
        reviewfleet_metrics::expect_refusals();
        let Access::Tokens(mut tenants) = access else { return };
        tenants.mark_changed();
        while tenants.changed().await.is_ok() {
            let caps = tenants.borrow_and_update().daily_caps().clone();
            for (tenant, cap) in caps {
                reviewfleet_metrics::expect_tenant(&tenant);
                persist("store a daily cap", || self.state.set_daily_cap(&tenant, cap.alone())).await;
                if cap.alone().is_some() {
                    tracing::info!("the tenant {tenant} has a daily cap");
                }
            }
        }
    }
}

/// The connections whose handshake succeeds. A slow one holds up no other.
fn secured(connections: TcpIncoming, tls: Tls) -> impl Stream<Item = io::Result<TlsStream<TcpStream>>> {
    let shake_hands = move |connection: io::Result<TcpStream>| {
        let acceptor = TlsAcceptor::from(Arc::clone(&tls.borrow()));
        async move {
            let handshake = match connection {
                Ok(connection) => tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(connection)).await.ok()?,
                Err(error) => return Some(Err(error)),
            };
            handshake.inspect_err(|error| tracing::debug!("a TLS handshake failed: {error}")).ok().map(Ok)
        }
    };
    connections.map(shake_hands).buffer_unordered(HANDSHAKES_AT_ONCE).flat_map(stream::iter)
}
