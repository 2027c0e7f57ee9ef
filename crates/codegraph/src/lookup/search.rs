//! Searches the text files that people wrote, or those within a path.
//!
//! Only a match in the redacted text counts, for the notes too. Otherwise a secret could be guessed letter by letter.

use std::ops::RangeInclusive;

use bstr::Finder;
use reviewfleet_domain::change::Passage;
use reviewfleet_domain::lookup::Found;
use reviewfleet_domain::paths::{self, Risk};
use reviewfleet_domain::text::counted;
use reviewfleet_git::{Error, Mark};

use super::with_lines;
use crate::Tree;
use crate::file_kinds::{has_generated_path, is_generated};
use crate::graph::{in_turns, is_within};
use crate::syntax::is_letter;
use crate::tree::{self, File, MAX_FILE_BYTES, Text};

const MAX_TARGET_BYTES: usize = 300;
const MAX_HITS: usize = 40;
const MAX_HITS_BYTES: usize = 6_000;
/// A search can be continued up to this hit.
const MAX_SKIPPED: usize = 1_000;
/// How many generated files a note names.
const MAX_GENERATED: usize = 5;
/// The search ends once this many files match.
const MAX_FILES: usize = 200;
const FILES_AT_ONCE: usize = 240;

/// The first matches in one file, and how many it has.
struct Hits {
    path: String,
    first: Vec<Passage>,
    count: usize,
    line_count: u32,
}

pub fn literal(tree: &Tree, target: &str, within: &str) -> Result<Found, Error> {
    search(tree, target, within, |line| line.find(target))
}

pub fn word(tree: &Tree, target: &str) -> Result<Found, Error> {
    search(tree, target, "", |line| {
        let mut starts = line.match_indices(target).map(|(at, _)| at);
        starts.find(|&at| !line[..at].ends_with(is_letter) && !line[at + target.len()..].starts_with(is_letter))
    })
}

/// Source comes before tests, and those before documents and copies of other people's code.
pub fn rank(path: &str) -> u8 {
    match paths::risk(path) {
        _ if path.split('/').any(|part| matches!(part, "vendor" | "node_modules" | "third_party")) => 4,
        _ if matches!(paths::extension(path), "lock" | "sum" | "map" | "svg") || path.contains("-lock.") => 4,
        Risk::Docs => 3,
        Risk::Test => 2,
        _ if matches!(paths::extension(path), "txt" | "json" | "csv" | "html" | "xml") => 1,
        _ => 0,
    }
}

