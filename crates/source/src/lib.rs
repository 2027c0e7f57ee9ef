//! Reads a change from git, and redacts it.

mod git;
mod redact;

pub use git::{Comparison, Error, Mark, Range, Repository, normalize_url};
pub use redact::{Credential, REDACTED, redact, redact_text};
