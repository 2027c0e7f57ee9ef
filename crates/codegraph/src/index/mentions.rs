//! Finds the files that mention some names, and those that seem to define them.
//!
//! This is the one step that looks at every source file. A file's record is its size and a 31-bit hash of each of its
//! words, so the cache holds no text. The same records are used with and without a cache, so that answers are too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bstr::ByteSlice;
use reviewfleet_git::{Blobs, Error, Repository};
use xxhash_rust::xxh3::xxh3_64;

use super::cache::Shard;
use super::{Cache, Source, in_parallel};
use crate::languages::Language;
use crate::syntax::{self, MAX_SOURCE_BYTES};
use crate::tree;

const SHARDS: usize = 32;
/// Fewer files than this are read faster than their records are stored.
const MIN_CACHED_FILES: usize = 300;
/// A shard is rewritten only when it lacks more than one in this many of its files, so most pushes write nothing.
const FILES_PER_MISSING: usize = 50;
/// The lowest bit of a hash is set if the file seems to define the word.
const DECLARED: u32 = 1;
const FILTER_BITS: u32 = 16;

/// The names to look for.
#[derive(Default)]
pub struct NameSearch(HashMap<(Language, u32), Vec<u32>>);

/// Files are known by their position among the sources. Every list is sorted.
pub struct Mentions {
    files: HashMap<(Language, u32), Vec<u32>>,
    /// Zero for a file that cannot be parsed.
    sizes: Vec<u32>,
    /// How many files could not be looked at, because the repository lacks their content.
    pub missing: usize,
}

impl NameSearch {
    pub fn definitions_of(&mut self, language: Language, name: &str) {
        self.0.entry((language, hash(name.as_bytes()) | DECLARED)).or_default();
    }

    pub fn mentions_of(&mut self, language: Language, name: &str) {
        self.0.entry((language, hash(name.as_bytes()))).or_default();
    }

    pub fn find(self, repository: &Repository, cache: &Cache, sources: &[Source]) -> Result<Mentions, Error> {
        let mut filter = vec![false; 1 << FILTER_BITS];
        self.0.keys().for_each(|(_, hash)| filter[slot(*hash)] = true);
        let languages: BTreeSet<_> = self.0.keys().map(|(language, _)| *language).collect();
        // Each language has its own shards, so that a change in one language never reads another.
        let mut shards = BTreeMap::<_, Vec<_>>::new();
        for (index, source) in (0..).zip(sources).filter(|(_, it)| languages.contains(&it.language)) {
            shards.entry((source.shard(SHARDS), source.language)).or_default().push(index);
        }
        let is_large = shards.values().map(Vec::len).sum::<usize>() >= MIN_CACHED_FILES;
        let shards = Vec::from_iter(shards);

        let scans = in_parallel(&shards, is_large, |shards| {
            let mut scan = Scan { sources, search: &self, filter: &filter, hits: Vec::new(), sizes: Vec::new() };
            let (mut blobs, mut writer) = (repository.blobs(false)?, RecordWriter::default());
            for ((number, language), files) in shards {
                let name = format!("words-{}-{number}", language.name_in_cache());
                let old = if is_large { cache.load(&name) } else { Shard::default() };
                if let Some(new) = scan.shard(files, &old, &mut blobs, &mut writer)?.filter(|_| is_large) {
                    cache.store(&name, new);
                }
            }
            Ok((scan.hits, scan.sizes))
        })?;

        let mut mentions = Mentions { files: self.0, sizes: vec![0; sources.len()], missing: 0 };
        let scanned: usize = scans.iter().map(|(_, sizes)| sizes.len()).sum();
        mentions.missing = shards.iter().map(|(_, files)| files.len()).sum::<usize>() - scanned;
        for (hits, sizes) in scans {
            for (file, hash) in hits {
                mentions.files.entry((sources[file as usize].language, hash)).or_default().push(file);
            }
            sizes.into_iter().for_each(|(file, size)| mentions.sizes[file as usize] = size);
        }
        for files in mentions.files.values_mut() {
            files.sort_unstable();
            files.dedup();
        }
        Ok(mentions)
    }
}

impl Mentions {
    pub fn of(&self, language: Language, name: &str) -> &[u32] {
        self.files.get(&(language, hash(name.as_bytes()))).map_or(&[], Vec::as_slice)
    }

