//! Every key, as the fields of [`Settings`] and [`Policy`] declare it.

use std::sync::LazyLock;

use reviewfleet_domain::policy::Policy;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Settings;

/// Stands in a key for the name of a table, which the operator chooses.
const ANY_NAME: &str = "NAME";

static POLICY_KEYS: LazyLock<Vec<(String, Value)>> = LazyLock::new(keys_of::<Policy>);
static KEYS: LazyLock<Vec<(String, Value)>> = LazyLock::new(|| [keys_of::<Settings>(), POLICY_KEYS.clone()].concat());

pub fn is_policy(key: &str) -> bool {
    POLICY_KEYS.iter().any(|(known, _)| known == key)
}

/// Each dotted key with its JSON Schema. A secret's schema is marked `writeOnly`.
pub fn keys_of<T: schemars::JsonSchema>() -> Vec<(String, Value)> {
    fn below(key: String, schema: &Value) -> Vec<(String, Value)> {
        let join = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
        match (schema["properties"].as_object(), &schema["additionalProperties"]) {
            (Some(fields), _) => fields.iter().flat_map(|(name, field)| below(join(name), field)).collect(),
            (None, table) if table["properties"].is_object() => below(join(ANY_NAME), table),
            _ => vec![(key, schema.clone())],
        }
    }
    let generator = SchemaSettings::default().with(|it| it.inline_subschemas = true).into_generator();
    below(String::new(), generator.into_root_schema_for::<T>().as_value())
}

/// The keys that `typed` may be meant as. Those of a named table are included only for the table that it names.
pub fn candidates(typed: &str) -> impl Iterator<Item = (String, &'static Value)> {
    let parts: Vec<&str> = typed.split('.').collect();
    KEYS.iter().filter_map(move |(key, schema)| match (&key.split('.').collect::<Vec<_>>()[..], &parts[..]) {
        ([group, ANY_NAME, field], [own, name, _]) if group == own => Some((format!("{group}.{name}.{field}"), schema)),
        ([_, ANY_NAME, _], _) => None,
        _ => Some((key.clone(), schema)),
    })
}

/// The schema of a key, or null if there is no such key.
pub fn schema_of(key: &str) -> &'static Value {
    candidates(key).find(|(known, _)| known == key).map_or(&Value::Null, |(_, schema)| schema)
}

/// The values that a key allows, if it allows only a few.
pub fn choices(schema: &Value) -> Vec<&str> {
    schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}
