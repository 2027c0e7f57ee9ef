//! Tests gathering on real repositories.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod commits;
mod filters;
mod missing_objects;
mod rule_files;
