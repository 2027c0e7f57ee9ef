use reviewfleet_domain::policy::POLICY_FILE;
use reviewfleet_domain::text::alternatives;
use serde_json::Value;

use super::*;

fn sources(file: &str, variables: &[(&str, &str)]) -> Result<Sources> {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Sources::new(Some((file.to_owned(), "config.toml".to_owned())), variables, vec![("max_cost", 4.0.into())])
}

#[test]
fn each_source_overrides_the_one_before() {
    let file = "\u{feff}level = 'light'\r\ndepth = 1\r\nchunk_tokens = 500\r\nmax_cost = 1\r\n[[checklists]]\r\ninclude = ['a']\r\nitems = ['b']\r\n";
    let variables = [
        ("REVIEWFLEET_CHUNK_TOKENS", "900"),
        ("REVIEWFLEET_MAX_COST", "2"),
        ("REVIEWFLEET_EXCLUDE", "a/**, b"),
        ("REVIEWFLEET_MODEL__COMMAND", "run 'two words'"),
        ("REVIEWFLEET_LEVEL", ""),
        ("REVIEWFLEET_COORDINATOR_PORT_7420_TCP", "tcp://10.0.0.1:7420"),
    ];
    let policy = "depth = 3\nchunk_tokens = 700\n[ultra]\nauto = true";
    let mut sources = sources(file, &variables).unwrap();
    sources.add_base(&[(POLICY_FILE.into(), policy.into())].into()).unwrap();
    let settings = sources.resolve().unwrap();
    let expected = toml::toml! {
        level = "light"
        depth = 3
        chunk_tokens = 900
        exclude = ["a/**", "b"]
        checklists = [{ include = ["a"], items = ["b"] }]
        ultra = { auto = true }
    };
    assert_eq!((settings.policy_keys, settings.max_cost), (expected, Some(4.0)));
    assert_eq!(settings.model.command, ["run", "two words"]);
}

