//! What each way of failing is taken to mean.

use reviewfleet_model::Charge;
use reviewfleet_model::FailureKind::*;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpSocket};

use super::*;

#[tokio::test]
async fn an_error_status_is_classified_and_free() {
    let error = Reply::error;
    let bad_request = |message| error(400, "invalid_request_error", message);
    let wrapped = |status, error: Value| Reply::http(status, json!({"error": error}));
    let cap = json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
    let cases = [
        (error(401, "invalid_api_key", "Incorrect API key"), Auth),
        (error(403, "permission_error", "No"), Auth),
        (Reply::http(400, json!([{"error": {"code": 400, "message": "API key not valid."}}])), Auth),
        (Reply::http(400, json!([{"error": {"message": "No", "details": [{"reason": "API_KEY_INVALID"}]}}])), Auth),
        (wrapped(429, json!({"type": "insufficient_quota", "code": null})), Credit),
        (wrapped(429, json!({"type": "requests", "code": "project_spend_limit_exceeded"})), Credit),
        (error(429, "credit_balance_exhausted", "").with_header("x-should-retry", "true"), Credit),
        (wrapped(429, cap), Credit),
        (error(402, "billing_error", ""), Credit),
        (bad_request("Your credit balance is too low to access the API"), Credit),
        (bad_request("You have reached your specified API usage limits."), Credit),
        (error(429, "rate_limit_exceeded", "Raise your usage limit to go faster"), RateLimited),
        (error(429, "slow_down", ""), RateLimited),
        (error(429, "rate_limit_error", ""), RateLimited),
        (error(429, "rate_limit_exceeded", "Request too large for small on tokens per min"), PromptTooLong),
        (error(400, "context_length_exceeded", ""), PromptTooLong),
        (bad_request("prompt is too long: 210000 tokens > 200000 maximum"), PromptTooLong),
        (Reply::http(413, "<html>Too large</html>"), PromptTooLong),
        (Reply::http(400, json!({"object": "error", "code": 400, "message": "maximum context length"})), PromptTooLong),
        (wrapped(400, json!({"code": 400, "type": "exceed_context_size_error"})), PromptTooLong),
        (wrapped(404, json!("model 'small' not found")), Config),
        (error(403, "model_not_found", "The project has no access"), Config),
        (error(400, "unsupported_parameter", "Use max_completion_tokens"), Config),
        (bad_request("Unrecognized request argument supplied: stream_options"), Config),
        (bad_request("metadata: Extra inputs are not permitted"), Config),
        (error(400, "content_filter", "This content is not supported"), Rejected),
        (bad_request("Something else"), Rejected),
        (Reply::http(418, "[]"), Rejected),
        (Reply::http(408, ""), Transient),
        (Reply::http(409, ""), Transient),
        (Reply::http(502, "Bad gateway"), Transient),
        (error(529, "overloaded_error", "Overloaded"), Transient),
        (Reply::http(400, "").with_header("x-should-retry", "true"), Transient),
        (Reply::http(500, "").with_header("x-should-retry", "false"), Rejected),
        (Reply::http(307, "").with_header("location", "/v1/messages"), Config),
        (Reply::http(200, "<html>").with_header("content-type", "text/html"), Config),
    ];
    for (reply, kind) in cases {
        for provider in VENDORS {
            let failure = outcome(provider, reply.clone()).await.unwrap_err();
            assert_eq!((failure.kind, failure.charge), (kind, Charge::Nothing), "{reply:?}");
        }
    }
}

