//! Parses, hashes and anchors unified diffs. Nothing here does I/O.

mod anchor;
mod binary;
mod file;
mod parse;
mod quoting;
mod split;
mod write;

pub use anchor::{Anchor, ExcerptLine, Lines};
pub use binary::is_binary;
pub use file::{Change, Content, FileDiff, Hunk, Line, LineKind, NumberedLine};
pub use parse::{MAX_BYTES, MAX_FILES, ParseError, parse};
pub use write::to_patch;
