//! Measures reviews against labelled changes. Nothing here does I/O.
//!
//! A [`Set`] is read from a file or drawn from a repository's [`history`]. [`mark`] matches one review's findings to
//! the labels of its case, and an [`Evaluation`] adds those up.

mod aacr;
mod evaluation;
mod file;
pub mod history;
mod listing;
mod matching;
mod set;
mod shipped;
mod statistics;
mod subject;

pub use evaluation::{Allowance, CaseResult, Comparison, Evaluation, Run, Score, Status};
pub use listing::Listing;
pub use matching::{Extra, Hit, Marks, Miss, mark};
pub use set::{Address, Case, Change, Label, LineSpan, Set};
pub use statistics::Share;
pub use subject::Subject;
