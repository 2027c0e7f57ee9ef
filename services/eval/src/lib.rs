//! Measures reviews against labelled changes, as a client of the gRPC service.
//!
//! A [`Set`] is read from a file or drawn from a repository's history. A [`Runner`] reviews each of its cases with each
//! [`Setup`], matches the findings to the labels, and adds up the matches in an [`Evaluation`].

mod aacr;
mod blame;
mod budget;
mod commits;
mod evaluation;
mod file;
mod history;
mod inline;
mod matching;
mod review;
mod runner;
mod set;
mod shipped;
mod statistics;
mod subject;
mod text;
mod timing;

pub use blame::write_set;
pub use budget::Budget;
pub use commits::CommitFinder;
pub use evaluation::{CaseResult, Evaluation};
use evaluation::{Run, Score, Spending, Status};
use inline::InlineFiles;
use matching::Matches;
pub use runner::{Connect, Connection, Runner, Setup, no_model};
pub use set::Set;
use set::{Address, Case, Change, Label, LineSpan};
use statistics::Share;
use subject::Subject;
pub use text::render;
