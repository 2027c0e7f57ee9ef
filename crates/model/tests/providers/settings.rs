//! What `connect` refuses before any call.

use reviewfleet_model::FailureKind;

use super::*;

#[test]
fn unusable_settings_are_named() {
    let text = |text: &str| Some(text.to_owned());
    let [openai, anthropic, command] = ["openai", "anthropic", "command"].map(|provider| move || settings(provider));
    let shell = || with(command(), |own| own.command = vec!["sh".to_owned()]);
    for (endpoint, setting) in [
        (Endpoint { api_key: None, ..openai() }, "model.api_key"),
        (Endpoint { api_key: Some(" ".into()), ..anthropic() }, "model.api_key"),
        (Endpoint { api_key: Some("swordfish\nx".into()), ..openai() }, "model.api_key"),
        (Endpoint { base_url: text("me:swordfish@localhost:11434"), ..openai() }, "model.base_url"),
        (Endpoint { base_url: text("http://me:swordfish@"), ..anthropic() }, "model.base_url"),
        (with(openai(), |own| own.api_version = text("2024-10-21")), "model.base_url"),
        (with(openai(), |own| own.max_tokens_field = text("max_token")), "model.max_tokens_field"),
        (with(anthropic(), |own| own.bounded_schema = true), "model.bounded_schema"),
        (Endpoint { timeout: Duration::ZERO, ..openai() }, "model.timeout"),
        (Endpoint { headers: vec![("Bearer swordfish".into(), String::new())], ..openai() }, "model.headers"),
        (settings("azure"), "model.base_url"),
        (settings("bedrock"), "model.region"),
        (Endpoint { region: text("swordfish.example/"), ..settings("bedrock") }, "model.region"),
        (Endpoint { region: text("eu"), ..settings("vertex") }, "model.project"),
        (with(shell(), |own| own.effort = Some(reviewfleet_model::Effort::Low)), "{effort}"),
        (command(), "model.command"),
        (with(shell(), |own| own.command_env = vec!["KEY=swordfish".to_owned()]), "model.command_env"),
    ] {
        let failure = connect(&endpoint).err().unwrap();
        assert_eq!(failure.kind, FailureKind::Config);
        assert!(failure.message.contains(setting), "{failure}");
        assert!(!failure.message.contains("swordfish"), "{failure}");
    }
}
