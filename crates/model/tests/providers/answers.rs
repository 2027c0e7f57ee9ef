//! What comes back.

use std::sync::atomic::{AtomicUsize, Ordering};

use reviewfleet_model::{Charge, FailureKind, Finish, Usage};

use super::*;

#[tokio::test]
async fn usage_agrees_with_the_bill() {
    for provider in VENDORS {
        let double = ModelDouble::start(|_| Reply::text("{\"findings\": [\"naïve\"]}\n")).await;
        let completion = ask(&endpoint(provider, &double), &request()).await.unwrap();
        let bill = double.bill();
        let usage = Some(Usage { input: bill.input_tokens, output: bill.output_tokens, ..Usage::default() });
        let text = "{\"findings\": [\"naïve\"]}\n".to_owned();
        assert_eq!(completion, Completion { text, finish: Finish::Complete, usage });
    }
}

#[tokio::test]
async fn cut_off_and_refused_answers_say_so() {
    for provider in VENDORS {
        assert_eq!(outcome(provider, Reply::CutOff("{\"fi".to_owned())).await.unwrap().finish, Finish::CutOff);
        let category = (provider == "anthropic").then(|| "cyber".to_owned());
        assert_eq!(outcome(provider, Reply::Refused).await.unwrap().finish, Finish::Refused { category });
    }
}

#[tokio::test]
async fn a_content_filter_is_a_refusal() {
    let filtered = sse(&[json!({"choices": [{"delta": {}, "finish_reason": "content_filter"}]})]);
    assert_eq!(
        outcome("openai", filtered).await.unwrap().finish,
        Finish::Refused { category: Some("content_filter".into()) }
    );
}

#[tokio::test]
async fn a_full_window_cuts_the_answer_off() {
    let full = json!({"type": "message", "content": [], "stop_reason": "model_context_window_exceeded"});
    assert_eq!(outcome("anthropic", Reply::http(200, full)).await.unwrap().finish, Finish::CutOff);
}

#[tokio::test]
async fn an_answer_that_stops_for_any_other_reason_is_paid_for_and_not_used() {
    for (provider, reason) in [
        ("anthropic", "schema_enforcement_failed"),
        ("anthropic", "pause_turn"),
        ("anthropic", "a_reason_of_the_future"),
        ("openai", "tool_calls"),
        ("openai", "insufficient_system_resource"),
    ] {
        let failure = outcome(provider, Reply::Stopped(reason, r#"{"findings": []}"#.into())).await.unwrap_err();
        assert!(matches!((failure.kind, failure.charge), (FailureKind::Transient, Charge::Metered(_))), "{failure:?}");
        assert!(failure.message.contains(reason), "{failure}");
    }
}

#[tokio::test]
async fn begun_fires_once_while_the_rest_is_still_held() {
    for provider in VENDORS {
        let double = ModelDouble::start(|_| Reply::text("{}")).await;
        double.hold();
        let times = AtomicUsize::new(0);
        let begun = || {
            times.fetch_add(1, Ordering::Relaxed);
            double.release();
        };
        connect(&endpoint(provider, &double)).unwrap().complete(&request(), &begun).await.unwrap();
        assert_eq!(times.into_inner(), 1);
    }
}

#[tokio::test]
async fn reasoning_is_left_out_and_cached_tokens_are_counted_streamed_or_not() {
    let openai_usage = json!({
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
        "completion_tokens_details": {"reasoning_tokens": 40},
    });
    let anthropic_usage = |output| {
        json!({
            "input_tokens": 100,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 300,
            "output_tokens": output,
        })
    };
    let openai_stream = sse(&[
        json!({"choices": [], "prompt_filter_results": []}),
        json!({"choices": [{"delta": {"content": null, "reasoning_content": "Hm."}}]}),
        json!({"choices": [{"delta": {"content": "{}"}, "finish_reason": "stop"}]}),
        json!({"choices": [], "usage": openai_usage}),
        json!({"choices": [{"finish_reason": null, "content_filter_results": {}}]}),
    ]);
    let openai_whole = json!({
        "choices": [{"message": {"content": "{}", "reasoning": "Hm.", "refusal": null}, "finish_reason": "stop"}],
        "usage": openai_usage,
    });
    let ending = json!({"input_tokens": null, "output_tokens": 50});
    let anthropic_stream = sse(&[
        json!({"type": "message_start", "message": {"usage": anthropic_usage(1)}}),
        json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Hm."}}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "{}"}}),
        json!({"type": "an_event_of_the_future"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": ending}),
        json!({"type": "message_stop"}),
    ]);
    let anthropic_whole = json!({
        "type": "message",
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "{}"}],
        "stop_reason": "end_turn",
        "usage": anthropic_usage(50),
    });
    let usage = Some(Usage { input: 1000, cache_read: 600, cache_write: 300, output: 50 });
    let expected = Completion { text: "{}".to_owned(), finish: Finish::Complete, usage };
    for (provider, reply) in [
        ("openai", openai_stream),
        ("openai", Reply::http(200, openai_whole)),
        ("anthropic", anthropic_stream),
        ("anthropic", Reply::http(200, anthropic_whole)),
    ] {
        assert_eq!(outcome(provider, reply.clone()).await.unwrap(), expected, "{reply:?}");
    }
}

#[tokio::test]
async fn comments_and_carriage_returns_are_part_of_sse() {
    let chunk = json!({"choices": [{"delta": {"content": "{}"}, "finish_reason": "stop"}]});
    let raw = format!(": waiting\r\n\r\ndata:{chunk}\r\n\r\ndata: [DONE]\r\n\r\n");
    let completion = outcome("openai", Reply::Sse(raw)).await.unwrap();
    assert_eq!(completion, Completion { text: "{}".to_owned(), finish: Finish::Complete, usage: None });
}

#[tokio::test]
async fn too_few_prompt_tokens_mean_that_the_prompt_was_truncated() {
    // About 10,000 tokens.
    let diff = "+    let total = items.iter().map(|item| item.price * item.count).sum::<u64>();\n".repeat(400);
    for (counted, finish) in [
        (2048, Finish::PromptTruncated),
        (4096, Finish::PromptTruncated),
        (9000, Finish::Complete),
        (0, Finish::Complete),
    ] {
        let usage = json!({"prompt_tokens": counted, "completion_tokens": 2});
        let reply = sse(&[json!({"choices": [{"delta": {"content": "{}"}, "finish_reason": "stop"}], "usage": usage})]);
        let double = ModelDouble::start(move |_| reply.clone()).await;
        let completion = ask(&endpoint("openai", &double), &Request { shared: &diff, ..request() }).await;
        assert_eq!(completion.unwrap().finish, finish, "{counted}");
    }
}
