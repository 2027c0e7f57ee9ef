//! How long a review took. The service does not record that, so it is kept in a file on this machine.

use std::path::{Path, PathBuf};

use reviewfleet_domain::{Error, ErrorKind, Result, digest};
use serde::{Deserialize, Serialize};

use crate::Connection;

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub review: String,
    /// The sum of all its runs. It is absent during a run, so that a killed run leaves the time unknown.
    pub seconds: Option<f64>,
}

impl Timing {
    pub fn path(connection: &Connection, change: &str) -> Result<PathBuf> {
        let folder = connection.state_dir.join("eval/receipts");
        std::fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
        Ok(folder.join(format!("{}.json", digest([change, connection.server.as_deref().unwrap_or_default()]))))
    }

    /// A lost or damaged file only makes the review's time unknown.
    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        std::fs::write(path, reviewfleet_report::json(self)).map_err(|error| unwritable(path, &error))
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot write {}: {error}; check `state_dir`", path.display()))
}
