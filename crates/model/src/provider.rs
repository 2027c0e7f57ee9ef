//! The list of providers, and what each of them declares.

use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, Error};

use crate::cloud::{azure, bedrock, vertex};
use crate::{Endpoint, Failure, Model, ModelSettings, anthropic, command, openai};

/// If the environment has the keys of several, the first is chosen.
pub(crate) const PROVIDERS: &[&Provider] = &[
    &anthropic::PROVIDER,
    &openai::PROVIDER,
    &azure::PROVIDER,
    &bedrock::PROVIDER,
    &vertex::PROVIDER,
    &command::PROVIDER,
];

pub struct Provider {
    /// The value of `model.provider`.
    pub name: &'static str,
    /// The variables of the vendor's SDK. They are applied in this order, and the settings override them.
    pub(crate) variables: &'static [Variable],
    pub(crate) default_model: fn(&ModelSettings) -> Option<&str>,
    /// Which of `headers`, `region` and `project` would have no effect, and so are refused.
    pub(crate) unused_keys: &'static [&'static str],
    /// Whether inference may stay in one region, which costs more.
    pub(crate) is_regional: fn(&Endpoint) -> bool,
    pub(crate) connect: fn(&Endpoint) -> Result<Arc<dyn Model>, Failure>,
}

/// The name of an environment variable, what it holds, and how its value is applied.
pub(crate) type Variable = (&'static str, VariableKind, fn(&mut Endpoint, &str));

#[derive(PartialEq)]
pub(crate) enum VariableKind {
    Plain,
    Secret,
    /// A secret that also chooses its provider, if the settings choose none.
    Key,
}

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().copied().find(|provider| provider.name == name)
    }

    pub(crate) fn names() -> Vec<&'static str> {
        PROVIDERS.iter().map(|provider| provider.name).collect()
    }
}

impl<'de> Deserialize<'de> for &'static Provider {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Provider::named(&String::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("unknown provider"))
    }
}

/// The name of each variable that a provider reads, and whether its value is a secret.
pub fn vendor_variables() -> impl Iterator<Item = (&'static str, bool)> {
    PROVIDERS.iter().flat_map(|it| it.variables).map(|(name, kind, _)| (*name, *kind != VariableKind::Plain))
}
