//! One resolver for every command: defaults, the operator's file, the base's policy, the environment, then flags.

mod explain;
mod models;
mod sources;
mod tls;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;

use reviewfleet_codegraph::Tree;
use reviewfleet_coordinator::{CodeSources, Limits};
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::policy::Policy;
use reviewfleet_domain::{Error, Result};
use reviewfleet_forge::{ForgeSettings, Forges};
use reviewfleet_git::Mirrors;
use serde::Deserialize;

pub use models::ModelSettings;
pub use sources::Sources;
pub use tls::{TlsSettings, read_pem};

/// It holds secrets, so it has no `Debug`.
#[derive(Deserialize)]
#[serde(default)]
pub struct Settings {
    pub model: ModelSettings,
    pub models: BTreeMap<String, ModelSettings>,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    pub concurrency: NonZeroU16,
    pub state_dir: Option<PathBuf>,
    pub repositories: Vec<String>,
    pub forges: BTreeMap<String, ForgeSettings>,
    pub server: Option<String>,
    pub token: Option<String>,
    pub tenants_file: Option<PathBuf>,
    pub limits: Limits,
    pub redis_url: Option<String>,
    pub redis_sentinels: Vec<String>,
    pub redis_may_lose_data: bool,
    pub amqp_url: Option<String>,
    pub tls: TlsSettings,
    pub listen: SocketAddr,
    pub http_listen: Option<SocketAddr>,
    pub otlp_endpoint: Option<String>,
    pub log: Option<String>,
    pub log_format: LogFormat,

    #[serde(skip)]
    pub policy: Policy,
    /// The policy keys that something has set, which is what a client sends to a coordinator.
    #[serde(skip)]
    pub policy_keys: toml::Table,
    /// The level comes from a flag or the environment, and so outranks those of the folders too.
    #[serde(skip)]
    pub is_level_chosen: bool,
    /// The variables of the vendors' own SDKs that are set, such as `ANTHROPIC_API_KEY`.
    #[serde(skip)]
    pub vendor_variables: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: ModelSettings::default(),
            models: BTreeMap::new(),
            max_cost: None,
            max_tokens: None,
            concurrency: const { NonZeroU16::new(8).expect("8 is not 0") },
            state_dir: None,
            repositories: Vec::new(),
            forges: BTreeMap::new(),
            server: None,
            token: None,
            tenants_file: None,
            limits: Limits::default(),
            redis_url: None,
            redis_sentinels: Vec::new(),
            redis_may_lose_data: false,
            amqp_url: None,
            tls: TlsSettings::default(),
            listen: ([127, 0, 0, 1], 7420).into(),
            http_listen: None,
            otlp_endpoint: None,
            log: None,
            log_format: LogFormat::default(),
            policy: Policy::default(),
            policy_keys: toml::Table::new(),
            is_level_chosen: false,
            vendor_variables: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub fn caps(&self) -> AskedCaps {
        AskedCaps { max_cost: self.max_cost, max_tokens: self.max_tokens }
    }

    /// Without the newline that a secret file usually ends in.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref().map(str::trim).filter(|token| !token.is_empty())
    }

    pub fn state_dir(&self) -> Result<PathBuf> {
        let own = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("reviewfleet"));
        let at_home = |path: &PathBuf| {
            path.strip_prefix("~").map_or(Some(path.clone()), |rest| Some(dirs::home_dir()?.join(rest)))
        };
        self.state_dir
            .as_ref()
            .map_or_else(own, at_home)
            .ok_or_else(|| Error::config("there is no home folder; set `state_dir`"))
    }

    pub fn coordinator_options(&self) -> Result<reviewfleet_coordinator::Options> {
        Ok(reviewfleet_coordinator::Options {
            policy: self.policy.clone(),
            models: self.model_specs()?,
            ceiling: self.caps(),
            limits: None,
        })
    }

    pub fn forges(&self) -> Result<Forges> {
        Forges::new(&self.forges, |name| std::env::var(name).ok())
    }

    pub fn graph_cache(&self) -> Option<PathBuf> {
        self.state_dir().ok().map(|folder| folder.join("cache"))
    }

    pub fn sources(&self, checkout: Option<Tree>) -> Result<CodeSources> {
        let mirrors = match self.state_dir() {
            Err(_) if self.repositories.is_empty() => Mirrors::default(),
            folder => Mirrors::new(&folder?.join("mirrors"), &self.repositories),
        };
        Ok(CodeSources::new(mirrors, self.forges()?, self.graph_cache(), checkout))
    }

    pub fn worker_options(&self) -> Result<reviewfleet_worker::Options> {
        let name = uuid::Uuid::new_v4().simple().to_string();
        Ok(reviewfleet_worker::Options { name, concurrency: self.concurrency.get(), models: self.model_offers()? })
    }
}
