//! Model providers: OpenAI-compatible, Anthropic and a command.
//!
//! A provider sends one request and says what became of it. Retries, the journal and the budget are the worker's.

mod anthropic;
mod call;
mod classify;
mod command;
mod endpoint;
mod failure;
mod http;
mod openai;
mod schema;
mod truncation;

pub use call::{Begun, Charge, Completion, Failure, FailureKind, Finish, Model, Request, Usage};
pub use endpoint::{Endpoint, Provider, connect};
pub use http::is_local;
