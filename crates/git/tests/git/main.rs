//! Tests against real git.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod commits;
mod deadlines;
mod forms;
mod mirrors;
mod reading;
mod series;
mod settings;
mod uncommitted;
