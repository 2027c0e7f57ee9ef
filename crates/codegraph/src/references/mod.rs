//! Finds who still names a file that has moved, is gone or can no longer be run.
//!
//! The code graph sees only imports, and only in some languages. Scripts, build files and settings name files as text.

mod relative;
mod spellings;

use std::collections::{BTreeMap, HashMap, HashSet};

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
use reviewfleet_diff::{Change, FileDiff};
use reviewfleet_domain::change::{FileFacts, Passage, Related, Relation};
use reviewfleet_domain::paths::{file_name, folder};
use reviewfleet_domain::{Error, Result, data};

use crate::Tree;
use crate::lookup::rank;
use crate::tree::{self, File, Text};
use spellings::{SameNames, Spelling, module_of};

/// A larger file is data, so a stale path in it breaks nothing.
const MAX_REFERRER_BYTES: usize = 512 << 10;
const MAX_SHOWN: usize = 6;
const PASSAGE_BYTES: usize = 600;

/// The files that name one changed file, and the first few of their lines.
#[derive(Default)]
struct Referrers {
    paths: HashSet<String>,
    passages: Vec<Passage>,
}

impl Referrers {
    fn add(&mut self, referrer: &str, text: &Text, before: &[u8]) {
        if self.paths.insert(referrer.to_owned()) && self.passages.len() < MAX_SHOWN {
            let line = before.find_iter("\n").count() as u32 + 1;
            self.passages.extend(text.passage(line..=line, PASSAGE_BYTES));
        }
    }
}

/// The positions of the files that one text can name. The key is the folder that the text must be relative to, if that
/// matters.
type FilesByFolder<'a> = HashMap<Option<&'a str>, Vec<(usize, Spelling)>>;

impl Tree {
    /// Adds the references to the old paths of `wanted` to their facts, in one pass over the repository.
    pub fn add_references(&self, wanted: Vec<(&FileDiff, &mut FileFacts)>) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let found = self.referrers(&wanted.iter().map(|(file, _)| *file).collect::<Vec<_>>())?;
        for ((file, facts), Referrers { mut paths, passages }) in wanted.into_iter().zip(found) {
            let old_path = file.path_before();
            if file.hunks.is_empty() {
                facts.context.retain(|related| is_broken_by_move(related, file, old_path));
                paths.extend(facts.context.iter().map(|related| related.passage.path.clone()));
            }
            let near = file.hunks.first().map_or(1, |hunk| hunk.new_start);
            let related = |passage| Related { relation: Relation::Caller, symbol: old_path.clone(), near, passage };
            facts.context.splice(0..0, passages.into_iter().map(related));
            facts.referrers = u32::try_from(paths.len()).unwrap_or(u32::MAX);
        }
        Ok(())
    }

    fn referrers(&self, changed: &[&FileDiff]) -> Result<Vec<Referrers>> {
        let paths: Vec<&str> = changed.iter().map(|file| file.path_before().as_str()).collect();
        let mut files: Vec<&File> = self.files()?.iter().collect();
        let (texts, meanings): (Vec<String>, Vec<FilesByFolder>) =
            files_by_spelling(&paths, &files).into_iter().unzip();
        let too_many = |_| Error::input("too many files have moved; review the change in parts");
        let finder = AhoCorasick::new(&texts).map_err(too_many)?;
        let moved: HashMap<&str, usize> = changed.iter().map(|file| file.path.as_str()).zip(0..).collect();
        let targets: HashSet<&str> = files.iter().flat_map(|file| [&*file.path, module_of(&file.path)]).collect();
        files.retain(|file| may_refer(&file.path));
        files.sort_by_cached_key(|file| rank(&file.path));

        let mut found: Vec<Referrers> = paths.iter().map(|_| Referrers::default()).collect();
        tree::read(&mut self.repository.blobs(false)?, &files, MAX_REFERRER_BYTES, |index, bytes| {
            if bytes.len() > MAX_REFERRER_BYTES {
                return;
            }
            let referrer = files[index].path.as_str();
            // A file that has moved may itself depend on where it was.
            let own = moved.get(referrer).filter(|&&at| folder(paths[at]) != folder(referrer));
            let own = own.and_then(|&at| Some((at, relative::first_broken(bytes, (paths[at], referrer), &targets)?)));
            let mut hits = Vec::from_iter(own);
            for hit in finder.find_overlapping_iter(bytes) {
                let (text, meanings) = (&texts[hit.pattern().as_usize()], &meanings[hit.pattern().as_usize()]);
                let home = relative::folder_read(text, referrer, &bytes[..hit.end()]);
                let in_home = home.as_deref().and_then(|home| meanings.get(&Some(home)));
                let meant = meanings.get(&None).into_iter().chain(in_home).flatten().filter(|(at, spelling)| {
                    paths[*at] != referrer && spelling.names(paths[*at], &bytes[..hit.start()], &bytes[hit.end()..])
                });
                hits.extend(meant.map(|(at, _)| (*at, hit.start())));
            }
            if let Some(Ok(text)) = (!hits.is_empty()).then(|| Text::new(referrer, bytes)) {
                hits.into_iter().for_each(|(at, start)| found[at].add(referrer, &text, &bytes[..start]));
            }
        })?;
        Ok(found)
    }
}

fn files_by_spelling<'a>(paths: &[&'a str], files: &[&'a File]) -> BTreeMap<String, FilesByFolder<'a>> {
    let same_names = SameNames::new(paths, files.iter().map(|file| file.path.as_str()));
    let mut by_text: BTreeMap<String, FilesByFolder> = BTreeMap::new();
    for (at, path) in paths.iter().enumerate() {
        for spelling in same_names.spellings_of(path) {
            let meanings = by_text.entry(spelling.text.clone()).or_default();
            meanings.entry(spelling.home(path)).or_default().push((at, spelling));
        }
    }
    by_text
}

/// Changelogs and test fixtures are skipped, since they rightly name files that are gone.
fn may_refer(path: &str) -> bool {
    let name = file_name(path).to_ascii_uppercase();
    !["CHANGELOG", "CHANGES", "HISTORY", "NEWS"].iter().any(|word| name.split('.').next() == Some(word))
        && !data::is_among_fixtures(path)
}

/// Whether moving the file breaks this caller. Where a package is a folder, a move within it breaks only callers that
/// name the file.
fn is_broken_by_move(related: &Related, file: &FileDiff, old_path: &str) -> bool {
    let names_it = related.passage.text.contains(file_name(module_of(old_path)));
    let keeps_module = module_of(old_path) == module_of(&file.path);
    let is_moved = file.change == Change::Renamed && !keeps_module;
    matches!(related.relation, Relation::Caller | Relation::Test)
        && is_moved
        && (names_it || folder(old_path) != folder(&file.path))
}
