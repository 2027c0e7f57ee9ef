//! Carries a trace from one process to the next.

use std::collections::{BTreeMap, HashMap};

use opentelemetry::Context;
use opentelemetry::global::get_text_map_propagator;
use opentelemetry::trace::Status;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// A W3C trace context, as headers.
pub type Carrier = BTreeMap<String, String>;

pub fn current_trace() -> Carrier {
    let mut headers = HashMap::new();
    get_text_map_propagator(|propagator| propagator.inject_context(&Span::current().context(), &mut headers));
    headers.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// Makes a span that has not been entered yet a child of the one that wrote the headers.
pub fn continue_trace(span: Span, headers: &Carrier) -> Span {
    // This fails only when there are no traces.
    let _ = span.set_parent(context_in(headers));
    span
}

/// Takes the kind of an error and never its message, which may quote code.
pub fn mark_failed(span: &Span, kind: impl ToString) {
    span.set_attribute("error.type", kind.to_string());
    span.set_status(Status::error(""));
}

pub(crate) fn context_in(headers: &Carrier) -> Context {
    let headers: HashMap<String, String> = headers.clone().into_iter().collect();
    get_text_map_propagator(|propagator| propagator.extract(&headers))
}
