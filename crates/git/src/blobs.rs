//! Lists all the files of a commit, and reads them in bulk.

use std::io::BufRead;

use bstr::ByteSlice;

use crate::objects::Objects;
use crate::scratch::Scratch;
use crate::{Error, Repository, is_normal_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlobId {
    bytes: [u8; 32],
    length: u8,
}

impl BlobId {
    pub(crate) fn from_hex(digits: &[u8]) -> Option<Self> {
        let (mut bytes, length) = ([0; 32], digits.len() / 2);
        hex::decode_to_slice(digits, bytes.get_mut(..length).filter(|bytes| !bytes.is_empty())?).ok()?;
        Some(Self { bytes, length: length as u8 })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl Repository {
    /// The path and the id of every regular file.
    pub fn list_files(&self, commit: &str) -> Result<Vec<(String, BlobId)>, Error> {
        let mut files = Vec::new();
        if commit.is_empty() {
            return Ok(files);
        }
        let git = self.git("ls-tree").args(["-r", "-z", "--full-tree", &self.id_of(commit)?]);
        let (mut process, _, stdout) = git.spawn()?;
        for entry in stdout.split(0) {
            // `MODE blob ID\tPATH`, where the mode of a symlink or a submodule starts otherwise.
            let entry = entry?;
            let Some((header, path)) = entry.split_once_str("\t").filter(|_| entry.starts_with(b"100")) else {
                continue;
            };
            let id = header.rsplit_once_str(" ").and_then(|(_, id)| BlobId::from_hex(id));
            let (id, path) = (id.ok_or_else(|| Error::unexpected_output("ls-tree"))?, path.to_str_lossy());
            if is_normal_path(&path) {
                files.push((path.into_owned(), id));
            }
        }
        process.finish()?;
        Ok(files)
    }

    /// Has a partial clone fetch these files of a commit in one request. Reading them would fetch one at a time.
    pub fn prefetch(&self, commit: &str, pathspecs: &[String]) -> Result<(), Error> {
        self.prefetch_between(self.empty_tree(), commit, pathspecs)
    }

    /// Counting the changed lines makes git get every changed blob in one request.
    pub(crate) fn prefetch_between(&self, old: &str, new: &str, pathspecs: &[String]) -> Result<(), Error> {
        if self.is_partial_clone() {
            self.git("diff-tree")
                .args(["-r", "--shortstat", "--no-renames", old, new, "--"])
                .args(pathspecs)
                .bytes()?;
        }
        Ok(())
    }

    /// Unless `may_fetch`, the blobs that the repository lacks are passed over. A partial clone would fetch them one at
    /// a time, and in a damaged one they must not cost the others.
    pub fn blobs(&self, may_fetch: bool) -> Result<Blobs<'_>, Error> {
        if may_fetch {
            return Ok(Blobs(Objects::new(|name| self.git(name))));
        }
        if !self.is_partial_clone() {
            return Ok(Blobs(Objects::new(|name| self.git(name)).skipping_missing()));
        }
        let scratch = Scratch::new(self)?;
        Ok(Blobs(Objects::new(move |name| scratch.git(name)).skipping_missing()))
    }
}

/// One git process, which starts at the first read.
pub struct Blobs<'a>(Objects<'a>);

impl Blobs<'_> {
    /// Hands `each` the position of every id, with up to `limit` bytes of its blob.
    pub fn read(&mut self, ids: &[BlobId], limit: usize, mut each: impl FnMut(usize, &[u8])) -> Result<(), Error> {
        let ids: Vec<_> = ids.iter().map(|id| hex::encode(id.as_bytes())).collect();
        self.0.read(&ids.iter().map(String::as_str).collect::<Vec<_>>(), limit, |index, blob| {
            each(index, &blob.start);
            Ok(())
        })
    }
}
