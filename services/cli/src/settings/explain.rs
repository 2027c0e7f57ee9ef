//! Each setting with its source, fit to be pasted into a bug report.

use std::collections::BTreeMap;

use config::{Value, ValueKind};
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::policy::Policy;
use reviewfleet_domain::{Error, Result, text};
use serde::Serialize;

use super::keys;
use super::sources::{Sources, is_header, sourced, toml_layer};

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
        let model = settings.coordinator_options().ok().and_then(|options| options.models.main);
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
            ("depth", settings.policy.depth_at(settings.policy.level).to_string()),
            ("max_cost", AskedCaps::DEFAULT.cost.dollars().to_string()),
            ("max_tokens", AskedCaps::DEFAULT.tokens.to_string()),
            ("state_dir", settings.state_dir().unwrap_or_default().display().to_string()),
        ];
        let defaults =
            defaults.into_iter().chain(of_model).map(|(key, value)| (key.to_owned(), Value::new(None, value)));
        let vendor_variables = reviewfleet_model::vendor_variables().filter_map(|(name, is_secret)| {
            let value = settings.vendor_variables.get(name).map(|value| if is_secret { HIDDEN } else { value })?;
            Some((name.to_owned(), sourced("the environment", value)))
        });
        let policy = toml_layer("default", &toml::to_string(&Policy::default()).map_err(Error::config)?)?;
        let values: BTreeMap<String, Value> =
            policy.into_iter().chain(defaults).chain(vendor_variables).chain(self.values()).collect();
        let explain = |(key, value): (String, Value)| Explained {
            source: value.origin().unwrap_or("default").to_owned(),
            value: if is_header(&key) || keys::schema_of(&key)["writeOnly"] == true {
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
