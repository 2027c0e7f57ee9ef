//! The certificates and keys of `[tls]`. Each is the path of a PEM file.

use std::path::PathBuf;
use std::sync::Arc;

use reviewfleet_coordinator::Tls;
use reviewfleet_domain::{Error, Result};
use serde::Deserialize;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use crate::reload;

#[derive(Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct TlsSettings {
    /// The coordinator's chain. It then serves only TLS on `listen`.
    pub certificate: Option<PathBuf>,
    /// Its key.
    pub key: Option<PathBuf>,
    /// The coordinator then demands a client certificate from these authorities, besides a token.
    pub client_ca: Option<PathBuf>,
    /// The authorities that a client trusts. Default: The system's
    pub server_ca: Option<PathBuf>,
    /// A client's chain.
    pub client_certificate: Option<PathBuf>,
    /// Its key.
    pub client_key: Option<PathBuf>,
    /// The private authority of a `rediss://` server.
    pub redis_ca: Option<PathBuf>,
    /// Likewise, for `amqps://`.
    pub amqp_ca: Option<PathBuf>,
}

impl TlsSettings {
    /// `None` for a coordinator that speaks plain HTTP.
    pub fn for_coordinator(&self) -> Result<Option<Tls>> {
        let files: Vec<PathBuf> =
            [&self.certificate, &self.key, &self.client_ca].into_iter().flatten().cloned().collect();
        let settings = self.clone();
        (!files.is_empty()).then(|| reload::watch_files("certificate", files, move || settings.server())).transpose()
    }

    fn server(&self) -> Result<ServerConfig> {
        let (Some(chain), Some(key)) = (read_pem("certificate", &self.certificate)?, read_pem("key", &self.key)?)
        else {
            return Err(Error::config("a coordinator with TLS needs both `tls.certificate` and `tls.key`"));
        };
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = match read_pem("client_ca", &self.client_ca)? {
            Some(authorities) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates("client_ca", &authorities)?);
                let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
                verifier.build().map_err(|error| unusable("client_ca", &error))?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .map_err(|_| unusable("key", &"it holds no private key, or one that needs a passphrase"))?;
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Error::config)?
            .with_client_cert_verifier(verifier)
            .with_single_cert(certificates("certificate", &chain)?, key)
            .map_err(|error| unusable("key", &format!("it must be the key of `tls.certificate` ({error})")))?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }

    /// `server_ca` takes the place of the system's authorities.
    pub fn for_client(&self) -> Result<ClientTlsConfig> {
        let config = match read_pem("server_ca", &self.server_ca)? {
            Some(authorities) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authorities)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        match (read_pem("client_certificate", &self.client_certificate)?, read_pem("client_key", &self.client_key)?) {
            (Some(certificate), Some(key)) => Ok(config.identity(Identity::from_pem(certificate, key))),
            (None, None) => Ok(config),
            _ => Err(Error::config("`tls.client_certificate` and `tls.client_key` must be set together")),
        }
    }

    pub fn is_set_for_client(&self) -> bool {
        self.server_ca.is_some() || self.client_certificate.is_some()
    }
}

fn certificates(key: &str, pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<std::result::Result<Vec<_>, _>>().ok();
    read.filter(|all| !all.is_empty()).ok_or_else(|| unusable(key, &"it holds no certificate"))
}

fn unusable(key: &str, why: &dyn ToString) -> Error {
    Error::config(format!("`tls.{key}` cannot be used: {}", why.to_string()))
}

/// The text of the file that `tls.KEY` names, if it is set.
pub fn read_pem(key: &str, path: &Option<PathBuf>) -> Result<Option<String>> {
    let Some(path) = path else { return Ok(None) };
    let problem = |why: &dyn ToString| Error::config(format!("`tls.{key}` ({}) {}", path.display(), why.to_string()));
    let bytes = std::fs::read(path).map_err(|error| problem(&format!("cannot be read: {error}")))?;
    let text = reviewfleet_domain::text::as_typed(&String::from_utf8_lossy(&bytes));
    if text.contains("-----BEGIN ") { Ok(Some(text)) } else { Err(problem(&"is not PEM; convert it with openssl")) }
}
