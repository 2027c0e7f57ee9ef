//! What is known of each blob by itself, and so can be cached by its id: the words in it, and its outline.

mod cache;
mod mentions;
mod outlines;

use std::thread;

use reviewfleet_domain::paths;
use reviewfleet_git::Error;
use xxhash_rust::xxh3::xxh3_64;

use crate::languages::Language;
use crate::tree::File;
pub use cache::Cache;
pub use mentions::{Mentions, NameSearch};
pub use outlines::outlines;

const MAX_WORKERS: usize = 4;

/// A file of code.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: &'a File,
    pub language: Language,
}

impl<'a> Source<'a> {
    pub fn among(files: &'a [File]) -> Vec<Self> {
        files.iter().filter_map(|file| Some(Self { file, language: Language::of(&file.path)? })).collect()
    }

    pub fn path(&self) -> &'a str {
        &self.file.path
    }

    /// The key of its record in the cache. It includes the extension, since one blob can be read by two grammars.
    /// A patched file has no key, and is not cached.
    fn key(&self) -> Option<Vec<u8>> {
        Some([self.file.id()?.as_bytes(), paths::extension(self.path()).as_bytes()].concat())
    }

    /// Files are sharded by folder, since git reads one folder faster in one go, and a change touches few folders.
    fn shard(&self, shards: usize) -> usize {
        (xxh3_64(paths::folder(self.path()).as_bytes()) % shards as u64) as usize
    }
}

/// Divides the items among a few threads if `is_worthwhile`, and returns their results in order.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    is_worthwhile: bool,
    work: impl Fn(&[T]) -> Result<R, Error> + Sync,
) -> Result<Vec<R>, Error> {
    if !is_worthwhile || items.is_empty() {
        return Ok(vec![work(items)?]);
    }
    let workers = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    thread::scope(|scope| {
        let threads: Vec<_> = items.chunks(items.len().div_ceil(workers)).map(|it| scope.spawn(|| work(it))).collect();
        threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
