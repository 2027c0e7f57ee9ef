//! What depends on the vendors' host names, which no test can call.

use std::time::Duration;

use super::*;
use crate::Provider;

fn dialect(base_url: Option<&str>, api_version: Option<&str>) -> OpenAi {
    let endpoint = Endpoint {
        provider: Provider::OpenAi,
        base_url: base_url.map(str::to_owned),
        api_key: Some("key".to_owned()),
        api_version: api_version.map(str::to_owned),
        timeout: Duration::from_secs(1),
        max_tokens_field: None,
        bounded_schema: false,
        command: Vec::new(),
        command_env: Vec::new(),
    };
    OpenAi::new(&endpoint).unwrap()
}

fn request<'a>(shared: &'a str, own: &'a str) -> Request<'a> {
    let (model, system, schema_name, schema) = ("m", "Review.", "review", &Value::Null);
    Request { model, system, shared, own, reuse_shared: true, schema_name, schema, max_output_tokens: 9 }
}

#[test]
fn the_host_picks_the_key_header_the_limit_field_and_the_cache_key() {
    for (base, header, field, cache_key) in [
        (None, "authorization", "max_completion_tokens", true),
        (Some("https://eu.api.openai.com/v1"), "authorization", "max_completion_tokens", true),
        (Some("https://r.openai.azure.com/openai/v1"), "api-key", "max_completion_tokens", false),
        (Some("https://api.openai.com.example.com/v1"), "authorization", "max_tokens", false),
        (Some("http://localhost:11434/v1"), "authorization", "max_tokens", false),
    ] {
        let dialect = dialect(base, None);
        let body = dialect.body(&request("diff", "brief"));
        assert_eq!(dialect.headers().keys().collect::<Vec<_>>(), [header], "{base:?}");
        assert_eq!(body[field], 9, "{base:?}");
        assert_eq!(body["prompt_cache_key"].is_string(), cache_key, "{base:?}");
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
        assert_eq!(dialect(Some(&format!("{host}{path}")), version).url("m").as_str(), format!("{host}{expected}"));
    }
}

#[test]
fn the_cache_key_follows_only_what_is_shared() {
    let key = |shared, own| dialect(None, None).body(&request(shared, own))["prompt_cache_key"].clone();
    assert_eq!(key("diff", "engineer"), key("diff", "architect"));
    assert_ne!(key("diff", "engineer"), key("another diff", "engineer"));
    assert!(key("diff", "engineer").as_str().unwrap().len() <= 64, "OpenAI refuses a longer key");
}
