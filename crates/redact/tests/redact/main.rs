//! Tests redaction on made-up secrets.

#![allow(clippy::unwrap_used)]

mod command_lines;
mod formats;
mod kubernetes;
mod private_keys;
mod public_values;
mod redaction;
mod secrets;
