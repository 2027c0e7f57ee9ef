//! The counters and histograms, and the meters that they are recorded to.

use std::sync::OnceLock;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Histogram, Meter};

/// The conventions' buckets end at 82 s for a model and 10 s for a message. Ours may take a quarter of an hour.
const SECONDS: [f64; 15] = [0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 900.0];
const WAIT_SECONDS: [f64; 14] = [0.01, 0.05, 0.1, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0];
const TOKENS: [f64; 11] = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, 16384.0, 65536.0, 262144.0, 1048576.0];

static ALL: OnceLock<Vec<Instruments>> = OnceLock::new();

pub struct Instruments {
    pub meter: Meter,
    pub calls: Counter<u64>,
    pub tokens: Counter<u64>,
    pub cost: Counter<f64>,
    pub provider_errors: Counter<u64>,
    pub reviews: Counter<u64>,
    pub findings: Counter<u64>,
    pub refusals: Counter<u64>,
    pub job_wait: Histogram<f64>,
    pub call_duration: Histogram<f64>,
    pub call_tokens: Histogram<u64>,
    pub process_duration: Histogram<f64>,
}

/// Takes a meter for each exporter. Only the first call counts.
///
/// The SDK hands what a gauge shows one reader to every reader of that provider, which would later export it as fresh.
/// So each exporter needs a provider of its own.
pub fn record_to(meters: impl IntoIterator<Item = Meter>) {
    ALL.get_or_init(|| meters.into_iter().map(Instruments::new).collect());
}

pub fn all() -> &'static [Instruments] {
    ALL.get().map_or(&[], Vec::as_slice)
}

impl Instruments {
    fn new(meter: Meter) -> Self {
        let counter = |name: &'static str, help: &'static str| meter.u64_counter(name).with_description(help).build();
        let seconds = |name: &'static str, help: &'static str, buckets: &[f64]| {
            meter.f64_histogram(name).with_description(help).with_unit("s").with_boundaries(buckets.to_vec()).build()
        };
        Self {
            calls: counter("reviewfleet.calls", "Model calls that were answered, replayed from the journal or failed"),
            tokens: counter("reviewfleet.tokens", "Tokens that providers reported; input includes cached"),
            cost: (meter.f64_counter("reviewfleet.cost.dollars"))
                .with_description("What model calls were charged")
                .build(),
            provider_errors: counter("reviewfleet.provider.errors", "Model calls that failed, by cause"),
            reviews: counter("reviewfleet.reviews", "Runs of reviews that ended"),
            findings: counter("reviewfleet.findings", "Findings that were reported, fixed, confirmed or dismissed"),
            refusals: counter("reviewfleet.refusals", "Requests that were refused"),
            job_wait: seconds("reviewfleet.job.wait", "From a job's dispatch to its lease", &WAIT_SECONDS),
            call_duration: seconds("gen_ai.client.operation.duration", "How long a model call took", &SECONDS),
            call_tokens: (meter.u64_histogram("gen_ai.client.token.usage"))
                .with_description("Tokens in one model call")
                .with_unit("{token}")
                .with_boundaries(TOKENS.to_vec())
                .build(),
            process_duration: seconds("messaging.process.duration", "How long a worker held a message", &SECONDS),
            meter,
        }
    }
}

pub fn label(name: &'static str, value: &str) -> KeyValue {
    KeyValue::new(name, value.to_owned())
}

pub fn word(name: &'static str, value: impl Into<&'static str>) -> KeyValue {
    KeyValue::new(name, value.into())
}
