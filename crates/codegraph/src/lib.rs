//! Knows the code around a change: what it uses, what uses it, and the answers to a reviewer's lookups.

mod file_kinds;
mod graph;
mod index;
mod languages;
mod lookup;
mod references;
mod syntax;
mod tree;

pub use tree::{Tree, is_binary};
