//! Exports traces and metrics to a collector of OTLP over gRPC.

use std::time::Duration;

use opentelemetry_otlp::{ExporterBuildError, MetricExporter, SpanExporter, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use reviewfleet_domain::{Error, Result};
use tonic::transport::ClientTlsConfig;

use crate::settings::Settings;

const EXPORT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Collector {
    endpoint: String,
}

impl Collector {
    pub fn named_in(settings: &Settings) -> Option<Self> {
        let standard = || std::env::var("OTEL_EXPORTER_OTLP_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        settings.otlp_endpoint.clone().or_else(standard).map(|endpoint| Self { endpoint })
    }

    pub fn traces(&self, resource: Resource) -> Result<SdkTracerProvider> {
        let exporter =
            self.reach(SpanExporter::builder().with_tonic()).build().map_err(|error| self.invalid(&error))?;
        Ok(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build())
    }

    /// Some collectors, such as Jaeger, take only traces. The SDK does not read the standard switch for that.
    pub fn metrics(&self, resource: Resource) -> Result<Option<SdkMeterProvider>> {
        if std::env::var("OTEL_METRICS_EXPORTER").is_ok_and(|exporter| exporter == "none") {
            return Ok(None);
        }
        let exporter =
            self.reach(MetricExporter::builder().with_tonic()).build().map_err(|error| self.invalid(&error))?;
        Ok(Some(SdkMeterProvider::builder().with_resource(resource).with_periodic_exporter(exporter).build()))
    }

    fn reach<B: WithExportConfig + WithTonicConfig>(&self, builder: B) -> B {
        let builder = builder.with_endpoint(&self.endpoint).with_timeout(EXPORT_TIMEOUT);
        // Left to itself, the exporter trusts no authority at all.
        match self.endpoint.starts_with("http://") {
            true => builder,
            false => builder.with_tls_config(ClientTlsConfig::new().with_native_roots().timeout(EXPORT_TIMEOUT)),
        }
    }

    fn invalid(&self, error: &ExporterBuildError) -> Error {
        // The address may hold a password.
        let why = error.to_string().replace(&self.endpoint, "…");
        Error::config(format!("`otlp_endpoint` is invalid ({why}); write it like http://HOST:4317"))
    }
}
