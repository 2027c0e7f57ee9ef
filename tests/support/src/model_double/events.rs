//! An answer as each vendor sends it.

use serde_json::{Value, json};

use super::{CacheUse, Call, Vendor, count_output_tokens};

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Complete,
    CutOff,
    Refused(&'static str),
    Other(&'static str),
}

pub(super) fn stream(
    vendor: Vendor,
    call: &Call,
    text: &str,
    ending: Ending,
    output_tokens: u64,
    cache: CacheUse,
) -> String {
    // Two deltas, so that a client has to join them.
    let halves = text.split_at(text.floor_char_boundary(text.len() / 2)).into();
    match vendor {
        Vendor::OpenAi => openai(call, halves, ending, output_tokens, cache),
        Vendor::Anthropic => anthropic(call, halves, ending, output_tokens, cache),
    }
}

fn openai(call: &Call, halves: [&str; 2], ending: Ending, output_tokens: u64, cache: CacheUse) -> String {
    let (field, reason) = match ending {
        Ending::Complete => ("content", "stop"),
        Ending::CutOff => ("content", "length"),
        Ending::Refused(_) => ("refusal", "stop"),
        Ending::Other(reason) => ("content", reason),
    };
    let mut chunks = vec![chunk(json!({"role": "assistant", "content": "", "refusal": null}), None)];
    chunks.extend(halves.map(|half| chunk(json!({field: half}), None)));
    chunks.push(chunk(json!({}), Some(reason)));
    openai_events(call, chunks, output_tokens, cache)
}

pub(super) fn openai_tool_stream(call: &Call, arguments: &str, tool: &str) -> String {
    let chunks = vec![chunk(openai_message(arguments, Some(tool)), Some("stop"))];
    openai_events(call, chunks, count_output_tokens(arguments), CacheUse::default())
}

/// For a client that does not stream.
pub(super) fn openai_whole(call: &Call, text: &str, tool: Option<&str>) -> Value {
    json!({
        "id": "call",
        "object": "chat.completion",
        "created": 0,
        "model": call.body["model"],
        "choices": [{"index": 0, "message": openai_message(text, tool), "finish_reason": "stop"}],
        "usage": openai_usage(call, count_output_tokens(text), CacheUse::default()),
    })
}

/// If a tool is called, the text holds its arguments.
fn openai_message(text: &str, tool: Option<&str>) -> Value {
    let Some(tool) = tool else { return json!({"role": "assistant", "content": text}) };
    let call = json!({"index": 0, "id": "call", "type": "function", "function": {"name": tool, "arguments": text}});
    json!({"role": "assistant", "content": null, "tool_calls": [call]})
}

fn chunk(delta: Value, reason: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": null})
}

fn openai_events(call: &Call, mut chunks: Vec<Value>, output_tokens: u64, cache: CacheUse) -> String {
    if call.body["stream_options"]["include_usage"] == true {
        chunks.push(json!({"choices": [], "usage": openai_usage(call, output_tokens, cache)}));
    }
    chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).chain(["data: [DONE]\n\n".to_owned()]).collect()
}

fn openai_usage(call: &Call, output_tokens: u64, cache: CacheUse) -> Value {
    json!({
        "prompt_tokens": call.input_tokens(),
        "completion_tokens": output_tokens,
        "total_tokens": call.input_tokens() + output_tokens,
        "prompt_tokens_details": {"cached_tokens": cache.read_tokens, "cache_write_tokens": cache.written_tokens},
    })
}

fn anthropic(call: &Call, halves: [&str; 2], ending: Ending, output_tokens: u64, cache: CacheUse) -> String {
    let stop = match ending {
        Ending::Complete => json!({"stop_reason": "end_turn"}),
        Ending::CutOff => json!({"stop_reason": "max_tokens"}),
        Ending::Refused(category) => json!({"stop_reason": "refusal", "stop_details": {"category": category}}),
        Ending::Other(reason) => json!({"stop_reason": reason}),
    };
    let usage = json!({
        "input_tokens": call.input_tokens() - cache.read_tokens - cache.written_tokens,
        "cache_read_input_tokens": cache.read_tokens,
        "cache_creation_input_tokens": cache.written_tokens,
        "output_tokens": 1,
    });
    let [first, second] = halves
        .map(|half| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": half}}));
    let events = [
        json!({"type": "message_start", "message": {"type": "message", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "ping"}),
        first,
        second,
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": output_tokens}}),
        json!({"type": "message_stop"}),
    ];
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}
