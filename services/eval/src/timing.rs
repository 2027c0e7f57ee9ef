//! What this machine remembers of a review, and the service does not: how long it took.

use std::path::{Path, PathBuf};

use reviewfleet_domain::{Error, ErrorKind, Result, digest};
use serde::{Deserialize, Serialize};

use crate::settings::Settings;

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub review: String,
    /// Over all of its runs. Absent while one is under way, so that a run which is killed leaves it unknown.
    pub seconds: Option<f64>,
}

impl Receipt {
    pub fn path(settings: &Settings, change: &str) -> Result<PathBuf> {
        let folder = settings.state_dir()?.join("eval/receipts");
        std::fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
        Ok(folder.join(format!("{}.json", digest([change, settings.server.as_deref().unwrap_or_default()]))))
    }

    /// A lost or damaged one costs only the time of its review.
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
