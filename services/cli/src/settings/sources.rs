//! Reads each source of settings, refuses what is misspelt, and remembers where each value came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use config::{Config, ConfigError, File, FileFormat, Source, Value, ValueKind};
use reviewfleet_domain::policy::{POLICY_FILE, Policy};
use reviewfleet_domain::{Error, Result, text};
use reviewfleet_review::steering;
use serde::de::DeserializeOwned;

use super::Settings;
use super::models::{CHOOSE_PROVIDER, VENDOR_VARIABLES, headers_in};

const PREFIX: &str = "REVIEWFLEET_";
const OPERATOR_KEYS: &[&str] = &[
    "max_cost",
    "max_tokens",
    "concurrency",
    "state_dir",
    "repositories",
    "server",
    "token",
    "redis_url",
    "amqp_url",
    "listen",
    "http_listen",
    "otlp_endpoint",
    "log",
    "log_format",
    "redis_sentinels",
    "redis_may_lose_data",
    "tenants_file",
    "tls.certificate",
    "tls.key",
    "tls.client_ca",
    "tls.server_ca",
    "tls.client_certificate",
    "tls.client_key",
    "tls.redis_ca",
    "tls.amqp_ca",
    "limits.patch_bytes",
    "limits.submissions_per_minute",
    "limits.backlog_jobs",
    "limits.store_memory",
];
const MODEL_KEYS: &[&str] = &[
    "provider",
    "name",
    "base_model",
    "fallback",
    "effort",
    "api_key",
    "base_url",
    "headers",
    "api_version",
    "region",
    "project",
    "timeout",
    "idle_timeout",
    "context_window",
    "max_output_tokens",
    "max_tokens_field",
    "bounded_schema",
    "command",
    "command_env",
    "input_price",
    "output_price",
    "cache_read_price",
    "cache_write_price",
    "max_in_flight",
    "tokens_per_minute",
];
const FORGE_KEYS: &[&str] = &["kind", "url", "api_url", "token", "app_id", "app_private_key"];
/// In the environment these are a JSON array, or words between commas.
const LIST_KEYS: &[&str] = &[
    "required_axes",
    "include",
    "repositories",
    "reviewers",
    "exclude",
    "always_read",
    "critical_paths",
    "command_env",
    "redis_sentinels",
];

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

    fn new(
        file: Option<(String, String)>,
        mut variables: BTreeMap<String, String>,
        flags: Vec<(&str, Value)>,
    ) -> Result<Self> {
        // CI systems pass a secret that is not set as an empty variable.
        variables.retain(|_, value| !value.trim().is_empty());
        let flag = |(key, value): (&str, Value)| {
            (key.to_owned(), Value::new(Some(&"the command line".to_owned()), value.kind))
        };
        Ok(Self {
            file: file.map(|(text, name)| toml_layer(&name, &text)).transpose()?.unwrap_or_default(),
            base: Layer::new(),
            environment: variables.iter().flat_map(|(name, value)| values_in(name, value)).collect::<Result<_>>()?,
            flags: flags.into_iter().map(flag).collect(),
            vendor_variables: VENDOR_VARIABLES.iter().filter_map(|(name, _)| variables.remove_entry(*name)).collect(),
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

    /// What outranks a base's policy, for a coordinator that reads that policy itself.
    pub fn above_the_base(&self) -> Self {
        Self { file: Layer::new(), base: Layer::new(), ..self.clone() }
    }

    /// The value that wins for each key that is set.
    pub(super) fn values(&self) -> Layer {
        let layers = [&self.file, &self.base, &self.environment, &self.flags];
        layers.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn resolve(&self) -> Result<Settings> {
        let values = self.values();
        let known_policy: Vec<String> = default_policy()?.into_keys().collect();
        let (policy_values, operator_values): (Layer, Layer) =
            values.into_iter().partition(|(key, _)| known_policy.contains(key));
        operator_values.iter().try_for_each(|(key, value)| check_known(key, value, &known_policy))?;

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

fn toml_layer(name: &str, file: &str) -> Result<Layer> {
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

fn flatten(prefix: &str, table: config::Map<String, Value>, source: &str, layer: &mut Layer) {
    for (key, value) in table {
        match value.kind {
            ValueKind::Table(inner) => flatten(&format!("{prefix}{key}."), inner, source, layer),
            kind => drop(layer.insert(format!("{prefix}{key}"), Value::new(Some(&source.to_owned()), kind))),
        }
    }
}

/// One value, but for a variable that holds several headers.
fn values_in(name: &str, text: &str) -> Vec<Result<(String, Value)>> {
    let header = |table: &str, (header, value): (String, String)| {
        Ok((format!("{table}.{header}"), Value::new(Some(&name.to_owned()), value)))
    };
    match variable(name, text) {
        Some(Ok((key, _))) if key.ends_with(".headers") => match headers_in(text) {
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
    let words = match field {
        _ if field != "command" && !LIST_KEYS.contains(&field) => {
            return Some(Ok((key, Value::new(Some(&name.to_owned()), text))));
        }
        _ if text.starts_with('[') => serde_json::from_str(text).ok(),
        "command" => shlex::split(text),
        _ => Some(text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect()),
    };
    let invalid = || Error::config(format!(r#"{name} is not a list; write it like ["one", "two"]"#));
    Some(words.map(|words: Vec<String>| (key, Value::new(Some(&name.to_owned()), words))).ok_or_else(invalid))
}

pub(super) fn default_policy() -> Result<Layer> {
    toml_layer("default", &toml::to_string(&Policy::default()).map_err(Error::config)?)
}

fn check_known(key: &str, value: &Value, policy_keys: &[String]) -> Result<()> {
    let (table, fields) = match key.split('.').collect::<Vec<_>>()[..] {
        ["models", alias, _] => (format!("models.{alias}"), MODEL_KEYS),
        ["forges", name, _] => (format!("forges.{name}"), FORGE_KEYS),
        _ => ("model".to_owned(), MODEL_KEYS),
    };
    let model_keys = fields.iter().map(|field| format!("{table}.{field}"));
    let known: Vec<String> =
        OPERATOR_KEYS.iter().map(ToString::to_string).chain(model_keys).chain(policy_keys.iter().cloned()).collect();
    if is_header(key) || known.iter().any(|known| known == key) {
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
    let nearest = known.iter().map(|known| (strsim::damerau_levenshtein(known, key), known)).min();
    let advice = match nearest.filter(|(distance, _)| *distance <= 3) {
        Some((_, nearest)) => format!("did you mean {}?", spelt(nearest)),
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
                Some("provider") => CHOOSE_PROVIDER.to_owned(),
                Some("effort") => "choose none, minimal, low, medium, high, xhigh or max".to_owned(),
                Some("level") => "choose light, balanced or thorough".to_owned(),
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

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn sources(file: &str, variables: &[(&str, &str)]) -> Result<Sources> {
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
            ("log_format = 'x, expected hunter2'", None, "`log_format` (from config.toml) is invalid"),
            ("\ntoken = hunter2", None, "config.toml is not valid TOML at line 2"),
        ];
        for (file, variable, expected) in cases {
            let message =
                sources(file, variable.as_slice()).and_then(|sources| sources.resolve()).err().unwrap().message;
            assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_repository_cannot_set_the_operators_keys() {
        let mut sources = sources("", &[]).unwrap();
        sources
            .add_base(&[(POLICY_FILE.into(), "depth = 3\nserver = 'http://example.invalid'".into())].into())
            .unwrap();
        let settings = sources.resolve().unwrap();
        assert_eq!((settings.policy.depth, settings.server), (3, None));
    }
}