#[tokio::test]
async fn a_failure_after_the_status_may_be_on_the_bill() {
    let chunk = json!({"choices": [{"delta": {"content": "{}"}}]});
    let start = json!({"type": "message_start", "message": {}});
    let ending = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}});
    let error = |kind| json!({"type": "error", "error": {"type": kind, "message": "No"}});
    for (provider, reply, kind) in [
        ("openai", Reply::Broken, Transient),
        ("openai", Reply::Sse(format!("data: {chunk}\n\n")), Transient),
        ("openai", Reply::Sse("data: [DONE]\n\n".to_owned()), Transient),
        ("openai", Reply::Sse("data: {\"choi\n\n".to_owned()), Transient),
        ("openai", Reply::Sse(String::new()), Transient),
        ("openai", sse(&[json!({"choices": [{"delta": {}, "finish_reason": "abort"}]})]), Transient),
        ("openai", sse(&[chunk.clone(), error("server_error")]), Transient),
        ("openai", sse(&[chunk, json!({"error": {"code": 429}})]), RateLimited),
        ("openai", Reply::http(200, error("insufficient_quota")), Credit),
        ("openai", Reply::http(200, "[]"), Transient),
        ("openai", Reply::http(200, " ".repeat(65 << 20)), Rejected),
        ("anthropic", Reply::Broken, Transient),
        ("anthropic", sse(&[start.clone(), ending]), Transient),
        ("anthropic", sse(&[start.clone(), error("overloaded_error")]), Transient),
        ("anthropic", sse(&[start, error("rate_limit_error")]), RateLimited),
    ] {
        let failure = outcome(provider, reply).await.unwrap_err();
        assert_eq!((failure.kind, failure.charge), (kind, Charge::Unknown), "{failure}");
    }
}

#[tokio::test]
async fn a_rate_limit_says_how_long_to_wait() {
    let reply = Reply::error(429, "rate_limit_error", "Wait").with_header("retry-after", "1.5");
    let failure = outcome("anthropic", reply).await.unwrap_err();
    assert_eq!(failure.retry_after, Some(Duration::from_millis(1500)));
}

#[tokio::test]
async fn the_timeout_covers_a_stream_that_has_begun() {
    let double = ModelDouble::start(|_| Reply::text("{}")).await;
    double.hold();
    let model = connect(&endpoint("openai", &double)).unwrap();
    // A paused clock jumps to the deadline.
    let failure = model.complete(&request(), &tokio::time::pause).await.unwrap_err();
    assert_eq!((failure.kind, failure.charge), (Transient, Charge::Unknown));
    assert!(failure.message.contains("model.timeout"), "{failure}");
}

#[tokio::test]
async fn a_refused_connection_is_free() {
    // Bound, so that nobody else takes the port, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let base_url = Some(format!("http://me:swordfish@{}/v1?key=swordfish", socket.local_addr().unwrap()));
    let failure = ask(&Endpoint { base_url, ..settings("openai") }, &request()).await.unwrap_err();
    assert_eq!((failure.kind, failure.charge), (Unreachable, Charge::Nothing));
    assert!(failure.message.contains("model.base_url") && !failure.message.contains("swordfish"), "{failure}");
}

#[tokio::test]
async fn a_reset_after_sending_may_be_on_the_bill() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base_url = Some(format!("http://{}", listener.local_addr().unwrap()));
    let (endpoint, request) = (Endpoint { base_url, ..settings("anthropic") }, request());
    let hang_up = async { listener.accept().await.unwrap().0.read_u8().await.unwrap() };
    let failure = tokio::join!(ask(&endpoint, &request), hang_up).0.unwrap_err();
    assert_eq!((failure.kind, failure.charge), (Transient, Charge::Unknown));
}

#[tokio::test]
async fn a_message_is_one_short_line_that_names_the_setting_and_no_secret() {
    let echo = format!("Bad key {KEY}\n(not-a****0123) for sword@fish \u{1b}[31m{}", "é".repeat(5000));
    for (status, setting) in [(401, "model.api_key"), (404, "model.name"), (413, "model.context_window")] {
        let echo = echo.clone();
        let double = ModelDouble::start(move |_| Reply::error(status, "error", &echo)).await;
        let base_url = Some(double.url().replace("//", "//me:sword%40fish@"));
        let endpoint = Endpoint { base_url, ..settings("anthropic") };
        let message = ask(&endpoint, &request()).await.unwrap_err().message;
        assert!(message.contains(setting) && message.contains("Bad key [hidden] [hidden] for [hidden]"), "{message}");
        assert!(!message.contains("sword") && !message.contains(char::is_control), "{message}");
        assert!(message.chars().count() < 500, "{message}");
    }
}
