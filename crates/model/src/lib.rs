//! Model providers, their settings, and the catalogue of the models that reviewfleet knows.
//!
//! A provider sends one request and says what became of it. Retries, the journal and the budget are the worker's.

mod anthropic;
mod call;
pub mod catalogue;
mod classify;
mod cloud;
mod command;
mod endpoint;
mod failure;
mod http;
mod ollama;
mod openai;
mod provider;
mod schema;
mod settings;
mod truncation;

pub use call::{Begun, Charge, Completion, Failure, FailureKind, Finish, Model, Request, Usage};
pub use endpoint::{Endpoint, connect, trimmed_secret};
pub use provider::{Provider, vendor_variables};
pub use settings::{Effort, ModelSettings, ResolvedModel, model_specs, parse_headers, parse_time, resolve_models};
