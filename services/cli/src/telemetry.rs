//! Logs on stderr, and traces over OTLP when a collector is named.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use reviewfleet_report::inert;
use reviewfleet_review::{Error, Result};
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::filter::{FilterExt, Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use crate::services::Role;
use crate::settings::Settings;

const EXPORT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Telemetry(Option<SdkTracerProvider>);

pub fn start(role: Option<Role>, settings: &Settings) -> Result<Telemetry> {
    let usual = if role.is_some() { "reviewfleet=info" } else { "reviewfleet=warn" };
    let levels: Targets = settings
        .log
        .as_deref()
        .unwrap_or(usual)
        .parse()
        .map_err(|error| Error::config(format!("`log` is invalid: {error}; write it like reviewfleet=debug")))?;
    // A log line may quote a provider or a change.
    let fields = fmt::format::debug_fn(|line, field, value| match (field.name(), inert(&format!("{value:?}"))) {
        ("message", text) => write!(line, "{text}"),
        (name, text) => write!(line, "{name}={text}"),
    });
    let logs = fmt::layer().fmt_fields(fields.delimited(" ")).with_writer(stderr_without_bar);
    let logs = logs.with_ansi(std::io::stderr().is_terminal()).with_target(false);
    let logs = if role.is_some() { logs.boxed() } else { logs.without_time().boxed() };

    let provider = provider(role, settings)?;
    // Only spans are exported. A log line may quote a provider, and so the code.
    let traces = provider.as_ref().map(|provider| {
        let ours = filter_fn(|meta| meta.is_span() && meta.target().starts_with("reviewfleet"));
        tracing_opentelemetry::layer().with_tracer(provider.tracer("reviewfleet")).with_filter(ours)
    });
    opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
    tracing_subscriber::registry()
        .with(logs.with_filter(levels.and(filter_fn(|meta| meta.is_event()))))
        .with(traces)
        .init();
    Ok(Telemetry(provider))
}

/// Erases the progress bar, which then draws itself again below the log line.
fn stderr_without_bar() -> std::io::StderrLock<'static> {
    let mut stderr = std::io::stderr().lock();
    if stderr.is_terminal() {
        let _ = stderr.write_all(b"\r\x1b[2K");
    }
    stderr
}

fn provider(role: Option<Role>, settings: &Settings) -> Result<Option<SdkTracerProvider>> {
    let standard = || std::env::var("OTEL_EXPORTER_OTLP_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
    let Some(endpoint) = settings.otlp_endpoint.clone().or_else(standard) else { return Ok(None) };
    let exporter = SpanExporter::builder().with_tonic().with_endpoint(endpoint).with_timeout(EXPORT_TIMEOUT).build();
    let exporter = exporter.map_err(|error| Error::config(format!("`otlp_endpoint` is invalid: {error}")))?;
    let name = role.map_or_else(|| "reviewfleet".to_owned(), |role| format!("reviewfleet-{role}"));
    let resource = Resource::builder().with_service_name(name).build();
    Ok(Some(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build()))
}

impl Telemetry {
    pub async fn flush(self) {
        if let Some(provider) = self.0
            && let Ok(Err(error)) = tokio::task::spawn_blocking(move || provider.shutdown()).await
        {
            tracing::warn!("the last traces were not exported: {error}");
        }
    }
}
