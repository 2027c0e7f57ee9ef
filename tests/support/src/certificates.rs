//! A private certificate authority, made anew for each test.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// Both are PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Self {
        // With equal names, one authority's certificate would look like a forgery of another's, not like a stranger's.
        static MADE: AtomicU64 = AtomicU64::new(0);
        let name = format!("Test authority {}", MADE.fetch_add(1, Ordering::Relaxed));
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Valid for a server at localhost or 127.0.0.1, and for a client. `name` is the common name.
    pub fn issue(&self, name: &str) -> Identity {
        let mut params = CertificateParams::new(["localhost", "127.0.0.1"].map(String::from)).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().unwrap();
        Identity { certificate: params.signed_by(&key, &self.0).unwrap().pem(), key: key.serialize_pem() }
    }
}

/// What a server needs for TLS, from an authority of its own.
pub struct TlsFiles {
    pub ca: PathBuf,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl TlsFiles {
    pub fn write(folder: &Path) -> Self {
        let authority = Authority::new();
        let Identity { certificate, key } = authority.issue("server");
        let write = |name: &str, pem: String| {
            fs::write(folder.join(name), pem).unwrap();
            folder.join(name)
        };
        Self {
            ca: write("ca.pem", authority.pem()),
            certificate: write("certificate.pem", certificate),
            key: write("key.pem", key),
        }
    }

    pub fn ca_pem(&self) -> String {
        fs::read_to_string(&self.ca).unwrap()
    }
}

impl Default for Authority {
    fn default() -> Self {
        Self::new()
    }
}
