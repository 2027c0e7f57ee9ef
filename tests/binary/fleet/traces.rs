//! What an OpenTelemetry collector receives.

use std::collections::{BTreeMap, BTreeSet};

use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_server::{
    MetricsService, MetricsServiceServer,
};
use opentelemetry_proto::tonic::collector::metrics::v1::{ExportMetricsServiceRequest, ExportMetricsServiceResponse};
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::any_value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::metrics::v1::ResourceMetrics;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use reviewfleet_test_support::certificates::Authority;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status};

use super::metrics::{CACHED_TOKENS, OVERLOADED, flaky_reviewer};
use crate::harness::changes::patch;
use crate::harness::fleet::Fleet;
use crate::harness::{Sandbox, in_time};

#[derive(Clone)]
pub struct Collector {
    url: String,
    received: watch::Sender<Received>,
}

#[derive(Clone, Debug, Default)]
struct Received {
    spans: Vec<ResourceSpans>,
    metrics: Vec<ResourceMetrics>,
}

impl Collector {
    pub async fn start() -> Self {
        Self::serve("http", Server::builder()).await
    }

    async fn serve(scheme: &str, mut server: Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let collector =
            Self { url: format!("{scheme}://{}", listener.local_addr().unwrap()), received: Default::default() };
        let services = server
            .add_service(TraceServiceServer::new(collector.clone()))
            .add_service(MetricsServiceServer::new(collector.clone()));
        tokio::spawn(services.serve_with_incoming(TcpIncoming::from(listener)));
        collector
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("OTEL_EXPORTER_OTLP_ENDPOINT", self.url.clone()),
            ("OTEL_BSP_SCHEDULE_DELAY", "200".into()),
            ("OTEL_METRIC_EXPORT_INTERVAL", "1000".into()),
            ("REVIEWFLEET_LOG_FORMAT", "json".into()),
        ]
    }

    async fn wait_for(&self, what: &str, holds: impl FnMut(&Received) -> bool) -> Received {
        in_time(what, self.received.subscribe().wait_for(holds)).await.unwrap().clone()
    }
}

#[async_trait::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.received.send_modify(|received| received.spans.extend(request.into_inner().resource_spans));
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

#[async_trait::async_trait]
impl MetricsService for Collector {
    async fn export(
        &self,
        request: Request<ExportMetricsServiceRequest>,
    ) -> Result<Response<ExportMetricsServiceResponse>, Status> {
        self.received.send_modify(|received| received.metrics.extend(request.into_inner().resource_metrics));
        Ok(Response::new(ExportMetricsServiceResponse::default()))
    }
}

impl Received {
    /// Each with the name of its service.
    fn spans(&self) -> impl Iterator<Item = (String, &Span)> {
        self.spans.iter().flat_map(|batch| {
            batch.scope_spans.iter().flat_map(|scope| &scope.spans).map(|span| (service_name(&batch.resource), span))
        })
    }

    /// Every span of every trace that mentions the review, by its id.
    fn traces_of(&self, review: &str) -> BTreeMap<&[u8], (String, &Span)> {
        let mentions = self.spans().filter(|(_, span)| attribute(&span.attributes, "review") == review);
        let traces: BTreeSet<_> = mentions.map(|(_, span)| &span.trace_id).collect();
        let spans = self.spans().filter(|(_, span)| traces.contains(&span.trace_id));
        spans.map(|(service, span)| (span.span_id.as_slice(), (service, span))).collect()
    }

    fn has_metric(&self, service: &str, name: &str) -> bool {
        let batches = self.metrics.iter().filter(|batch| service_name(&batch.resource) == service);
        batches
            .flat_map(|batch| &batch.scope_metrics)
            .flat_map(|scope| &scope.metrics)
            .any(|metric| metric.name == name)
    }
}

fn service_name(resource: &Option<Resource>) -> String {
    attribute(&resource.as_ref().unwrap().attributes, "service.name").as_str().unwrap().to_owned()
}

fn attribute(attributes: &[KeyValue], key: &str) -> Value {
    let attribute = attributes.iter().find(|attribute| attribute.key == key);
    attribute.and_then(|attribute| attribute.value.as_ref()).map_or(Value::Null, as_json)
}

fn as_json(value: &AnyValue) -> Value {
    match &value.value {
        Some(any_value::Value::StringValue(text)) => json!(text),
        Some(any_value::Value::IntValue(number)) => json!(number),
        Some(any_value::Value::ArrayValue(list)) => list.values.iter().map(as_json).collect(),
        other => panic!("an attribute of an unexpected type: {other:?}"),
    }
}

#[track_caller]
fn assert_has(span: &Span, expected: &Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(attribute(&span.attributes, key), *value, "{key} of {}", span.name);
    }
}

fn is_call(span: &Span) -> bool {
    span.name == "chat scripted"
}

fn has_failed(span: &Span) -> bool {
    span.status.as_ref().is_some_and(|status| status.code() == StatusCode::Error)
}

