//! Model providers: OpenAI-compatible, Anthropic and a command.
//!
//! A provider sends one request and says what became of it. Retries, the journal and the budget are the worker's.

mod call;

pub use call::{Begun, Charge, Completion, Failure, FailureKind, Finish, Model, Request, Usage};
