//! A temporary repository that holds a change which was given as text.

use std::collections::BTreeMap;

use tempfile::TempDir;

use crate::process::{Git, quote};
use crate::{Error, Repository};

/// Dropping it deletes the repository.
pub struct Staged {
    pub repository: Repository,
    pub base: String,
    pub head: String,
    _folder: TempDir,
}

impl Staged {
    /// The files before and after, by path. Equal input gives equal commit ids.
    pub fn new(versions: &[BTreeMap<String, String>; 2], title: &str) -> Result<Self, Error> {
        let folder = tempfile::Builder::new().prefix("reviewfleet-").tempdir().map_err(Error::TemporaryFolder)?;
        let git = |name| Git::new(folder.path(), name).env("GIT_DIR", ".");
        git("init").args(["--quiet", "--bare", "--template=", "--initial-branch=main"]).bytes()?;
        git("fast-import").args(["--quiet"]).feed(|input| {
            for (files, message) in versions.iter().zip(["", title]) {
                writeln!(input, "commit refs/heads/main\ncommitter reviewfleet <> 0 +0000")?;
                writeln!(input, "data {}\n{message}\ndeleteall", message.len())?;
                for (path, text) in files {
                    writeln!(input, "M 100644 inline {}\ndata {}\n{text}", quote(path.as_bytes()), text.len())?;
                }
            }
            Ok(())
        })?;
        let repository = Repository::discover(folder.path())?;
        Ok(Self { base: repository.resolve("main~")?, head: repository.resolve("main")?, repository, _folder: folder })
    }
}
