//! What an OpenTelemetry collector receives.

use std::collections::BTreeSet;

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use crate::harness::changes::patch;
use crate::harness::fleet::Fleet;
use crate::harness::in_time;

#[derive(Clone)]
pub struct Collector {
    url: String,
    received: watch::Sender<Vec<ResourceSpans>>,
}

impl Collector {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let collector =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), received: Default::default() };
        let service = TraceServiceServer::new(collector.clone());
        tokio::spawn(Server::builder().serve_with_incoming(service, TcpIncoming::from(listener)));
        collector
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![("OTEL_EXPORTER_OTLP_ENDPOINT", self.url.clone()), ("OTEL_BSP_SCHEDULE_DELAY", "200".into())]
    }
}

#[async_trait::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.received.send_modify(|received| received.extend(request.into_inner().resource_spans));
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

fn service_name(batch: &ResourceSpans) -> Option<&str> {
    let name = batch.resource.as_ref()?.attributes.iter().find(|attribute| attribute.key == "service.name")?;
    let Value::StringValue(name) = name.value.as_ref()?.value.as_ref()? else { return None };
    Some(name)
}

/// The services and spans from a client's root down to a model call, once all of them have arrived.
fn path_to_a_model_call(received: &[ResourceSpans]) -> Option<Vec<(&str, &str)>> {
    let mut spans: Vec<(&str, &Span)> = Vec::new();
    for batch in received {
        let service = service_name(batch)?;
        spans.extend(batch.scope_spans.iter().flat_map(|scope| &scope.spans).map(|span| (service, span)));
    }
    let (_, root) = spans.iter().find(|(service, span)| *service == "reviewfleet" && span.parent_span_id.is_empty())?;
    spans.retain(|(_, span)| span.trace_id == root.trace_id);
    let call = spans.iter().find(|(_, span)| span.name == "chat scripted");
    let parent = |(_, child): &&(&str, &Span)| spans.iter().find(|(_, span)| span.span_id == child.parent_span_id);
    let path: Vec<_> = std::iter::successors(call, parent).collect();
    let is_whole = path.last()?.1.parent_span_id.is_empty();
    is_whole.then(|| path.iter().rev().map(|(service, span)| (*service, span.name.as_str())).collect())
}

pub async fn one_trace_runs_from_the_client_to_the_model(fleet: &Fleet, collector: &Collector) {
    let diff = patch(&[("traced.py", "private_formula = 1 / 0  # P1: Private title\n")]);
    fleet.client("review --diff -").stdin(diff).env("REVIEWFLEET_OTLP_ENDPOINT", &collector.url).await.exits(1);

    let mut receiver = collector.received.subscribe();
    let whole = receiver.wait_for(|received| path_to_a_model_call(received).is_some());
    let received = in_time("a whole trace", whole).await.unwrap().clone();
    let path = path_to_a_model_call(&received).unwrap();
    let mut services: Vec<_> = path.iter().map(|(service, _)| *service).collect();
    services.dedup();
    assert_eq!(services, ["reviewfleet", "reviewfleet-coordinator", "reviewfleet-merger", "reviewfleet-worker"]);
    let operations: BTreeSet<_> = path.iter().filter_map(|(_, name)| name.split(' ').next()).collect();
    assert!(operations.contains("send") && operations.contains("process"), "the queue is missing from {path:?}");

    // This also covers the spans of every earlier review on the fleet.
    let everything = format!("{received:?}");
    assert!(everything.contains("gen_ai.usage.input_tokens"));
    for private in ["private_formula", "Private title", "_rate_", "sum(prices)", &fleet.token] {
        assert!(!everything.contains(private), "{private} was exported");
    }
}
