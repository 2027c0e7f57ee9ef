//! Parses files, unless the cache has their outlines.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use reviewfleet_git::{Error, Repository};
use reviewfleet_redact::redact_text;

use super::cache::Shard;
use super::{Cache, Source, in_parallel};
use crate::syntax::{MAX_SOURCE_BYTES, Outline, Parser};
use crate::tree;

const SHARDS: usize = 128;
/// A shard drops its oldest outlines to stay within this size.
const SHARD_BYTES: usize = 512 << 10;
const MIN_FILES_FOR_THREADS: usize = 24;
/// Less source than this is parsed about as fast as its outlines are stored.
const MIN_CACHED_BYTES: usize = 48 << 10;

/// An outline for each source that can be parsed. `may_fetch` lets a partial clone fetch those that it lacks.
pub fn outlines(
    repository: &Repository,
    cache: &Cache,
    sources: &[Source],
    may_fetch: bool,
) -> Result<Vec<Option<Outline>>, Error> {
    let mut outlines: Vec<Option<Outline>> = sources.iter().map(|_| None).collect();
    let mut shards = BTreeMap::<_, Vec<_>>::new();
    for (index, source) in sources.iter().enumerate() {
        shards.entry(source.shard(SHARDS)).or_default().push(index);
    }
    let mut missing = Vec::new();
    for (number, indices) in shards {
        let shard = cache.load(&name(number));
        let records: HashMap<_, _> = shard.records().collect();
        for index in indices {
            match sources[index].key().and_then(|key| postcard::from_bytes(records.get(key.as_slice())?).ok()) {
                Some(outline) => outlines[index] = outline,
                None => missing.push(index),
            }
        }
    }

    let parsed = in_parallel(&missing, missing.len() >= MIN_FILES_FOR_THREADS, |indices| {
        let (mut parser, mut parsed, mut size) = (Parser::default(), Vec::new(), 0);
        let files: Vec<_> = indices.iter().map(|&index| sources[index].file).collect();
        tree::read(&mut repository.blobs(may_fetch)?, &files, MAX_SOURCE_BYTES, |at, bytes| {
            size += bytes.len();
            parsed.push((indices[at], parser.outline(&files[at].path, bytes)));
        })?;
        if cache.is_on() && size >= MIN_CACHED_BYTES {
            store(cache, sources, &parsed);
        }
        Ok(parsed)
    })?;
    for (index, outline) in parsed.into_iter().flatten() {
        outlines[index] = outline;
    }
    Ok(outlines)
}

/// `parsed` is in the order of shards.
fn store(cache: &Cache, sources: &[Source], parsed: &[(usize, Option<Outline>)]) {
    for group in parsed.chunk_by(|a, b| sources[a.0].shard(SHARDS) == sources[b.0].shard(SHARDS)) {
        let mut shard = Shard::default();
        for (index, outline) in group.iter().filter(|(_, outline)| !outline.as_ref().is_some_and(holds_secret)) {
            if let (Some(key), Ok(record)) = (sources[*index].key(), postcard::to_stdvec(outline)) {
                shard.push(&key, &record);
            }
        }
        if shard.records().next().is_none() {
            continue;
        }
        let name = name(sources[group[0].0].shard(SHARDS));
        for (key, record) in cache.load(&name).records() {
            if shard.bytes() + record.len() <= SHARD_BYTES {
                shard.push(key, record);
            }
        }
        cache.store(&name, shard);
    }
}

/// The parser takes a secret outside quotes for a name. No vendor's token is shorter than 16 bytes.
fn holds_secret(outline: &Outline) -> bool {
    let long_names: BTreeSet<_> = outline.names().filter(|name| name.len() >= 16).collect();
    let names = Vec::from_iter(long_names).join("\n");
    !names.is_empty() && redact_text(&names) != names
}

fn name(shard: usize) -> String {
    format!("outlines-{shard}")
}
