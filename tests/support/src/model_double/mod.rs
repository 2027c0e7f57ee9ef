//! A double of OpenAI's and Anthropic's APIs, over real HTTP on loopback.
//!
//! A path that ends in `/chat/completions` speaks OpenAI, and one in `/v1/messages` or Vertex's method speaks
//! Anthropic. A script picks each reply, except for requests that the vendor itself would refuse.

mod cache;
mod events;
pub mod relay;
mod rules;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use axum::routing::{MethodRouter, any};
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use self::cache::Cache;
pub use self::cache::CacheUse;
use self::events::Ending;

const BYTES_PER_TOKEN: usize = 4;
/// Turns a test that would hang into one that fails.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct Call {
    pub body: Value,
    /// The body as it was sent.
    pub bytes: Bytes,
    pub headers: HeaderMap,
    /// With its query.
    pub path: String,
    /// The system prompt, a newline and the user's message.
    pub prompt: String,
    /// Anthropic's API takes no name, so there it is empty. [`Call::asks_for`] works with both vendors.
    pub schema_name: String,
    /// How many equal bodies came before this one.
    pub repeat: usize,
    /// From the field for structured output, or else from the prompt.
    schema: Value,
}

impl Call {
    fn read(uri: &Uri, headers: HeaderMap, bytes: Bytes) -> Self {
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let schema_name = body["response_format"]["json_schema"]["name"].as_str().unwrap_or_default().to_owned();
        let (prompt, path) = (prompt(&body), uri.to_string());
        Self { schema: schema(&body, &prompt), prompt, schema_name, path, repeat: 0, body, bytes, headers }
    }

    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// Whether the answer's schema has this field at its top.
    pub fn asks_for(&self, field: &str) -> bool {
        self.schema()["properties"].get(field).is_some()
    }