pub async fn one_trace_runs_from_the_client_to_the_model(fleet: &Fleet, collector: &Collector) {
    let diff = patch(&[("private_path.py", "private_formula = 1 / 0  # P1: Private title\n")]);
    let client = fleet.client("review --diff -").stdin(diff).env("REVIEWFLEET_OTLP_ENDPOINT", &collector.url);
    let report = client.await.report(1);

    let is_whole = |received: &Received| {
        let spans = received.traces_of(report.id());
        let has_parent = |span: &Span| span.parent_span_id.is_empty() || spans.contains_key(&*span.parent_span_id);
        let calls = spans.values().filter(|(_, span)| is_call(span)).count();
        report["usage"]["calls"] == calls && spans.values().all(|(_, span)| has_parent(span))
    };
    let received = collector.wait_for("every model call, and the parent of every span", is_whole).await;
    let spans = received.traces_of(report.id());
    let roots: Vec<_> = spans.values().filter(|(_, span)| span.parent_span_id.is_empty()).collect();
    let [(_, root)] = roots[..] else { panic!("the review has other than one trace: {roots:?}") };
    assert!(spans.values().all(|(_, span)| span.trace_id == root.trace_id && !has_failed(span)));

    let mut tokens = [0, 0];
    for call in spans.values().filter(|(_, span)| is_call(span)) {
        let parent = |(_, child): &&(String, &Span)| spans.get(&*child.parent_span_id);
        let path: Vec<_> = std::iter::successors(Some(call), parent).collect();
        assert_runs_through_every_service(&path, report.id());
        for (sum, key) in tokens.iter_mut().zip(["gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"]) {
            *sum += attribute(&call.1.attributes, key).as_i64().unwrap();
        }
    }
    assert_eq!(json!(tokens), json!([report["usage"]["input_tokens"], report["usage"]["output_tokens"]]));

    let trace_id: String = root.trace_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let logs = fleet.logs();
    assert!(logs.lines().any(|line| line.contains(report.id()) && line.contains(&trace_id)));

    let expected = [
        ("reviewfleet-coordinator", "reviewfleet.refusals"),
        ("reviewfleet-merger", "reviewfleet.workers"),
        ("reviewfleet-worker", "reviewfleet.cost.dollars"),
        ("reviewfleet-worker", "gen_ai.client.token.usage"),
        ("reviewfleet-worker", "messaging.process.duration"),
    ];
    let have_arrived = |received: &Received| expected.iter().all(|(service, name)| received.has_metric(service, name));
    // This also covers every earlier review on the fleet.
    let everything = format!("{:?}", collector.wait_for("the metrics of every service", have_arrived).await);
    for private in ["private_", "Private title", "_rate_", "sum(prices)", ".py", "guest", &fleet.token] {
        assert!(!everything.contains(private), "{private} was exported");
    }
}

/// `path` goes from a model call up to the root.
fn assert_runs_through_every_service(path: &[&(String, &Span)], review: &str) {
    let names: Vec<_> = path.iter().rev().map(|(service, span)| format!("{service}: {}", span.name)).collect();
    let expected = [
        "reviewfleet: review",
        "reviewfleet-coordinator: reviewfleet.v1.ReviewService/UploadReview",
        "reviewfleet-merger: advance",
        "reviewfleet-merger: send reviewfleet.jobs",
        "reviewfleet-worker: process reviewfleet.jobs",
        "reviewfleet-worker: chat scripted",
    ];
    assert_eq!(names, expected);

    let (call, process, send) = (path[0].1, path[1].1, path[2].1);
    assert_has(path[4].1, &json!({"rpc.system.name": "grpc", "rpc.method": path[4].1.name, "review": review}));
    let of_a_call = json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.response.finish_reasons": ["stop"],
    });
    assert_has(call, &of_a_call);
    assert!(attribute(&call.attributes, "gen_ai.request.max_tokens").is_i64());
    for (span, operation) in [(send, "send"), (process, "process")] {
        let of_a_message = json!({
            "messaging.system": "rabbitmq",
            "messaging.operation.name": operation,
            "messaging.operation.type": operation,
            "messaging.destination.name": "reviewfleet.jobs",
            "messaging.rabbitmq.destination.routing_key": "reviewfleet.jobs",
            "review": review,
        });
        assert_has(span, &of_a_message);
    }
    assert_eq!(process.links[0].span_id, send.span_id);
}

#[tokio::test]
async fn an_embedded_review_exports_over_tls_and_marks_a_failed_call() {
    let (authority, sandbox) = (Authority::new(), Sandbox::with_script(flaky_reviewer).await);
    let identity = authority.issue("collector");
    let tls = ServerTlsConfig::new().identity(Identity::from_pem(identity.certificate, identity.key));
    let collector = Collector::serve("https", Server::builder().tls_config(tls).unwrap()).await;
    std::fs::write(sandbox.path("authority.pem"), authority.pem()).unwrap();

    let run = sandbox.json("review --diff -").stdin(patch(&[("flaky.py", "flaky = 1\n")]));
    let run = run.env("REVIEWFLEET_OTLP_ENDPOINT", &collector.url).env("SSL_CERT_FILE", sandbox.path("authority.pem"));
    run.await.exits(0);

    let received = collector.received.borrow();
    let (failed, answered): (Vec<_>, Vec<_>) =
        received.spans().map(|(_, span)| span).filter(|span| is_call(span)).partition(|span| has_failed(span));
    assert_eq!((failed.len(), answered.len()), (1, sandbox.calls() - 1));
    assert_has(failed[0], &json!({"error.type": "transient"}));
    assert_has(answered[0], &json!({"error.type": null, "gen_ai.usage.cache_read.input_tokens": CACHED_TOKENS}));
    assert!(received.has_metric("reviewfleet", "reviewfleet.provider.errors"));
    assert!(!format!("{received:?}").contains(OVERLOADED));
}
