//! Lists the files that differ, from git's raw diff format.

use bstr::ByteSlice;
use reviewfleet_diff::{MAX_BYTES, MAX_FILES, ParseError};

use crate::Error;
use crate::process::Git;
use crate::scratch::Scratch;

pub const FILE: &str = "100644";
pub const EXECUTABLE: &str = "100755";
pub const SYMLINK: &str = "120000";
pub const SUBMODULE: &str = "160000";
const ABSENT: &str = "000000";

pub struct ChangedPath {
    pub path: Vec<u8>,
    pub renamed_from: Option<Vec<u8>>,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

pub struct Version {
    pub mode: String,
    pub id: String,
}

impl Version {
    /// Git gives no id to content that it has yet to read from the work tree.
    pub fn is_stored(&self) -> bool {
        self.id.bytes().any(|digit| digit != b'0')
    }

    pub fn blob(&self) -> Option<&str> {
        (self.mode != SUBMODULE).then_some(&self.id)
    }
}

/// What changed from one commit or tree to another, with renames.
pub fn between(scratch: &Scratch, old: &str, new: &str) -> Result<Vec<ChangedPath>, Error> {
    // The limit is git's default. It applies only to files that were both edited and given another base name.
    let changes =
        list(scratch.git("diff-tree").args(["-r", "--raw", "-z", "--find-renames", "-l1000", old, new, "--"]))?;
    if changes.len() > MAX_FILES { Err(ParseError::TooManyFiles.into()) } else { Ok(changes) }
}

/// Runs a diff command that has the options `--raw -z`.
pub fn list(git: Git) -> Result<Vec<ChangedPath>, Error> {
    let output = git.bytes_up_to(MAX_BYTES)?;
    if output.len() == MAX_BYTES {
        return Err(ParseError::TooManyFiles.into());
    }
    let mut fields = output.split_str("\0");
    let mut changes = Vec::new();
    while let Some(header) = fields.next().filter(|header| !header.is_empty()) {
        changes.push(entry(header, &mut fields).ok_or_else(|| Error::unexpected_output("diff"))?);
    }
    Ok(changes)
}

/// Reads `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, and the one or two paths after it.
fn entry<'a>(header: &[u8], paths: &mut impl Iterator<Item = &'a [u8]>) -> Option<ChangedPath> {
    let words: Vec<_> = header.to_str().ok()?.strip_prefix(':')?.split(' ').collect();
    let [old_mode, new_mode, old_id, new_id, status] = words[..] else { return None };
    let version = |mode: &str, id: &str| (mode != ABSENT).then(|| Version { mode: mode.into(), id: id.into() });
    let renamed_from = if status.starts_with('R') { Some(paths.next()?.to_vec()) } else { None };
    let path = paths.next()?.to_vec();
    Some(ChangedPath { path, renamed_from, old: version(old_mode, old_id), new: version(new_mode, new_id) })
}
