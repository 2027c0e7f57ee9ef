//! What goes out.

use super::*;

async fn double() -> ModelDouble {
    ModelDouble::start(|_| Reply::text("{}")).await
}

#[tokio::test]
async fn openai_gets_a_strict_schema_and_a_bearer_key() {
    let double = double().await;
    ask(&endpoint("openai", &double), &request()).await.unwrap();
    let call = &double.calls()[0];
    assert_eq!(call.path, "/v1/chat/completions");
    assert_eq!(call.headers["authorization"], format!("Bearer {KEY}"));
    let expected = json!({
        "model": "small",
        "messages": [{"role": "system", "content": "Review."}, {"role": "user", "content": "The diff. The brief."}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "review", "strict": true, "schema": *SCHEMA}},
        "max_tokens": 100,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    assert_eq!(call.body, expected);
}

#[tokio::test]
async fn anthropic_caches_the_system_prompt_and_only_text_that_will_be_reused() {
    let double = double().await;
    let endpoint = endpoint("anthropic", &double);
    for request in [request(), Request { reuse_shared: false, ..request() }, Request { shared: "", ..request() }] {
        ask(&endpoint, &request).await.unwrap();
    }
    let calls = double.calls();
    let cached = |text| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
    let plain = |text| json!({"type": "text", "text": text});
    let expected = json!({
        "model": "small",
        "max_tokens": 100,
        "system": [cached("Review.")],
        "messages": [{"role": "user", "content": [cached("The diff. "), plain("The brief.")]}],
        "output_config": {"format": {"type": "json_schema", "schema": *SCHEMA}},
        "stream": true,
    });
    assert_eq!(calls[0].headers["x-api-key"], KEY);
    assert_eq!(calls[0].body, expected);
    assert_eq!(calls[1].body["messages"][0]["content"], json!([plain("The diff. "), plain("The brief.")]));
    assert_eq!(calls[2].body["messages"][0]["content"], json!([plain("The brief.")]));
}

#[tokio::test]
async fn equal_requests_are_equal_bytes() {
    for provider in VENDORS {
        let double = double().await;
        for request in [request(), request(), Request { own: "Another brief.", ..request() }] {
            ask(&endpoint(provider, &double), &request).await.unwrap();
        }
        let calls = double.calls();
        assert_eq!(calls.iter().map(|call| call.repeat).collect::<Vec<_>>(), [0, 1, 0]);
        assert_eq!(calls[0].prompt, "Review.\nThe diff. The brief.");
        assert!(calls[0].asks_for("findings"));
    }
}

#[tokio::test]
async fn an_api_version_selects_an_azure_deployment() {
    let double = double().await;
    let azure = with(Endpoint { base_url: Some(double.url()), ..settings("openai") }, |own| {
        own.api_version = Some("2024-10-21".to_owned());
        own.max_tokens_field = Some("max_completion_tokens".to_owned());
    });
    ask(&azure, &request()).await.unwrap();
    let call = &double.calls()[0];
    assert_eq!(call.path, "/openai/deployments/small/chat/completions?api-version=2024-10-21");
    assert_eq!(call.headers["api-key"], KEY);
    assert_eq!(call.body["max_completion_tokens"], 100);
}

#[tokio::test]
async fn a_local_server_needs_no_key_and_can_get_a_bounded_schema() {
    let double = double().await;
    let local = with(Endpoint { api_key: None, ..endpoint("openai", &double) }, |own| own.bounded_schema = true);
    ask(&local, &request()).await.unwrap();
    let call = &double.calls()[0];
    assert!(!call.headers.contains_key("authorization"));
    assert_eq!(call.schema()["properties"]["findings"]["maxItems"], 3);
}

#[tokio::test]
async fn a_schema_that_a_vendor_refuses_is_a_configuration_error() {
    let with = |pointer: &str, value| {
        let mut schema = SCHEMA.clone();
        *schema.pointer_mut(pointer).unwrap() = value;
        schema
    };
    for (provider, schema, reason) in [
        ("openai", with("/required", json!([])), "findings must be required"),
        ("openai", with("/additionalProperties", json!(true)), "additionalProperties"),
        ("anthropic", with("/properties/findings/items", json!({"type": "number", "maximum": 1})), "maximum"),
    ] {
        let double = double().await;
        let failure = ask(&endpoint(provider, &double), &Request { schema: &schema, ..request() }).await.unwrap_err();
        assert_eq!(failure.kind, reviewfleet_model::FailureKind::Config);
        assert!(failure.message.contains(reason), "{failure}");
        assert_eq!(double.bill().calls, 0);
    }
}

#[tokio::test]
async fn the_effort_and_the_operators_headers_go_to_either_vendor() {
    for (provider, field) in [("openai", "/reasoning_effort"), ("anthropic", "/output_config/effort")] {
        let double = double().await;
        let headers = vec![("X-Team".into(), "shop".into()), ("Authorization".into(), "Gateway token".into())];
        ask(
            &with(Endpoint { headers, ..endpoint(provider, &double) }, |own| {
                own.effort = Some(reviewfleet_model::Effort::High)
            }),
            &request(),
        )
        .await
        .unwrap();
        let call = &double.calls()[0];
        assert_eq!(call.body.pointer(field), Some(&json!("high")));
        assert_eq!(call.headers["x-team"], "shop");
        assert_eq!(call.headers.get_all("authorization").iter().collect::<Vec<_>>(), ["Gateway token"]);
    }
}
