//! An agent's file gives an error that names it, or an agent that is the same however the file is saved.

#![no_main]

use reviewfleet_domain::globs::Globs;
use reviewfleet_review::agent::{Agent, parse_all};
use serde_json::json;

const PATH: &str = ".reviewfleet/agents/a.md";

libfuzzer_sys::fuzz_target!(|file: &str| {
    let agent = read(file);
    assert_eq!(read(&format!("\u{feff}{}", file.replace('\n', "\r\n"))), agent, "Windows changed the result");
    let Some(agent) = agent else { return };
    assert!(!agent.name.is_empty() && !agent.brief.trim().is_empty() && !agent.include.is_empty());
    assert!(Globs::new("include", &agent.include).is_ok() && Globs::new("exclude", &agent.exclude).is_ok());

    let Agent { name, include, exclude, priority, model, enabled, brief, .. } = &agent;
    let fields = json!({
        "name": name, "include": include, "exclude": exclude, "priority": priority, "model": model, "enabled": enabled,
    });
    // JSON is YAML, except that it leaves some control characters unescaped.
    let fields = fields.to_string();
    if !fields.contains(|c: char| c.is_control() || !c.is_ascii()) {
        assert_eq!(read(&format!("---\n{fields}\n---\n{brief}")).as_ref(), Some(&agent), "writing changed the agent");
    }
});

fn read(file: &str) -> Option<Agent> {
    match parse_all([(&PATH.to_owned(), &file.to_owned())]) {
        Ok(mut agents) => agents.pop(),
        Err(error) => {
            assert!(error.message.starts_with(PATH), "the error does not name the file");
            None
        }
    }
}
