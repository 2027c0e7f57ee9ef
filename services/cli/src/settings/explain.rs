//! Each setting with its source, fit to be pasted into a bug report.

use std::collections::BTreeMap;

use config::{Value, ValueKind};
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::{Result, text};
use serde::Serialize;

use super::models::VENDOR_VARIABLES;
use super::sources::{Sources, default_policy, is_header};

const SECRET_FIELDS: [&str; 3] = ["api_key", "token", "app_private_key"];
const HIDDEN: &str = "[hidden]";

#[derive(Serialize)]
pub struct Explained {
    pub key: String,
    pub value: String,
    pub source: String,
}

impl Sources {
    pub fn explained(&self) -> Result<Vec<Explained>> {
        let settings = self.resolve()?;
        let model = settings.model_specs().ok().and_then(|models| models.main);
        let of_model = model.into_iter().flat_map(|model| {
            [
                ("model.provider", model.provider),
                ("model.name", model.name),
                ("model.context_window", model.context_window.to_string()),
                ("model.max_output_tokens", model.max_output_tokens.to_string()),
            ]
        });
        let defaults = [
            ("concurrency", settings.concurrency.to_string()),
            ("max_cost", AskedCaps::DEFAULT.cost.dollars().to_string()),
            ("max_tokens", AskedCaps::DEFAULT.tokens.to_string()),
            ("state_dir", settings.state_dir().unwrap_or_default().display().to_string()),
        ];
        let defaults =
            defaults.into_iter().chain(of_model).map(|(key, value)| (key.to_owned(), Value::new(None, value)));
        let vendor_variables = VENDOR_VARIABLES.iter().filter_map(|&(name, is_secret)| {
            let value = settings.vendor_variables.get(name).map(|value| if is_secret { HIDDEN } else { value })?;
            Some((name.to_owned(), Value::new(Some(&"the environment".to_owned()), value)))
        });
        let values: BTreeMap<String, Value> =
            default_policy()?.into_iter().chain(defaults).chain(vendor_variables).chain(self.values()).collect();
        let explain = |(key, value): (String, Value)| Explained {
            source: value.origin().unwrap_or("default").to_owned(),
            value: if is_header(&key) || SECRET_FIELDS.contains(&key.rsplit('.').next().unwrap_or_default()) {
                HIDDEN.into()
            } else {
                text::one_line(&shown(&value), 200)
            },
            key,
        };
        Ok(values.into_iter().map(explain).collect())
    }
}

fn shown(value: &Value) -> String {
    match &value.kind {
        ValueKind::Array(items) => format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(", ")),
        ValueKind::Table(_) => "{…}".into(),
        _ => without_credentials(&value.to_string()),
    }
}

/// A URL's user, password and query may each be a secret.
fn without_credentials(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return reviewfleet_redact::redact_text(text) };
    let (user, rest) = rest.rsplit_once('@').map_or(("", rest), |(_, host)| ("[hidden]@", host));
    let (rest, query) = rest.split_once('?').map_or((rest, ""), |(place, _)| (place, "?[hidden]"));
    format!("{scheme}://{user}{rest}{query}")
}

#[cfg(test)]
mod tests {
    use crate::settings::sources::tests::sources;

    #[test]
    fn each_setting_names_its_source_and_shows_no_secret() {
        let file = "depth = 3\nrepositories = ['https://hunter2@git.example/a']\n[forges.own]\ntoken = 'hunter2'\n\
            [model.headers]\nX-Key = 'hunter2'";
        let variables =
            [("REVIEWFLEET_REDIS_URL", "redis://:hunter2@cache:1/?pass=hunter2"), ("OPENAI_API_KEY", "hunter2")];
        let explained = sources(file, &variables).unwrap().explained().unwrap();
        let lines: Vec<String> =
            explained.iter().map(|one| format!("{} {} {}", one.key, one.value, one.source)).collect();
        let expected = [
            "depth 3 config.toml",
            "level balanced default",
            "max_cost 4 the command line",
            "model.provider openai default",
            "redis_url redis://[hidden]@cache:1/?[hidden] REVIEWFLEET_REDIS_URL",
        ];
        assert!(
            expected.iter().all(|line| lines.contains(&line.to_string())) && !lines.concat().contains("hunter2"),
            "{lines:#?}"
        );
    }
}
