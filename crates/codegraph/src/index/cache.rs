//! Files of records, each record under the id of a blob. No failure here is an error: the work is just done again.
//!
//! A file is replaced whole by a rename, and starts with a checksum. So processes need no lock, the worst that a race
//! does is to lose some records, and a damaged file reads as an empty one.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use reviewfleet_domain::digest;
use xxhash_rust::xxh3::xxh3_64;

use crate::Tree;

/// Raise this when `syntax`, a language or a grammar would read a file differently, or when a record changes its form.
const VERSION: &str = "4";
const MAX_BYTES: u64 = 1 << 30;
const MAX_SHARD_BYTES: u64 = 32 << 20;
/// A smaller file counts as this large, which limits the number of files.
const MIN_SHARD_BYTES: u64 = 64 << 10;
const CHECKSUM_BYTES: usize = 8;

pub struct Cache {
    folder: Option<PathBuf>,
    /// It starts each file name, and keeps versions and repositories apart.
    prefix: String,
    has_grown: AtomicBool,
}

/// The content of one file: room for the checksum, then pairs of a key and a value that each follow their length.
pub struct Shard(Vec<u8>);

impl Default for Shard {
    fn default() -> Self {
        Self(vec![0; CHECKSUM_BYTES])
    }
}

impl Shard {
    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        for part in [key, value] {
            self.0.extend((part.len() as u32).to_le_bytes());
            self.0.extend(part);
        }
    }

    pub fn records(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let mut rest = &self.0[CHECKSUM_BYTES..];
        let mut next = move || {
            let (length, tail) = rest.split_first_chunk()?;
            let part;
            (part, rest) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some(part)
        };
        std::iter::from_fn(move || Some((next()?, next()?)))
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    fn checksum(&self) -> [u8; CHECKSUM_BYTES] {
        xxh3_64(&self.0[CHECKSUM_BYTES..]).to_le_bytes()
    }
}

impl Cache {
    pub fn of(tree: &Tree) -> Self {
        let repository = tree.repository.objects.as_os_str().as_encoded_bytes();
        let prefix = digest([VERSION.as_bytes(), env!("CARGO_PKG_VERSION").as_bytes(), repository]);
        Self { folder: tree.cache.as_ref().map(|it| it.join("graph")), prefix, has_grown: AtomicBool::new(false) }
    }

    pub fn is_on(&self) -> bool {
        self.folder.is_some()
    }

    pub fn load(&self, name: &str) -> Shard {
        let read = || {
            let mut file = File::open(self.folder.as_ref()?.join(self.file_name(name))).ok()?;
            let size = file.metadata().ok()?.len();
            let mut shard = Shard(Vec::with_capacity(size.min(MAX_SHARD_BYTES) as usize));
            (&mut file).take(MAX_SHARD_BYTES).read_to_end(&mut shard.0).ok()?;
            // What has gone unused the longest is removed first.
            let _ = file.set_modified(SystemTime::now());
            (*shard.0.first_chunk()? == shard.checksum()).then_some(shard)
        };
        read().unwrap_or_default()
    }

    pub fn store(&self, name: &str, mut shard: Shard) {
        let Some(folder) = self.folder.as_ref().filter(|_| shard.bytes() as u64 <= MAX_SHARD_BYTES) else { return };
        let checksum = shard.checksum();
        shard.0[..CHECKSUM_BYTES].copy_from_slice(&checksum);
        let _ = replace(folder, &self.file_name(name), &shard.0);
        self.has_grown.store(true, Ordering::Relaxed);
    }

    fn file_name(&self, name: &str) -> String {
        format!("{}-{name}", self.prefix)
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let Some(folder) = self.folder.as_ref().filter(|_| self.has_grown.load(Ordering::Relaxed)) {
            trim(folder, MAX_BYTES);
        }
    }
}

fn replace(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
    // Only its owner can read a temporary file.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.persist(folder.join(name))?;
    Ok(())
}

fn trim(folder: &Path, max_bytes: u64) {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len().max(MIN_SHARD_BYTES), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort();
    let mut bytes = 0;
    for (_, size, path) in files.into_iter().rev() {
        bytes += size;
        if bytes > max_bytes {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_files_that_were_used_last_stay() {
        let folder = tempfile::tempdir().unwrap();
        for (name, seconds) in [("new", 3), ("old", 1), ("middle", 2)] {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        trim(folder.path(), 2 * MIN_SHARD_BYTES);
        assert_eq!(["new", "middle", "old"].map(|name| folder.path().join(name).exists()), [true, true, false]);
    }
}
