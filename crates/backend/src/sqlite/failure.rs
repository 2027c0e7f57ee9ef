//! What can go wrong with the file, and what the user can do about it.

use std::path::Path;

use rusqlite::ErrorCode;

use crate::Error;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it has format {0}, which this version does not know")]
    NewerFormat(i64),
    #[error("the field {0:?} cannot be counted on")]
    NotACounter(String),
}

impl Failure {
    fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            _ => None,
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        matches!(
            self.code(),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed)
        )
    }

    pub(super) fn explain(&self, path: &Path) -> Error {
        let path = path.display();
        if self.is_busy() {
            return Error::Unavailable(format!("another process keeps {path} locked"));
        }
        let remedy = match (self, self.code()) {
            (Self::NewerFormat(_), _) => "upgrade reviewfleet",
            (_, Some(ErrorCode::DiskFull)) => "free some space on its disk",
            (Self::NotACounter(_), _) | (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => {
                "move the damaged file away, which forgets the reviews in it"
            }
            (_, Some(ErrorCode::TooBig)) => "review a smaller change",
            _ => "check that its disk has room and that you may write to the file and its folder",
        };
        Error::Refused(format!("cannot use {path}: {self}; {remedy}, or set `state_dir` to another folder"))
    }
}