    pub fn input_tokens(&self) -> u64 {
        (self.bytes.len() / BYTES_PER_TOKEN) as u64
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    Text(String),
    /// An answer that reached the output limit.
    CutOff(String),
    /// The model declines. Anthropic gives the category `cyber`.
    Refused,
    /// An answer that ends for this reason, in the vendor's own word.
    Stopped(&'static str, String),
    /// The connection breaks after the first event. The call is billed.
    Broken,
    /// Any response at all, unbilled. It is JSON unless `headers` say otherwise.
    Http {
        status: u16,
        body: String,
        headers: Vec<(String, String)>,
    },
    /// A stream, byte for byte, unbilled.
    Sse(String),
}

impl Reply {
    /// A whole answer, from a string or a JSON value.
    pub fn text(answer: impl ToString) -> Self {
        Self::Text(answer.to_string())
    }

    pub fn http(status: u16, body: impl ToString) -> Self {
        Self::Http { status, body: body.to_string(), headers: Vec::new() }
    }

    /// An error in a shape that fits both vendors.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::http(status, json!({"type": "error", "error": {"type": code, "code": code, "message": message}}))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        let Self::Http { headers, .. } = &mut self else { panic!("only an HTTP reply takes headers") };
        headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// What the vendor would charge. A call is billed once accepted, whether or not the client stays for the answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bill {
    pub calls: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Parts of the input.
    pub cache: CacheUse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Vendor {
    OpenAi,
    Anthropic,
}

impl Vendor {
    fn of(uri: &Uri) -> Option<Self> {
        match uri.path() {
            path if path.ends_with("/v1/messages") || path.ends_with(":streamRawPredict") => Some(Self::Anthropic),
            path => path.ends_with("/chat/completions").then_some(Self::OpenAi),
        }
    }
}

#[derive(Default)]
struct Records {
    calls: Vec<Call>,
    bill: Bill,
    cache: Cache,
}

struct Shared {
    script: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
    records: watch::Sender<Records>,
    held: watch::Sender<bool>,
}

pub struct ModelDouble {
    url: String,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

impl ModelDouble {
    /// The script runs for one call at a time, and must not use the double itself.
    pub async fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let shared =
            Arc::new(Shared { script: Box::new(script), records: Default::default(), held: Default::default() });
        let (url, server) = listen(any(serve).with_state(Arc::clone(&shared))).await;
        Self { url, shared, server }
    }

    /// The base URL for Anthropic. Add `/v1` for OpenAI.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Every request so far, refused ones included.
    pub fn calls(&self) -> Vec<Call> {
        self.shared.records.borrow().calls.clone()
    }

    pub fn bill(&self) -> Bill {
        self.shared.records.borrow().bill
    }

    /// Keeps streams back after their first event, until [`Self::release`].
    pub fn hold(&self) {
        self.shared.held.send_replace(true);
    }

    pub fn release(&self) {
        self.shared.held.send_replace(false);
    }

    pub async fn wait_for_calls(&self, count: usize) {
        let mut records = self.shared.records.subscribe();
        let arrived =
            tokio::time::timeout(LONGEST_WAIT, records.wait_for(|records| records.calls.len() >= count)).await.is_ok();
        assert!(arrived, "only {} of {count} model calls came", self.calls().len());
    }
}

impl Drop for ModelDouble {
    fn drop(&mut self) {
        self.release();
        self.server.abort();
    }
}

/// Returns the URL, and the task that serves it.
async fn listen(handler: MethodRouter) -> (String, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let app = Router::new().fallback_service(handler).layer(DefaultBodyLimit::disable());
    (url, tokio::spawn(async move { axum::serve(listener, app).await.unwrap() }))
}

async fn serve(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    if method != Method::POST {
        return Response::builder().status(404).body(Body::empty()).unwrap();
    }
    let (vendor, mut call) = (Vendor::of(&uri), Call::read(&uri, headers, bytes));

    // One step, so that whoever sees a call also sees its bill.
    let mut response = Response::default();
    shared.records.send_modify(|records| {
        call.repeat = records.calls.iter().filter(|earlier| earlier.bytes == call.bytes).count();
        let reply = match vendor.map(|vendor| rules::check(vendor, &call)) {
            None => Reply::error(404, "not_found_error", "no such path"),
            Some(Err(reason)) => Reply::error(400, "invalid_request_error", &reason),
            Some(Ok(())) => (shared.script)(&call),
        };
        response = respond(reply, vendor.unwrap_or(Vendor::OpenAi), &call, records, &shared);
        records.calls.push(call);
    });
    response
}

fn schema(body: &Value, prompt: &str) -> Value {
    let apart = body.pointer("/response_format/json_schema/schema").or(body.pointer("/output_config/format/schema"));
    let in_prompt = || {
        prompt.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).find(|json| json["type"] == "object")
    };
    apart.cloned().or_else(in_prompt).unwrap_or_default()
}

fn prompt(body: &Value) -> String {
    let messages = body["messages"].as_array().into_iter().flatten().map(|message| &message["content"]);
    let text = |content: &Value| match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        plain => plain.as_str().unwrap_or_default().to_owned(),
    };
    body.get("system").into_iter().chain(messages).map(text).collect::<Vec<_>>().join("\n")
}

fn count_output_tokens(text: &str) -> u64 {
    (text.len() / BYTES_PER_TOKEN + 1) as u64
}

fn respond(reply: Reply, vendor: Vendor, call: &Call, records: &mut Records, shared: &Arc<Shared>) -> Response {
    let mut written = Vec::new();
    let mut answer = |text: &str, ending| {
        let (cache, output_tokens);
        ((cache, written), output_tokens) = (records.cache.serve(vendor, call), count_output_tokens(text));
        let bill = &mut records.bill;
        bill.calls += 1;
        bill.input_tokens += call.input_tokens();
        bill.output_tokens += output_tokens;
        bill.cache.read_tokens += cache.read_tokens;
        bill.cache.written_tokens += cache.written_tokens;
        events::stream(vendor, call, text, ending, output_tokens, cache)
    };
    let breaks = matches!(reply, Reply::Broken);
    let mut first = match reply {
        Reply::Text(_) if vendor == Vendor::Anthropic && rules::asks_for_thinking(call) => {
            answer("", Ending::Refused("reasoning_extraction"))
        }
        Reply::Text(text) => answer(&text, Ending::Complete),
        Reply::CutOff(text) => answer(&text, Ending::CutOff),
        Reply::Refused => answer("I cannot help with that.", Ending::Refused("cyber")),
        Reply::Stopped(reason, text) => answer(&text, Ending::Other(reason)),
        Reply::Broken => answer("", Ending::Complete),
        Reply::Sse(raw) => raw,
        Reply::Http { status, body, headers } => {
            let mut response = Response::builder().status(status);
            if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
                response = response.header("content-type", "application/json");
            }
            let response = headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
            return response.body(body.into()).unwrap();
        }
    };
    let rest = first.split_off(first.find("\n\n").map_or(first.len(), |end| end + 2));
    let (mut held, shared) = (shared.held.subscribe(), Arc::clone(shared));
    let first = async move {
        shared.records.send_modify(|records| records.cache.answer_begins(written));
        Ok(first)
    };
    let rest = async move {
        // The server flushes only when the body has nothing ready.
        tokio::task::yield_now().await;
        let _ = held.wait_for(|held| !held).await;
        if breaks { Err(io::Error::from(io::ErrorKind::ConnectionReset)) } else { Ok(rest) }
    };
    let body = Body::from_stream(stream::once(first).chain(stream::once(rest)));
    Response::builder().header("content-type", "text/event-stream").body(body).unwrap()
}
