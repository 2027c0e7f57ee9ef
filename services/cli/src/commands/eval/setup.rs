//! A set-up: a settings file that outranks the user's own settings and the policy of each case's base.

use std::path::Path;

use config::{File, FileFormat, Source, Value, ValueKind};
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::{Error, Result, text};

use super::{Eval, name_of, read};
use crate::args::Args;
use crate::settings::Sources;

/// A set-up that names another place for the model must not send the user's key there.
const PLACE_KEYS: [&str; 3] = ["model.provider", "model.base_url", "model.command"];
const ACCESS_KEYS: [&str; 5] =
    ["model.provider", "model.base_url", "model.api_key", "model.api_version", "model.max_tokens_field"];
/// Nor is another model's price or size that of the user's own.
const MODEL_KEYS: [&str; 7] = [
    "model.name",
    "model.input_price",
    "model.output_price",
    "model.cache_read_price",
    "model.cache_write_price",
    "model.context_window",
    "model.max_output_tokens",
];

pub struct Setup {
    pub name: String,
    pub sources: Sources,
}

impl Setup {
    /// Each is checked now, so that a mistake in the second does not come to light after the first has paid.
    pub fn all(eval: &Eval, args: &Args, caps: AskedCaps) -> Result<Vec<Self>> {
        let setups = match &eval.setups[..] {
            [] => vec![Self::new("your settings".into(), Vec::new(), args)?],
            files @ ([_] | [_, _]) => files.iter().map(|file| Self::read(file, args)).collect::<Result<_>>()?,
            _ => return Err(Error::input("give `--setup` once or twice")),
        };
        for setup in &setups {
            let checked = setup.check(caps, eval.dry_run);
            checked.map_err(|error| Error { message: format!("{}: {error}", setup.name), ..error })?;
        }
        Ok(setups)
    }

    fn read(file: &Path, args: &Args) -> Result<Self> {
        // This reading reports bad TOML and bad values by the file's name, and quotes no key.
        Sources::read(Some(file), Vec::new())?.resolve()?;
        let table = File::from_str(&text::as_typed(&read(file)?), FileFormat::Toml).collect().map_err(Error::config)?;
        Self::new(name_of(file), table.into_iter().flat_map(|(key, value)| dotted(key, value)).collect(), args)
    }

    fn new(name: String, keys: Vec<(String, Value)>, args: &Args) -> Result<Self> {
        let sets = |wanted: &str| keys.iter().any(|(key, _)| key == wanted);
        let unset = |key: &&'static str| (*key, Value::from(ValueKind::Nil));
        let (moves, mut layer) = (PLACE_KEYS.into_iter().any(sets), Vec::new());
        if moves {
            layer.extend(ACCESS_KEYS.iter().map(unset));
            layer.extend(["model.command", "model.command_env"].map(|key| (key, Vec::<String>::new().into())));
        }
        if moves || sets("model.name") {
            layer.extend(MODEL_KEYS.iter().map(unset));
        }
        if sets("server") && !args.settings().iter().any(|(key, _)| *key == "server") {
            layer.push(unset(&"token"));
        }
        layer.extend(keys.iter().map(|(key, value)| (key.as_str(), value.clone())).chain(args.settings()));
        let sources = Sources::read(args.config.as_deref(), layer)?;
        if sources.resolve()?.server.is_some() && keys.iter().any(|(key, _)| key.starts_with("model")) {
            return Err(Error::config(format!(
                "{name} sets a model, but a fleet uses its own; leave `server` out, or compare only policies there"
            )));
        }
        Ok(Self { name, sources })
    }

    fn check(&self, caps: AskedCaps, dry_run: bool) -> Result<()> {
        let settings = self.sources.resolve()?;
        if settings.server.is_some() {
            return Ok(());
        }
        let model = settings.coordinator_options()?.models.main.ok_or_else(no_model)?;
        caps.under(settings.caps(), [&model])?;
        if dry_run { Ok(()) } else { settings.worker_options().map(drop) }
    }
}

pub fn no_model() -> Error {
    Error::config(
        "there is no model to evaluate; set ANTHROPIC_API_KEY or OPENAI_API_KEY, or `model.provider` and `model.name`",
    )
}

fn dotted(key: String, value: Value) -> Vec<(String, Value)> {
    match value.kind {
        ValueKind::Table(table) => {
            table.into_iter().flat_map(|(inner, value)| dotted(format!("{key}.{inner}"), value)).collect()
        }
        kind => vec![(key, kind.into())],
    }
}
