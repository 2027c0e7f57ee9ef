//! The double for a script in another process, which is `scripts/scripted_model.py`.
//!
//! The first line of output is the double's URL. Each call then becomes a line of JSON followed by the prompt's bytes,
//! and waits for a line of input with the same `id`. The benchmarks send hundreds of megabytes, some from other
//! reviewers, so no call is kept and none is held to the vendors' rules.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::thread;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::{Mutex, oneshot};

use super::cache::Cache;
use super::events::{self, Ending};
use super::{Call, Vendor, count_output_tokens, listen};

struct Relay {
    output: mpsc::Sender<String>,
    state: Mutex<RelayState>,
}

#[derive(Default)]
struct RelayState {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    cache: Cache,
}

/// Serves until the standard input closes.
pub async fn run() {
    // One thread writes, so that a client which hangs up cannot leave half of a call in the output.
    let (output, to_write) = mpsc::channel::<String>();
    thread::spawn(move || {
        to_write.iter().try_for_each(|text| io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()))
    });
    let relay = Arc::new(Relay { output, state: Mutex::default() });
    let (url, _server) = listen(post(serve).with_state(Arc::clone(&relay))).await;
    relay.output.send(format!("{url}\n")).unwrap();

    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await.unwrap() {
        let answer: Value = serde_json::from_str(&line).unwrap();
        let waiting = relay.state.lock().await.waiting.remove(&answer["id"].as_u64().unwrap()).unwrap();
        // The client may have hung up.
        let _ = waiting.send(answer);
    }
}

async fn serve(State(relay): State<Arc<Relay>>, uri: Uri, headers: HeaderMap, bytes: Bytes) -> Response {
    // The benchmarks also make the double the other reviewers' proxy, and a request to a proxy names a host.
    let Some(vendor) = Vendor::of(&uri).filter(|_| uri.host().is_none()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let (call, (sender, answered)) = (Call::read(&uri, headers, bytes), oneshot::channel());

    let mut state = relay.state.lock().await;
    // OpenAI's cache keeps every prefix of a prompt, which would cost more than the review that is being measured.
    let (cache, written) =
        if vendor == Vendor::Anthropic { state.cache.serve(vendor, &call) } else { Default::default() };
    state.last_id += 1;
    let id = state.last_id;
    state.waiting.insert(id, sender);
    drop(state);

    let headers: HashMap<_, _> =
        call.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default())).collect();
    let about = json!({
        "id": id,
        "headers": headers,
        "schema": call.schema(),
        "has_tools": call.body["tools"].get(0).is_some(),
        "cached_tokens": cache.read_tokens,
        "prompt_bytes": call.prompt.len(),
    });
    relay.output.send(format!("{about}\n{}", call.prompt)).unwrap();
    let Ok(answer) = answered.await else { return StatusCode::SERVICE_UNAVAILABLE.into_response() };
    relay.state.lock().await.cache.answer_begins(written);

    let (status, text) = (answer["status"].as_u64().unwrap(), answer["text"].as_str().unwrap());
    if status != 200 {
        return (StatusCode::from_u16(status as u16).unwrap(), text.to_owned()).into_response();
    }
    let stream = match (vendor, call.body["stream"] == true, answer["tool"].as_str()) {
        (_, true, None) => events::stream(vendor, &call, text, Ending::Complete, count_output_tokens(text), cache),
        (Vendor::OpenAi, true, Some(tool)) => events::openai_tool_stream(&call, text, tool),
        (Vendor::OpenAi, false, tool) => return Json(events::openai_whole(&call, text, tool)).into_response(),
        (Vendor::Anthropic, ..) => return (StatusCode::BAD_REQUEST, "this double only streams text").into_response(),
    };
    ([("content-type", "text/event-stream")], stream).into_response()
}
