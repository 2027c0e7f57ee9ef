//! Reads each source of settings, refuses what is misspelt, and remembers where each value came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use config::{Config, ConfigError, File, FileFormat, Source, Value, ValueKind};
use reviewfleet_domain::policy::{POLICY_FILE, Policy};
use reviewfleet_domain::{Error, Result, text};
use reviewfleet_model::{parse_headers, vendor_variables};
use reviewfleet_review::steering;
use serde::de::DeserializeOwned;

use super::{Settings, keys};

const PREFIX: &str = "REVIEWFLEET_";

/// Values by dotted key. Each carries the name of its source.
type Layer = BTreeMap<String, Value>;

#[derive(Clone)]
pub struct Sources {
    file: Layer,
    base: Layer,
    environment: Layer,
    flags: Layer,
    vendor_variables: BTreeMap<String, String>,
}

impl Sources {
    pub fn read(file: Option<&Path>, flags: Vec<(&str, Value)>) -> Result<Self> {
        let variables =
            std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        let variables: BTreeMap<String, String> = variables.collect();
        let named = file
            .map(PathBuf::from)
            .or_else(|| variables.get("REVIEWFLEET_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from));
        let usual = || Some(dirs::config_dir()?.join("reviewfleet/config.toml")).filter(|path| path.exists());
        let file = named.or_else(usual).map(|path| -> Result<_> {
            let text = std::fs::read_to_string(&path);
            let name = path.display().to_string();
            Ok((text.map_err(|error| Error::config(format!("cannot read the settings in {name}: {error}")))?, name))
        });
        Self::new(file.transpose()?, variables, flags)
    }

    pub(super) fn new(
        file: Option<(String, String)>,
        mut variables: BTreeMap<String, String>,
        flags: Vec<(&str, Value)>,
    ) -> Result<Self> {
        // CI systems pass a secret that is not set as an empty variable.
        variables.retain(|_, value| !value.trim().is_empty());
        let flag = |(key, value): (&str, Value)| (key.to_owned(), sourced("the command line", value.kind));
        Ok(Self {
            file: file.map(|(text, name)| toml_layer(&name, &text)).transpose()?.unwrap_or_default(),
            base: Layer::new(),
            environment: variables.iter().flat_map(|(name, value)| values_in(name, value)).collect::<Result<_>>()?,
            flags: flags.into_iter().map(flag).collect(),
            vendor_variables: vendor_variables().filter_map(|(name, _)| variables.remove_entry(name)).collect(),
        })
    }

    /// Adds the policy file at the root of the base commit, which may set policy keys only.
    pub fn add_base(&mut self, files: &BTreeMap<String, String>) -> Result<()> {
        self.base = toml_layer(POLICY_FILE, &steering::root_keys(files).to_string())?;
        Ok(())
    }

    /// The file or the variable whose value of a key wins.
    pub fn source_of(&self, key: &str) -> String {
        self.values().get(key).and_then(Value::origin).unwrap_or("default").to_owned()
    }

    /// Only the sources that override the base's policy. They are sent to a coordinator that reads that policy itself.
    pub fn above_the_base(&self) -> Self {
        Self { file: Layer::new(), base: Layer::new(), ..self.clone() }
    }

    /// The value that wins for each key that is set.
    pub(super) fn values(&self) -> Layer {
        let layers = [&self.file, &self.base, &self.environment, &self.flags];
        layers.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn resolve(&self) -> Result<Settings> {
        let (policy_values, operator_values): (Layer, Layer) =
            self.values().into_iter().partition(|(key, _)| keys::is_policy(key));
        operator_values.iter().try_for_each(|(key, value)| check_known(key, value))?;

        let policy: Policy = deserialize(&policy_values)?;
        policy.check()?;
        let mut policy_keys = toml::Table::try_from(&policy).map_err(Error::config)?;
        keep_only(&mut policy_keys, "", &policy_values);
        Ok(Settings {
            policy,
            policy_keys,
            is_level_chosen: [&self.environment, &self.flags].iter().any(|layer| layer.contains_key("level")),
            vendor_variables: self.vendor_variables.clone(),
            ..deserialize(&operator_values)?
        })
    }
}

pub fn toml_layer(name: &str, file: &str) -> Result<Layer> {
    let file = text::as_typed(file);
    // The parser's own message quotes the line, which may hold a key.
    file.parse::<toml::Table>().map_err(|error| {
        let line = text::line_of(&file, error.span());
        Error::config(format!("{name} is not valid TOML at line {line}: {}", error.message()))
    })?;
    let table = File::from_str(&file, FileFormat::Toml).collect().map_err(Error::config)?;
    let mut layer = Layer::new();
    flatten("", table, name, &mut layer);
    Ok(layer)
}

pub(super) fn sourced(source: &str, value: impl Into<ValueKind>) -> Value {
    Value::new(Some(&source.to_owned()), value)
}

fn flatten(prefix: &str, table: config::Map<String, Value>, source: &str, layer: &mut Layer) {
    for (key, value) in table {
        match value.kind {
            ValueKind::Table(inner) => flatten(&format!("{prefix}{key}."), inner, source, layer),
            kind => drop(layer.insert(format!("{prefix}{key}"), sourced(source, kind))),
        }
    }
}

/// The settings in one variable. Only a variable of headers can hold more than one.
fn values_in(name: &str, text: &str) -> Vec<Result<(String, Value)>> {
    let header =
        |table: &str, (header, value): (String, String)| Ok((format!("{table}.{header}"), sourced(name, value)));
    match variable(name, text) {
        Some(Ok((key, _))) if key.ends_with(".headers") => match parse_headers(text) {
            headers if headers.is_empty() => vec![Err(Error::config(format!("{name} takes lines like `Name: value`")))],
            headers => headers.into_iter().map(|one| header(&key, one)).collect(),
        },
        // A variable's name cannot hold a hyphen.
        Some(Ok((key, value))) => match key.rsplit_once('.').filter(|_| is_header(&key)) {
            Some((table, name)) => vec![header(table, (name.replace('_', "-"), text.trim().to_owned()))],
            None => vec![Ok((key, value))],
        },
        other => other.into_iter().collect(),
    }
}

pub(super) fn is_header(key: &str) -> bool {
    matches!(key.split('.').collect::<Vec<_>>()[..], ["model", "headers", _] | ["models", _, "headers", _])
}

fn variable(name: &str, text: &str) -> Option<Result<(String, Value)>> {
    let key = name.strip_prefix(PREFIX)?.to_lowercase().replace("__", ".");
    // Kubernetes sets variables like these for every Service whose name starts with "reviewfleet".
    if key == "config" || key.split('_').any(|word| word == "port") || key.ends_with("service_host") {
        return None;
    }
    let (field, text) = (key.rsplit('.').next().unwrap_or_default(), text.trim());
    // A list is a JSON array, or else words between commas. A command is split as a shell would split it.
    let words = match field {
        _ if keys::schema_of(&key)["items"]["type"] != "string" => return Some(Ok((key, sourced(name, text)))),
        _ if text.starts_with('[') => serde_json::from_str(text).ok(),
        "command" => shlex::split(text),
        _ => Some(text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect()),
    };
    let invalid = || Error::config(format!(r#"{name} is not a list; write it like ["one", "two"]"#));
    Some(words.map(|words: Vec<String>| (key, sourced(name, words))).ok_or_else(invalid))
}

fn check_known(key: &str, value: &Value) -> Result<()> {
    if is_header(key) || !keys::schema_of(key).is_null() {
        return Ok(());
    }
    let source = value.origin().unwrap_or_default();
    let spelt = |key: &str| {
        if source.starts_with(PREFIX) {
            format!("{PREFIX}{}", key.replace('.', "__").to_uppercase())
        } else {
            format!("`{key}`")
        }
    };
    let nearest = keys::candidates(key).map(|(known, _)| (strsim::damerau_levenshtein(&known, key), known)).min();
    let advice = match nearest.filter(|(distance, _)| *distance <= 3) {
        Some((_, nearest)) => format!("did you mean {}?", spelt(&nearest)),
        None => "docs/settings.md lists them".to_owned(),
    };
    let place = if source.starts_with(PREFIX) { String::new() } else { format!(" in {source}") };
    Err(Error::config(format!("{}{place} is not a setting; {advice}", spelt(key))))
}

/// Each value is tried alone first, so that an error can name its key and its source.
fn deserialize<T: DeserializeOwned>(values: &Layer) -> Result<T> {
    fn read<'a, T: DeserializeOwned>(
        values: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) -> std::result::Result<T, ConfigError> {
        let builder = values
            .into_iter()
            .try_fold(Config::builder(), |builder, (key, value)| builder.set_override(key, value.clone()));
        builder?.build()?.try_deserialize()
    }
    for (key, value) in values {
        read::<T>([(key, value)]).map_err(|error| {
            let source = value.origin().unwrap_or_default();
            let problem = match key.rsplit('.').next() {
                Some("provider" | "effort" | "level") => {
                    format!("choose {}", text::alternatives(&keys::choices(keys::schema_of(key))))
                }
                _ => without_value(&error),
            };
            Error::config(format!("`{key}` (from {source}) is invalid: {problem}"))
        })?;
    }
    read(values).map_err(|error| Error::config(format!("the settings are invalid: {}", without_value(&error))))
}

/// The library's own messages quote the value, which may be a secret. Only what is known to hold none is kept.
fn without_value(error: &ConfigError) -> String {
    let expected = match error {
        ConfigError::At { error, .. } => return without_value(error),
        ConfigError::NotFound(field) => return format!("`{field}` is missing"),
        ConfigError::Message(message) if message.starts_with("unknown field") => return message.clone(),
        ConfigError::Type { expected, .. } => Some(*expected),
        ConfigError::Message(message) if message.starts_with("invalid ") => {
            message.rsplit_once(", expected ").map(|(_, expected)| expected)
        }
        _ => None,
    };
    expected.map_or("docs/settings.md says what it takes".to_owned(), |expected| format!("expected {expected}"))
}

fn keep_only(table: &mut toml::Table, prefix: &str, set: &Layer) {
    table.retain(|key, value| match value {
        toml::Value::Table(inner) => {
            keep_only(inner, &format!("{prefix}{key}."), set);
            !inner.is_empty()
        }
        _ => set.contains_key(&format!("{prefix}{key}")),
    });
}
