//! The certificates and keys of `[tls]`. Each is the path of a PEM file.

use std::path::PathBuf;

use reviewfleet_review::{Error, Result};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TlsSettings {
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub client_ca: Option<PathBuf>,
    pub server_ca: Option<PathBuf>,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub redis_ca: Option<PathBuf>,
    pub amqp_ca: Option<PathBuf>,
}

/// The text of the file that `tls.KEY` names, if it is set.
pub fn read_pem(key: &str, path: &Option<PathBuf>) -> Result<Option<String>> {
    let Some(path) = path else { return Ok(None) };
    let problem = |why: &dyn ToString| Error::config(format!("`tls.{key}` ({}) {}", path.display(), why.to_string()));
    let bytes = std::fs::read(path).map_err(|error| problem(&format!("cannot be read: {error}")))?;
    let text = reviewfleet_review::text::as_typed(&String::from_utf8_lossy(&bytes));
    if text.contains("-----BEGIN ") { Ok(Some(text)) } else { Err(problem(&"is not PEM; convert it with openssl")) }
}
