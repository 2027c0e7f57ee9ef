//! A temporary repository with no settings, attributes, hooks or refs, which can read the user's objects.

use std::fs;

use tempfile::TempDir;

use crate::process::{Git, quote};
use crate::{Error, Repository};

/// `fast-import` is told to leave one pack, and to spend no time on making it small.
const SETTINGS: &str = "[core]
    bare = true
    attributesFile = /dev/null
    compression = 0
    protectNTFS = false
    fsync = none
[fastimport]
    unpackLimit = 0
";
const SHA256_SETTINGS: &str = "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";

pub struct Scratch {
    folder: TempDir,
    borrowed_objects: String,
}

impl Scratch {
    pub fn new(repository: &Repository) -> Result<Self, Error> {
        let mut builder = tempfile::Builder::new();
        // It holds uncommitted files before they are redacted.
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("reviewfleet-").tempdir().map_err(Error::TemporaryFolder)?;
        for name in ["objects", "refs"] {
            fs::create_dir(folder.path().join(name)).map_err(Error::TemporaryFolder)?;
        }
        let scratch = Self { folder, borrowed_objects: quote(repository.objects.as_os_str().as_encoded_bytes()) };
        scratch.write("HEAD", b"ref: refs/heads/none\n")?;
        let format = if repository.is_sha256 { SHA256_SETTINGS } else { "" };
        scratch.write("config", [SETTINGS, format].concat().as_bytes())?;
        Ok(scratch)
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<(), Error> {
        fs::write(self.folder.path().join(name), content).map_err(Error::TemporaryFolder)
    }

    pub fn git(&self, name: &'static str) -> Git {
        self.git_alone(name).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &self.borrowed_objects)
    }

    /// Runs git without the user's objects. Otherwise, writing an object that they have would renew the date of their
    /// copy.
    pub fn git_alone(&self, name: &'static str) -> Git {
        Git::new(self.folder.path(), name)
            .env("GIT_DIR", ".")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_CONFIG_PARAMETERS", "")
    }
}
