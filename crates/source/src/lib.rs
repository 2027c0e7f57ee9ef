//! Reads a change and the code around it from git, and redacts them.

mod gather;
mod git;
mod lookup;
mod redact;
mod tree;

pub use gather::{Checkout, redact_change};
pub use git::{Comparison, Error, Mark, Range, Repository, normalize_url};
pub use redact::{Credential, REDACTED, redact, redact_text};
pub use tree::Tree;
