//! Searches every text file.
//!
//! Only a match in the redacted text counts, for the notes too. Otherwise a secret could be guessed letter by letter.

use bstr::Finder;
use reviewfleet_domain::change::Passage;
use reviewfleet_domain::lookup::{Found, MAX_RESULT_BYTES};
use reviewfleet_domain::paths::{self, Risk};
use reviewfleet_domain::text::counted;
use reviewfleet_git::Error;

use crate::Tree;
use crate::graph::in_turns;
use crate::syntax::is_letter;
use crate::tree::{self, File, MAX_FILE_BYTES, Text};

const MAX_TARGET_BYTES: usize = 300;
const MAX_HITS: usize = 40;
/// The search ends once this many files match.
const MAX_FILES: usize = 200;
const FILES_AT_ONCE: usize = 240;

/// The first matches in one file, and how many it has.
struct Hits {
    first: Vec<Passage>,
    count: usize,
}

pub fn literal(tree: &Tree, target: &str) -> Result<Found, Error> {
    search(tree, target, |line| line.find(target))
}

pub fn word(tree: &Tree, target: &str) -> Result<Found, Error> {
    search(tree, target, |line| {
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

fn search(tree: &Tree, target: &str, find: impl Fn(&str) -> Option<usize>) -> Result<Found, Error> {
    if target.trim().is_empty() || target.len() > MAX_TARGET_BYTES || target.contains('\n') {
        return Ok(Found::nothing(&format!("Search for a text of one line, and at most {MAX_TARGET_BYTES} bytes.")));
    }
    let mut files: Vec<&File> = tree.files()?.iter().collect();
    files.sort_by_cached_key(|file| rank(&file.path));

    let (finder, mut blobs) = (Finder::new(target), tree.repository.blobs(false)?);
    let (mut matches, mut unread) = (Vec::new(), files.len());
    for files in files.chunks(FILES_AT_ONCE) {
        tree::read(&mut blobs, files, MAX_FILE_BYTES, |index, bytes| {
            unread -= usize::from(bytes.len() <= MAX_FILE_BYTES || tree::is_binary(bytes));
            if matches.len() < MAX_FILES && finder.find(bytes).is_some() {
                let text = Text::new(&files[index].path, bytes).ok();
                matches.extend(text.and_then(|text| hits(&text, &find)));
            }
        })?;
        if matches.len() == MAX_FILES {
            break;
        }
    }

    let passages = spread(&matches);
    let count: usize = matches.iter().map(|hits| hits.count).sum();
    let all = format!("{} in {}", counted(count, "line"), counted(matches.len(), "file"));
    let mut note = match passages.len() {
        0 => "Nothing matches.".to_owned(),
        shown if matches.len() == MAX_FILES => format!("Showing {shown} of at least {all}. Try a longer text."),
        shown if shown < count => format!("Showing {shown} of {all}."),
        _ => format!("Found {all}."),
    };
    if unread > 0 && matches.len() < MAX_FILES {
        note += &format!(" Not searched: {} (missing or too large).", counted(unread, "file"));
    }
    Ok(Found { passages, note })
}

fn hits(text: &Text, find: impl Fn(&str) -> Option<usize>) -> Option<Hits> {
    let mut lines = text.numbered().filter_map(|(number, line)| Some((number, find(line)?)));
    let first: Vec<_> = lines.by_ref().take(MAX_HITS).filter_map(|(number, at)| text.around(number, at)).collect();
    (!first.is_empty()).then(|| Hits { count: first.len() + lines.count(), first })
}

/// Every file gets its first hit before any gets a second.
fn spread(matches: &[Hits]) -> Vec<Passage> {
    let hits = in_turns(matches.iter().enumerate().map(|(file, it)| it.first.iter().map(move |hit| (file, hit))));
    let mut bytes = 0;
    let fits = |(_, hit): &(usize, &Passage)| {
        bytes += hit.path.len() + hit.text.len();
        bytes <= MAX_RESULT_BYTES
    };
    let mut shown: Vec<_> = hits.take(MAX_HITS).take_while(fits).collect();
    shown.sort_by_key(|(file, _)| *file);
    shown.into_iter().map(|(_, hit)| hit.clone()).collect()
}
