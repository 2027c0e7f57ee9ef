//! Reads a change from git, and redacts it.

mod gather;
mod git;
mod redact;

pub use gather::{Checkout, redact_change};
pub use git::{Comparison, Error, Mark, Range, Repository, normalize_url};
pub use redact::{Credential, REDACTED, redact, redact_text};