#[test]
fn a_mistake_names_its_source_and_the_remedy() {
    let cases = [
        ("concurency = 4", None, "`concurency` in config.toml is not a setting; did you mean `concurrency`?"),
        ("[models.big]\nnam = 'x'", None, "did you mean `models.big.name`?"),
        ("", Some(("REVIEWFLEET_MODEL_NAME", "x")), "did you mean REVIEWFLEET_MODEL__NAME?"),
        ("", Some(("REVIEWFLEET_CONCURRENCY", "many")), "`concurrency` (from REVIEWFLEET_CONCURRENCY) is invalid"),
        ("", Some(("REVIEWFLEET_CONCURRENCY", "0")), "`concurrency` (from REVIEWFLEET_CONCURRENCY) is invalid"),
        ("", Some(("REVIEWFLEET_DEPTH", "7")), "`depth` must be"),
        ("redis_sentinels = 'redis://:hunter2@host'", None, "is invalid: expected a sequence"),
        ("concurrency = 'x, expected hunter2'", None, "is invalid: expected a"),
        ("model.provider = 'hunter2'", None, "is invalid: choose anthropic, openai, azure, bedrock, vertex or command"),
        ("models.big.effort = 'great'", None, "is invalid: choose none, minimal, low, medium, high, xhigh or max"),
        ("level = 'deep'", None, "is invalid: choose light, auto, balanced or thorough"),
        ("forges.work.tokn = 'hunter2'", None, "did you mean `forges.work.token`?"),
        ("policy_keys = 1", None, "is not a setting; docs/settings.md lists them"),
        ("log_format = 'x, expected hunter2'", None, "`log_format` (from config.toml) is invalid"),
        ("\ntoken = hunter2", None, "config.toml is not valid TOML at line 2"),
    ];
    for (file, variable, expected) in cases {
        let message = sources(file, variable.as_slice()).and_then(|sources| sources.resolve()).err().unwrap().message;
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_repository_cannot_set_the_operators_keys() {
    let mut sources = sources("", &[]).unwrap();
    sources.add_base(&[(POLICY_FILE.into(), "depth = 3\nserver = 'http://example.invalid'".into())].into()).unwrap();
    let settings = sources.resolve().unwrap();
    assert_eq!((settings.policy.depth, settings.server), (Some(3), None));
}

#[test]
fn each_setting_names_its_source_and_shows_no_secret() {
    let file = "depth = 3\ntoken = 'hunter2'\nmodels.big = { provider = 'anthropic', api_key = 'hunter2' }\nrepositories = ['https://hunter2@git.example/a']\n[forges.own]\ntoken = 'hunter2'\napp_private_key = 'hunter2'\n\
            [model.headers]\nX-Key = 'hunter2'";
    let variables =
        [("REVIEWFLEET_REDIS_URL", "redis://:hunter2@cache:1/?pass=hunter2"), ("OPENAI_API_KEY", "hunter2")];
    let explained = sources(file, &variables).unwrap().explained().unwrap();
    let lines: Vec<String> = explained.iter().map(|one| format!("{} {} {}", one.key, one.value, one.source)).collect();
    let expected = [
        "depth 3 config.toml",
        "level auto default",
        "max_cost 4 the command line",
        "model.provider openai default",
        "redis_url redis://[hidden]@cache:1/?[hidden] REVIEWFLEET_REDIS_URL",
    ];
    assert!(
        expected.iter().all(|line| lines.contains(&line.to_string())) && !lines.concat().contains("hunter2"),
        "{lines:#?}"
    );
}

#[test]
fn headers_come_from_a_table_or_from_the_environment() {
    let variables =
        [("REVIEWFLEET_MODEL__HEADERS", "X-One: a:b\r\nX-Two: c"), ("REVIEWFLEET_MODEL__HEADERS__X_THREE", "d")];
    let settings = sources("model.headers = { X-Team = 'e' }", &variables).unwrap().resolve().unwrap();
    let mut headers: Vec<String> =
        settings.model.headers.iter().map(|(name, value)| format!("{name} {value}").to_lowercase()).collect();
    headers.sort();
    assert_eq!(headers, ["x-one a:b", "x-team e", "x-three d", "x-two c"]);
}

const REFERENCE_HEAD: &str = "# Settings

[Configuration](reviews/configuration.md) says where these keys are set, and [Policy](repository/policy.md) has a repository's.
`models.ALIAS.*` takes the keys of `model.*`. Each `tls.*` key is the path of a PEM file.

| Key | Default | Meaning |
|---|---|---|
";

/// A doc comment ends in `Default: …` where the field's own default is not the value that takes effect.
fn reference_row(key: &str, schema: &Value) -> String {
    let comment =
        schema["description"].as_str().unwrap_or_else(|| panic!("`{key}` needs a doc comment")).replace('\n', " ");
    let declared = match &schema["default"] {
        Value::String(text) => format!("`{text}`"),
        value @ (Value::Bool(_) | Value::Number(_)) => format!("`{value}`"),
        _ => String::new(),
    };
    let (meaning, default) = comment.split_once("Default: ").unwrap_or((&comment, &declared));
    let choices = keys::choices(schema);
    let choices = alternatives(&choices).replace(", ", "`, `").replace(" or ", "` or `");
    let choices = if choices.is_empty() { choices } else { format!("`{choices}`. ") };
    format!("| `{key}` | {default} | {} |\n", format!("{choices}{meaning}").trim()).replace("|  |", "| |")
}

/// `INSTA_UPDATE=always` rewrites it, as it does the snapshots.
#[test]
fn the_reference_of_settings_is_current() {
    let keys = keys::keys_of::<Settings>().into_iter().filter(|(key, _)| !key.starts_with("models."));
    let page = keys.fold(REFERENCE_HEAD.to_owned(), |page, (key, schema)| page + &reference_row(&key, &schema));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(path, &page).unwrap();
    }
    let remedy = "INSTA_UPDATE=always cargo test --bin reviewfleet";
    assert!(std::fs::read_to_string(path).unwrap() == page, "docs/settings.md is stale; run {remedy}");
}
