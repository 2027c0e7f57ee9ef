//! A set-up: a settings file that overrides the user's own settings and the policy of each case's base.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use config::{Value, ValueKind};
use reviewfleet_api::Submission;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::{Error, Result};
use reviewfleet_eval::{Connect, Connection, Setup, no_model};
use reviewfleet_gather::{Checkout, redact_change};

use super::{Eval, read};
use crate::args::Args;
use crate::settings::{Sources, toml_layer};
use crate::{connect, gather};

/// A set-up that names another address for the model must not send the user's key there.
const ADDRESS_KEYS: [&str; 3] = ["model.provider", "model.base_url", "model.command"];
const ACCESS_KEYS: [&str; 5] =
    ["model.provider", "model.base_url", "model.api_key", "model.api_version", "model.max_tokens_field"];
/// A set-up that names another model must not inherit the prices and limits of the user's.
const MODEL_KEYS: [&str; 7] = [
    "model.name",
    "model.input_price",
    "model.output_price",
    "model.cache_read_price",
    "model.cache_write_price",
    "model.context_window",
    "model.max_output_tokens",
];

struct SetupFile {
    name: String,
    sources: Sources,
}

/// Each is checked now, so that a mistake in the second is found before the first has cost anything.
pub fn all(eval: &Eval, args: &Args, caps: AskedCaps) -> Result<Vec<Arc<dyn Setup>>> {
    let setups = match &eval.setups[..] {
        [] => vec![SetupFile::new("your settings".into(), BTreeMap::new(), args)?],
        files @ ([_] | [_, _]) => files.iter().map(|file| SetupFile::read(file, args)).collect::<Result<_>>()?,
        _ => return Err(Error::input("give `--setup` once or twice")),
    };
    let checked = |setup: SetupFile| match setup.check(caps, eval.dry_run) {
        Ok(()) => Ok(Arc::new(setup) as Arc<dyn Setup>),
        Err(error) => Err(Error { message: format!("{}: {error}", setup.name), ..error }),
    };
    setups.into_iter().map(checked).collect()
}

impl SetupFile {
    fn read(file: &Path, args: &Args) -> Result<Self> {
        // The file is first read on its own, so that a mistake is reported under its name.
        Sources::read(Some(file), Vec::new())?.resolve()?;
        let name = file.display().to_string();
        Self::new(name.clone(), toml_layer(&name, &read(file)?)?, args)
    }

    fn new(name: String, keys: BTreeMap<String, Value>, args: &Args) -> Result<Self> {
        let sets = |key: &str| keys.contains_key(key);
        let unset = |key: &&'static str| (*key, Value::from(ValueKind::Nil));
        let (has_own_address, mut layer) = (ADDRESS_KEYS.into_iter().any(sets), Vec::new());
        if has_own_address {
            layer.extend(ACCESS_KEYS.iter().map(unset));
            layer.extend(["model.command", "model.command_env"].map(|key| (key, Vec::<String>::new().into())));
        }
        if has_own_address || sets("model.name") {
            layer.extend(MODEL_KEYS.iter().map(unset));
        }
        if sets("server") && !args.settings().iter().any(|(key, _)| *key == "server") {
            layer.push(unset(&"token"));
        }
        layer.extend(keys.iter().map(|(key, value)| (key.as_str(), value.clone())).chain(args.settings()));
        let sources = Sources::read(args.config.as_deref(), layer)?;
        if sources.resolve()?.server.is_some() && keys.keys().any(|key| key.starts_with("model")) {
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

impl Setup for SetupFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn gather(&self, checkout: Checkout, mut change: Gathered, use_cache: bool) -> Result<(Submission, Connect)> {
        let (settings, settled) = gather::settle_policy(&mut change, Some(&checkout), &mut self.sources.clone())?;
        let cache = settings.graph_cache().filter(|_| use_cache);
        let tree = checkout.complete(&mut change, &settled.policy, cache.as_deref())?;
        redact_change(&mut change);
        let submission = settings.submission(change);
        let connect = move || {
            let client = connect::for_reviewing(&settings, Some(tree))?;
            let behaviour: Vec<_> =
                [&settings.model].into_iter().chain(settings.models.values()).map(|it| it.behaviour()).collect();
            let own_models = match settings.server {
                Some(_) => serde_json::Value::Null,
                None => serde_json::json!([settings.coordinator_options()?.models, behaviour, settings.concurrency]),
            };
            Ok(Connection { client, server: settings.server.clone(), state_dir: settings.state_dir()?, own_models })
        };
        Ok((submission, Box::new(connect)))
    }
}
