//! Reads changes, files and history by running git 2.34 or later.
//!
//! The user's repository is only read, with plumbing commands. Whatever settings or attributes could shape, and
//! whatever writes, runs in a [`scratch::Scratch`] repository that borrows its objects.

mod blame;
mod blobs;
mod changes;
mod compare;
mod conversions;
mod error;
mod history;
mod links;
mod marks;
mod mentions;
mod messages;
mod mirror;
mod mirror_folder;
mod objects;
mod patch;
mod process;
mod progress;
mod refs;
mod remote;
mod repository;
mod scratch;
mod staged;
mod trees;
mod watchdog;
mod work_tree;

pub use blame::{Blamed, Commit};
pub use blobs::{BlobId, Blobs};
pub use compare::{Comparison, Range};
pub use error::Error;
pub use links::LinkedTree;
pub use marks::{Mark, is_normal_path};
pub use mirror::Mirrors;
pub use remote::Remote;
pub use repository::Repository;
pub use staged::Staged;
