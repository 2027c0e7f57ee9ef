//! What depends on the vendors' host names, which no test can call.

use super::*;

fn endpoint(name: &str, base_url: Option<&str>) -> Endpoint {
    let (base_url, api_key) = (base_url.map(str::to_owned), Some("key".into()));
    Endpoint { base_url, api_key, ..Endpoint::new(&PROVIDER, name) }
}

fn body(endpoint: &Endpoint, shared: &str, own: &str) -> Value {
    let request = Request {
        system: "Review.",
        shared,
        own,
        reuse_shared: true,
        reuse_own_up_to: &[],
        schema_name: "review",
        schema: &Value::Null,
        context_window: 99,
        max_output_tokens: 9,
        max_cost: None,
    };
    Chat::new(endpoint, server(endpoint).unwrap().base()).unwrap().body(&request, &Features::new())
}

#[test]
fn the_host_and_the_model_pick_the_fields() {
    const AZURE: Option<&str> = Some("https://r.openai.azure.com/openai/v1");
    const GATEWAY: Option<&str> = Some("https://api.openai.com.example.com/v1");
    for (name, base, reaches_openai, has_breakpoints) in [
        ("m", None, true, false),
        ("m", Some("https://eu.api.openai.com/v1"), true, false),
        ("gpt-5.5", None, true, false),
        ("gpt-5.6", None, true, true),
        ("gpt-99-unlisted", None, true, true),
        ("gpt-35-turbo", AZURE, true, false),
        ("gpt-6.2-sol", AZURE, true, true),
        ("gpt-6.2-sol", GATEWAY, true, true),
        ("m", GATEWAY, false, false),
        ("gpt-oss-120b", Some("http://localhost:8000/v1"), false, false),
    ] {
        let body = body(&endpoint(name, base), "diff", "brief");
        let case = format!("{name} at {base:?}");
        assert_eq!(body[if reaches_openai { "max_completion_tokens" } else { "max_tokens" }], 9, "{case}");
        assert_eq!(body.get("store"), reaches_openai.then_some(&Value::Bool(false)), "{case}");
        assert_eq!(body["prompt_cache_key"].is_string(), reaches_openai, "{case}");
        assert_eq!(body["prompt_cache_options"]["mode"] == "explicit", has_breakpoints, "{case}");
    }
}

#[test]
fn azure_urls_come_in_both_styles() {
    for (path, version, expected) in [
        ("/openai/v1/", None, "/openai/v1/chat/completions"),
        ("/openai/v1", Some("preview"), "/openai/v1/chat/completions?api-version=preview"),
        ("", Some("1"), "/openai/deployments/m/chat/completions?api-version=1"),
        ("/openai/", Some("1"), "/openai/deployments/m/chat/completions?api-version=1"),
        ("/openai/deployments/d", Some("1"), "/openai/deployments/d/chat/completions?api-version=1"),
        ("/openai/deployments/d?api-version=1", None, "/openai/deployments/d/chat/completions?api-version=1"),
    ] {
        let host = "https://r.openai.azure.com";
        let base = Url::parse(&format!("{host}{path}")).unwrap();
        let mut endpoint = endpoint("m", None);
        endpoint.settings.api_version = version.map(str::to_owned);
        assert_eq!(Chat::new(&endpoint, &base).unwrap().url(&base).as_str(), format!("{host}{expected}"));
    }
}

#[test]
fn the_cache_key_follows_only_what_is_shared() {
    let key = |shared, own| body(&endpoint("m", None), shared, own)["prompt_cache_key"].clone();
    assert_eq!(key("diff", "engineer"), key("diff", "architect"));
    assert_ne!(key("diff", "engineer"), key("another diff", "engineer"));
    assert!(key("diff", "engineer").as_str().unwrap().len() <= 64, "OpenAI refuses a longer key");
}
