//! Servers and gateways that copy a vendor's API, each with its own departures from it.

use reviewfleet_model::{Charge, FailureKind, Finish};
use reviewfleet_test_support::ollama_double::OllamaDouble;

use super::*;

const ANSWER: &str = r#"{"findings": [{"title": "One"}]}"#;

fn stream(delta: Value, finish_reason: Option<&str>, usage: Value) -> Reply {
    let chunk = json!({"choices": [{"delta": delta, "finish_reason": finish_reason}], "usage": usage});
    Reply::Sse(format!("data: {chunk}\n\ndata: [DONE]\n\n"))
}

#[tokio::test]
async fn the_answer_is_found_wherever_a_server_puts_it_and_thinking_is_not_taken_for_it() {
    let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm {"}]});
    for (delta, expected) in [
        (json!({"content": [thought, {"type": "text", "text": ANSWER}]}), ANSWER),
        (json!({"content": "", "reasoning_content": ANSWER}), ANSWER),
        (json!({"content": null, "reasoning": ANSWER}), ANSWER),
        (json!({"reasoning": ANSWER, "reasoning_content": ANSWER}), ANSWER),
        (json!({"content": "{}", "reasoning_content": ANSWER}), "{}"),
        (json!({"reasoning_content": format!("Perhaps {ANSWER}, but first")}), ""),
    ] {
        let completion = outcome("openai", stream(delta.clone(), Some("stop"), Value::Null)).await.unwrap();
        assert_eq!((completion.text.as_str(), completion.finish), (expected, Finish::Complete), "{delta}");
    }
}

#[tokio::test]
async fn without_a_finish_reason_only_whole_json_is_an_answer() {
    for (text, finish) in [
        (ANSWER.to_owned(), Finish::Complete),
        (format!("<think>Is {{this}} it?</think>Here:\n```json\n{ANSWER}\n```"), Finish::Complete),
        (ANSWER[..ANSWER.len() - 2].to_owned(), Finish::CutOff),
        (format!(r#"A draft: {ANSWER} Better: {{"findings": ["#), Finish::CutOff),
        (format!("<think>Perhaps {ANSWER}"), Finish::CutOff),
    ] {
        let reply = stream(json!({"content": text}), None, Value::Null);
        assert_eq!(outcome("openai", reply).await.unwrap().finish, finish, "{text}");
    }
}

#[tokio::test]
async fn thinking_that_shows_only_in_the_total_is_counted_as_output() {
    for (total, output) in [(json!(5_000), 4_000), (json!(1_050), 50), (json!(0), 50), (Value::Null, 50)] {
        let usage = json!({"prompt_tokens": 1_000, "completion_tokens": 50, "total_tokens": total});
        let completion = outcome("openai", stream(json!({"content": "{}"}), Some("stop"), usage)).await.unwrap();
        assert_eq!(completion.usage.unwrap().output, output);
    }
}

#[tokio::test]
async fn a_feature_that_is_refused_is_left_out_from_then_on() {
    let cases = [
        ("openai", "small", &["json_schema"][..], "This response_format type is unavailable now", 1),
        ("openai", "small", &["json_schema", "json_object"], "Unknown name \"response_format\"", 2),
        ("openai", "gpt-6.2-sol", &["prompt_cache"], "Unknown parameter: 'prompt_cache_options'", 1),
        ("openai", "gpt-6.2-sol", &["\"store\""], "Unknown parameter: 'store'", 1),
        ("anthropic", "small", &["output_config"], "output_config.format: Extra inputs are not permitted", 1),
    ];
    for (provider, name, unknown, message, refusals) in cases {
        let double =
            ModelDouble::start(move |call| match unknown.iter().any(|word| call.body.to_string().contains(word)) {
                true => Reply::error(400, "invalid_request_error", message),
                false => Reply::text(call.asks_for("findings")),
            })
            .await;
        let endpoint = Endpoint { base_url: endpoint(provider, &double).base_url, ..model_of(provider, name) };
        let model = connect(&endpoint).unwrap();
        for _ in 0..3 {
            assert_eq!(
                model.complete(&request(), &|| ()).await.unwrap().text,
                "true",
                "the schema still came: {message}"
            );
        }
        assert_eq!(double.calls().len(), 3 + refusals, "{message}");
    }
}

#[tokio::test]
async fn a_stream_that_goes_silent_is_given_up_before_the_timeout() {
    let double = ModelDouble::start(|_| Reply::text("{}")).await;
    double.hold();
    let endpoint = Endpoint { idle_timeout: Duration::from_secs(30), ..endpoint("openai", &double) };
    // A paused clock jumps to the first deadline.
    let failure = connect(&endpoint).unwrap().complete(&request(), &tokio::time::pause).await.unwrap_err();
    assert_eq!((failure.kind, failure.charge), (FailureKind::Transient, Charge::Unknown));
    assert!(failure.message.contains("model.idle_timeout"), "{failure}");
}

#[tokio::test]
async fn ollama_reads_the_whole_prompt_or_refuses_it() {
    let diff = "line".repeat(10_000);
    for (trained_window, context_window, fits) in
        [(32_768, 128_000, true), (8_192, 128_000, false), (32_768, 8_192, false)]
    {
        let ollama = OllamaDouble::start(trained_window).await;
        let endpoint = Endpoint { base_url: Some(format!("{}/v1", ollama.url)), ..settings("openai") };
        let outcome = ask(&endpoint, &Request { shared: &diff, context_window, ..request() }).await;
        let expected = if fits { Ok(r#"{"seen":10003}"#.to_owned()) } else { Err(FailureKind::PromptTooLong) };
        assert_eq!(outcome.map(|completion| completion.text).map_err(|failure| failure.kind), expected);
    }
}
