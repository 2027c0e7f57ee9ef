//! Log lines for programs: one JSON object each, with the ids of its trace and its review.

use std::fmt::Debug;
use std::io::Write;
use std::time::SystemTime;

use opentelemetry::trace::TraceContextExt;
use reviewfleet_report::inert;
use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level};
use tracing_subscriber::layer::Context;
use tracing_subscriber::{Layer, Registry};

use super::text_log::stderr_without_bar;

/// The fields of spans that every line within them repeats.
const INHERITED: [&str; 2] = ["tenant", "review"];

pub struct JsonLog {
    pub service: String,
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Layer<Registry> for JsonLog {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<Registry>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_record(&self, id: &Id, values: &Record, context: Context<Registry>) {
        if let Some(span) = context.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event, context: Context<Registry>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let mut line = line(&self.service, *event.metadata().level(), fields.0.remove("message").unwrap_or_default());
        for name in INHERITED {
            let mut spans = context.event_scope(event).into_iter().flatten();
            let inherited = || spans.find_map(|span| span.extensions().get::<Fields>()?.0.get(name).cloned());
            if let Some(value) = fields.0.remove(name).or_else(inherited) {
                line[name] = value;
            }
        }
        if !fields.0.is_empty() {
            line["fields"] = fields.0.into();
        }
        write(&line);
    }
}

/// Rust's own report of a panic is several lines of text.
pub fn log_panics(service: String) {
    std::panic::set_hook(Box::new(move |panic| write_error(&service, &panic.to_string())));
}

/// Writes the line whatever the `log` setting says.
pub fn write_error(service: &str, message: &str) {
    write(&line(service, Level::ERROR, inert(message).into()));
}

fn line(service: &str, level: Level, message: Value) -> Value {
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let mut line =
        json!({"time": time, "level": level.as_str().to_lowercase(), "service": service, "message": message});
    let ids = opentelemetry::Context::map_current(|context| context.span().span_context().clone());
    if ids.is_valid() {
        line["trace_id"] = ids.trace_id().to_string().into();
        line["span_id"] = ids.span_id().to_string().into();
    }
    line
}

fn write(line: &Value) {
    let _ = stderr_without_bar().write_all(format!("{line}\n").as_bytes());
}

impl Fields {
    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl Visit for Fields {
    /// A line may quote a provider or a change, and will be shown in a terminal sooner or later.
    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, inert(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }
}
