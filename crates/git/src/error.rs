//! What can go wrong with git, in words for the user.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use reviewfleet_diff::ParseError;
use reviewfleet_domain::ErrorKind;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git was not found; install git 2.34 or later and put it on the PATH")]
    GitMissing,
    #[error("this version of git is too old; install git 2.34 or later")]
    GitTooOld,
    #[error("{0:?} is not a folder; check the path")]
    NoFolder(PathBuf),
    #[error("{0:?} is not in a git repository; run this in a checkout, or pass a diff")]
    NoRepository(PathBuf),
    #[error(
        "git refuses the repository at {0:?} because another user owns it (dubious ownership); if you trust it, run \
         `git config --global --add safe.directory {0:?}`"
    )]
    DubiousOwnership(PathBuf),
    #[error("{0:?} has no work tree, so nothing in it is uncommitted; run this in a checkout, or compare two commits")]
    NoWorkTree(PathBuf),
    #[error("the current branch has no commit yet; commit first, or review the uncommitted changes")]
    NoCommit,
    #[error(
        "{0:?} names no commit in this repository; check the spelling or `git fetch` it (a branch that only the \
         remote has is called origin/NAME)"
    )]
    UnknownRef(String),
    #[error(
        "no default branch was found (such as origin/HEAD, main or master); name one with --base, or run \
         `git fetch origin` and `git remote set-head origin --auto`"
    )]
    NoDefaultBranch,
    #[error("{base:?} and {head:?} have unrelated histories, so there is no merge base; name another with --base")]
    Unrelated { base: String, head: String },
    #[error(
        "this shallow clone lacks the merge base of {base:?} and {head:?}; run `git fetch --unshallow`, or clone with \
         full history (`fetch-depth: 0` on GitHub Actions, `GIT_DEPTH: 0` on GitLab)"
    )]
    Shallow { base: String, head: String },
    #[error("the repository lacks the object {0}; run `git fetch`, or look for damage with `git fsck`")]
    MissingObject(String),
    #[error("cannot read {path:?}: {cause}; make it readable, or have git ignore it")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot write to the temporary folder: {0}; free some space, or point TMPDIR at a writable folder")]
    TemporaryFolder(io::Error),
    #[error("cannot run git or read its output: {0}; check that `git status` works here")]
    Io(#[from] io::Error),
    #[error("`git {command}` failed: {message}; check the repository with `git status` and `git fsck`")]
    Failed { command: &'static str, message: String },
    #[error("git gave up waiting for the remote after {} s; check the server and the network", .0.as_secs())]
    Stalled(Duration),
    /// Includes a change that is past the limits on size.
    #[error(transparent)]
    Diff(#[from] ParseError),
}

impl Error {
    pub fn is_no_repository(&self) -> bool {
        matches!(self, Self::NoRepository(_))
    }

    pub(crate) fn unexpected_output(command: &'static str) -> Self {
        Self::Failed { command, message: "its output has an unknown form".into() }
    }
}

impl From<Error> for reviewfleet_domain::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Stalled(_) => Self::new(ErrorKind::Unavailable, error),
            _ => Self::input(error),
        }
    }
}
