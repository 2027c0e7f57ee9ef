//! The one error that users see, the same on the command line and over gRPC.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause and the remedy.
    pub message: String,
    /// Whether the same request may succeed later, with nothing changed.
    pub retryable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ErrorKind {
    Auth,
    /// The token is known, but may not do this.
    Permission,
    /// A submission is past one of the coordinator's limits.
    Limit,
    Credit,
    Input,
    Config,
    NotFound,
    Unavailable,
    /// The store refuses writes, or holds data that this version cannot read.
    Storage,
    Internal,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), retryable: kind == ErrorKind::Unavailable }
    }

    pub fn input(message: impl ToString) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn config(message: impl ToString) -> Self {
        Self::new(ErrorKind::Config, message)
    }
}