    /// The files that seem to define a name. `None` if the search did not ask for them.
    pub fn definers(&self, language: Language, name: &str) -> Option<&[u32]> {
        self.files.get(&(language, hash(name.as_bytes()) | DECLARED)).map(Vec::as_slice)
    }

    pub fn size(&self, file: u32) -> usize {
        self.sizes[file as usize] as usize
    }
}

struct Scan<'a> {
    sources: &'a [Source<'a>],
    search: &'a NameSearch,
    /// Rules out nearly every hash faster than a map could.
    filter: &'a [bool],
    hits: Vec<(u32, u32)>,
    sizes: Vec<(u32, u32)>,
}

impl Scan<'_> {
    /// Returns a shard to replace the old one, if that is worth writing.
    fn shard(
        &mut self,
        files: &[u32],
        old: &Shard,
        blobs: &mut Blobs,
        writer: &mut RecordWriter,
    ) -> Result<Option<Shard>, Error> {
        let sources = self.sources;
        let records: HashMap<_, _> = old.records().collect();
        let (mut known, mut missing) = (Vec::new(), Vec::new());
        for &file in files {
            match sources[file as usize].key().and_then(|key| records.get_key_value(key.as_slice())) {
                Some((key, record)) => {
                    self.record(file, record);
                    known.push((key, record));
                }
                None => missing.push(file),
            }
        }

        let (mut new, mut added) = (Shard::default(), 0);
        let unread: Vec<_> = missing.iter().map(|&file| sources[file as usize].file).collect();
        tree::read(blobs, &unread, MAX_SOURCE_BYTES, |index, bytes| {
            let source = sources[missing[index] as usize];
            let record = writer.record(bytes, source.language);
            self.record(missing[index], record);
            if let Some(key) = source.key() {
                new.push(&key, record);
                added += 1;
            }
        })?;
        if added * FILES_PER_MISSING < files.len() {
            return Ok(None);
        }
        known.sort_unstable_by_key(|(key, _)| **key);
        known.dedup_by_key(|(key, _)| **key);
        known.iter().for_each(|(key, record)| new.push(key, record));
        // Records that only other branches need are kept until the shard has grown by half.
        let room = new.bytes() * 3 / 2;
        for (key, record) in old.records().filter(|(key, _)| known.binary_search_by_key(key, |it| *it.0).is_err()) {
            if new.bytes() < room {
                new.push(key, record);
            }
        }
        Ok(Some(new))
    }

    fn record(&mut self, file: u32, record: &[u8]) {
        let language = self.sources[file as usize].language;
        let mut numbers = record.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes));
        self.sizes.push((file, numbers.next().unwrap_or(0)));
        let found = numbers.filter(|hash| self.filter[slot(*hash)] && self.search.0.contains_key(&(language, *hash)));
        self.hits.extend(found.map(|hash| (file, hash)));
    }
}

#[derive(Default)]
struct RecordWriter {
    record: Vec<u8>,
    /// The number of a file beside the last hash that it put in each slot. This drops nearly all repeats.
    seen: Vec<(u32, u32)>,
    files: u32,
}

impl RecordWriter {
    fn record(&mut self, bytes: &[u8], language: Language) -> &[u8] {
        self.record.clear();
        if !syntax::is_source(bytes) {
            return &self.record;
        }
        self.seen.resize(1 << 13, (0, 0));
        self.files += 1;
        self.record.extend((bytes.len() as u32).to_le_bytes());
        let words = syntax::words(bytes).map(|(_, word)| hash(word));
        let declared = bytes.lines().filter_map(|line| syntax::declared_word(line, language));
        words.chain(declared.map(|word| hash(word) | DECLARED)).for_each(|hash| {
            let seen = &mut self.seen[hash as usize % (1 << 13)];
            if *seen != (self.files, hash) {
                *seen = (self.files, hash);
                self.record.extend(hash.to_le_bytes());
            }
        });
        &self.record
    }
}

fn hash(word: &[u8]) -> u32 {
    xxh3_64(word) as u32 & !DECLARED
}

fn slot(hash: u32) -> usize {
    (hash % (1 << FILTER_BITS)) as usize
}
