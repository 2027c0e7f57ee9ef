//! Parses, hashes and anchors unified diffs. Nothing here does I/O.

mod file;

pub use file::{Change, Content, FileDiff, Hunk, Line, LineKind, NumberedLine};
