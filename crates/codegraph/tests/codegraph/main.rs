//! Tests the code graph and lookups on real repositories.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod graph;
mod languages;
mod lookups;
