//! Logs on stderr, metrics for Prometheus, and traces and metrics over OTLP when a collector is named.

mod json_log;
mod otlp;
mod text_log;

use opentelemetry::KeyValue;
use opentelemetry::metrics::MeterProvider;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use reviewfleet_domain::{Error, ErrorKind, Result};
use tokio::task::spawn_blocking;
use tracing::Metadata;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{FilterExt, Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use self::json_log::JsonLog;
use self::otlp::Collector;
use crate::services::Role;
use crate::settings::{LogFormat, Settings};

const SCOPE: &str = "reviewfleet";

pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    pushed_metrics: Option<SdkMeterProvider>,
    /// Dropping it would empty `/metrics`.
    _scraped_metrics: Option<SdkMeterProvider>,
}

pub fn start(role: Option<Role>, settings: &Settings) -> Result<Telemetry> {
    let usual = if role.is_some() { "reviewfleet=info" } else { "reviewfleet=warn" };
    let invalid = |error| Error::config(format!("`log` is invalid: {error}; write it like reviewfleet=debug"));
    let levels = settings.log.as_deref().unwrap_or(usual).parse::<Targets>().map_err(invalid)?;
    let events = levels.and(filter_fn(|meta| meta.is_event()));
    let logs = match settings.log_format {
        LogFormat::Text => text_log::layer(role.is_some()).with_filter(events).boxed(),
        LogFormat::Json => {
            json_log::log_panics(service_name(role));
            JsonLog { service: service_name(role) }.with_filter(events.or(filter_fn(is_our_span))).boxed()
        }
    };

    let (collector, resource) = (Collector::named_in(settings), resource(role));
    // A client must not name a parent span that it will never export.
    let logs_trace_ids =
        matches!(settings.log_format, LogFormat::Json) && (role.is_some() || settings.server.is_none());
    let traces = match &collector {
        Some(collector) => Some(collector.traces(resource.clone())?),
        None => logs_trace_ids.then(SdkTracerProvider::default),
    };
    // Only spans are exported. A log line may quote a provider, and so the code.
    let spans = traces.as_ref().map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer(SCOPE));
        layer.with_location(false).with_threads(false).with_filter(filter_fn(is_our_span))
    });
    opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
    tracing_subscriber::registry().with(logs).with(spans).init();

    let pushed_metrics = collector.map(|collector| collector.metrics(resource)).transpose()?.flatten();
    let scraped_metrics = role.map(|_| prometheus_provider()).transpose()?;
    reviewfleet_metrics::record_to(pushed_metrics.iter().chain(&scraped_metrics).map(|provider| provider.meter(SCOPE)));
    if role.is_some() {
        reviewfleet_state::name_messaging_system("rabbitmq");
    }
    Ok(Telemetry { traces, pushed_metrics, _scraped_metrics: scraped_metrics })
}

pub fn log_fatal(role: Role, error: &Error) {
    json_log::write_error(&service_name(Some(role)), &error.message);
}

impl LogFormat {
    /// For an error in the settings themselves.
    pub fn in_environment() -> Self {
        if std::env::var("REVIEWFLEET_LOG_FORMAT").is_ok_and(|format| format == "json") {
            Self::Json
        } else {
            Self::Text
        }
    }
}

/// A service's metrics, in Prometheus's text format.
pub fn scrape() -> prometheus::Result<String> {
    prometheus::TextEncoder::new().encode_to_string(&prometheus::gather())
}

fn prometheus_provider() -> Result<SdkMeterProvider> {
    let exporter = opentelemetry_prometheus::exporter().with_registry(prometheus::default_registry().clone());
    let exporter = exporter.without_target_info().scope_info_enabled(false).build();
    let exporter = exporter.map_err(|error| Error::new(ErrorKind::Internal, error))?;
    Ok(SdkMeterProvider::builder().with_reader(exporter).build())
}

fn is_our_span(meta: &Metadata) -> bool {
    meta.is_span() && meta.target().starts_with("reviewfleet")
}

fn service_name(role: Option<Role>) -> String {
    role.map_or_else(|| "reviewfleet".to_owned(), |role| format!("reviewfleet-{role}"))
}

fn resource(role: Option<Role>) -> Resource {
    // Without an id of its own, each replica's counters would overwrite the others'.
    let instance = KeyValue::new("service.instance.id", uuid::Uuid::new_v4().to_string());
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    Resource::builder().with_service_name(service_name(role)).with_attributes([instance, version]).build()
}

impl Telemetry {
    pub async fn flush(self) {
        let traces = self.traces.map(|provider| ("traces", spawn_blocking(move || provider.shutdown())));
        let metrics = self.pushed_metrics.map(|provider| ("metrics", spawn_blocking(move || provider.shutdown())));
        for (what, shutdown) in traces.into_iter().chain(metrics) {
            if let Ok(Err(error)) = shutdown.await {
                tracing::warn!("the last {what} were not exported: {error}");
            }
        }
    }
}