/// A range after `within` counts the lines of a file, or the hits in a folder.
fn search(tree: &Tree, target: &str, within: &str, find: impl Fn(&str) -> Option<usize>) -> Result<Found, Error> {
    if target.trim().is_empty() || target.len() > MAX_TARGET_BYTES || target.contains('\n') {
        return Ok(Found::nothing(&format!("Search for a text of one line, and at most {MAX_TARGET_BYTES} bytes.")));
    }
    let (within, first, last) = with_lines(within);
    let mut files: Vec<&File> = tree.files()?.iter().filter(|file| is_within(&file.path, within)).collect();
    if files.is_empty() && !within.is_empty() {
        return Ok(Found::nothing("`within` names no tracked file or folder. It takes a whole path, and no pattern."));
    }
    let is_one_file = files.first().is_some_and(|file| file.path == within);
    let (lines, skipped) = if is_one_file { (first..=last, 0) } else { (1..=u32::MAX, first as usize - 1) };
    let skipped = skipped.min(MAX_SKIPPED);
    files.sort_by_cached_key(|file| rank(&file.path));
    let is_named = |path: &str| path == within || has_generated_path(&format!("{within}/"));

    let (finder, mut blobs) = (Finder::new(target), tree.repository.blobs(false)?);
    let (mut matches, mut generated, mut unread) = (Vec::new(), Vec::new(), files.len());
    for files in files.chunks(FILES_AT_ONCE) {
        tree::read(&mut blobs, files, MAX_FILE_BYTES, |index, bytes| {
            unread -= usize::from(bytes.len() <= MAX_FILE_BYTES || tree::is_binary(bytes));
            if matches.len() == MAX_FILES || finder.find(bytes).is_none() {
                return;
            }
            let path = files[index].path.as_str();
            let found = || hits(path, &Text::new(path, bytes).ok()?, &lines, skipped + MAX_HITS, &find);
            if is_named(path) || !is_generated(path, bytes) {
                matches.extend(found());
            } else if generated.len() <= MAX_GENERATED {
                generated.extend(found().map(|hits| hits.path));
            }
        })?;
        if matches.len() == MAX_FILES {
            break;
        }
    }
    let is_complete = matches.len() < MAX_FILES;
    let paths: Vec<_> = matches.iter().map(|hits| hits.path.clone()).filter(|path| !is_named(path)).collect();
    // A partial clone can lack the attributes, and the hits are worth having without them.
    let marked = tree.repository.clone().offline().marked(&tree.merge_base, &paths).unwrap_or_default();
    let is_marked = |hits: &mut Hits| marked.get(&hits.path) == Some(&Mark::Generated);
    generated.extend(matches.extract_if(.., is_marked).map(|hits| hits.path));

    let passages = spread(&matches, skipped);
    let count: usize = matches.iter().map(|hits| hits.count).sum();
    let all = format!("{} in {}", counted(count, "line"), counted(matches.len(), "file"));
    let mut note = match passages.len() {
        _ if count == 0 => "Nothing matches.".to_owned(),
        shown if !is_complete => format!("Showing {shown} of at least {all}. Try a longer text."),
        shown if shown < count => format!("Showing {shown} of {all}."),
        _ => format!("Found {all}."),
    };
    let next = skipped + passages.len();
    if let Some(shown) = passages.last().filter(|_| next < count && next <= MAX_SKIPPED) {
        let rest = match is_one_file {
            true => format!("{within}:{}-{}", shown.first_line + 1, last.min(matches[0].line_count)),
            false => format!("{}:{}-{count}", if within.is_empty() { "." } else { within }, next + 1),
        };
        note += &format!(" For the next hits, repeat the search with `within` set to `{rest}`.");
    }
    if !generated.is_empty() {
        let places = listed(&generated, MAX_GENERATED);
        note +=
            &format!(" Matches in generated or minified files are left out. To see them, set `within` to {places}.");
    }
    if unread > 0 && is_complete {
        note += &format!(" Not searched: {} (missing or too large).", counted(unread, "file"));
    }
    Ok(Found { passages, note, ..Found::default() })
}

fn hits(
    path: &str,
    text: &Text,
    lines: &RangeInclusive<u32>,
    limit: usize,
    find: impl Fn(&str) -> Option<usize>,
) -> Option<Hits> {
    let lines = text.numbered().filter(|(number, _)| lines.contains(number));
    let mut found = lines.filter_map(|(number, line)| Some((number, find(line)?)));
    let first: Vec<_> = found.by_ref().take(limit).filter_map(|(number, at)| text.around(number, at)).collect();
    let count = first.len() + found.count();
    (count > 0).then(|| Hits { path: path.to_owned(), first, count, line_count: text.line_count() })
}

/// Every file gets its first hit before any gets a second.
fn spread(matches: &[Hits], skipped: usize) -> Vec<Passage> {
    let hits = in_turns(matches.iter().enumerate().map(|(file, it)| it.first.iter().map(move |hit| (file, hit))));
    let mut bytes = 0;
    let fits = |(_, hit): &(usize, &Passage)| {
        bytes += hit.path.len() + hit.text.len();
        bytes <= MAX_HITS_BYTES
    };
    let mut shown: Vec<_> = hits.skip(skipped).take(MAX_HITS).take_while(fits).collect();
    shown.sort_by_key(|(file, _)| *file);
    shown.into_iter().map(|(_, hit)| hit.clone()).collect()
}

pub fn listed(places: &[String], limit: usize) -> String {
    let quoted: Vec<_> = places.iter().take(limit).map(|place| format!("`{place}`")).collect();
    quoted.join(", ") + if places.len() > limit { " and others" } else { "" }
}
