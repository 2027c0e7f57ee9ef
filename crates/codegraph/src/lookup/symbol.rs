//! Finds the definitions of a name.

use std::collections::BTreeSet;

use reviewfleet_domain::lookup::{Found, MAX_RESULT_BYTES};
use reviewfleet_domain::text::counted;
use reviewfleet_git::Error;

use super::search;
use crate::Tree;
use crate::file_kinds::is_noise;
use crate::index::{self, Cache, NameSearch, Source};
use crate::syntax::{Definition, MAX_SOURCE_BYTES, is_letter};
use crate::tree::{self, Text};

const MAX_PARSED_FILES: usize = 60;
const MAX_PARSED_BYTES: usize = 3 << 20;
const MAX_SHOWN: usize = 8;
const MAX_COMMENT_LINES: u32 = 12;

/// The target is a name, perhaps after its type or module, as in `Cart.total` or `shop::total()`.
pub fn definitions(tree: &Tree, target: &str) -> Result<Found, Error> {
    let path = target.split(['(', '<']).next().unwrap_or_default();
    let mut parts = path.rsplit(|letter| !is_letter(letter)).filter(|part| !part.is_empty());
    let (Some(name), qualifier) = (parts.next(), parts.next().unwrap_or_default()) else {
        return Ok(Found::nothing("Give the name of a function, a type or a constant."));
    };

    let (cache, mut sources) = (Cache::of(tree), Source::among(tree.files()?));
    sources.retain(|source| source.language.has_grammar());
    let Candidates { sources: candidates, is_complete, missing } = candidates(tree, &cache, &sources, name, qualifier)?;
    let outlines = index::outlines(&tree.repository, &cache, &candidates, false)?;
    let mut found: Vec<(usize, &Definition)> = Vec::new();
    for (file, outline) in outlines.iter().enumerate() {
        found.extend(outline.iter().flat_map(|it| &it.definitions).filter(|it| *it.name == *name).map(|it| (file, it)));
    }
    let is_meant =
        |(file, it): &(usize, &Definition)| *it.owner == *qualifier || has_part(candidates[*file].path(), qualifier);
    if !qualifier.is_empty() && found.iter().any(is_meant) {
        found.retain(is_meant);
    }
    found.sort_by_cached_key(|(file, it)| {
        let path = candidates[*file].path();
        (it.is_local(), is_noise(path), it.is_test, search::rank(path), it.is_prototype)
    });

    let shown = &found[..found.len().min(MAX_SHOWN)];
    let files: Vec<_> = shown.iter().map(|(file, _)| candidates[*file].file).collect();
    let (mut passages, mut ends) = (Vec::new(), Vec::new());
    tree::read(&mut tree.repository_for_lookups().blobs(true)?, &files, MAX_SOURCE_BYTES, |index, bytes| {
        let (text, Definition { first, head, last, .. }) = (Text::new(&files[index].path, bytes).ok(), shown[index].1);
        // A name that is itself a secret must not be confirmed.
        let text = text.filter(|text| text.numbered().any(|(number, line)| number == head.0 && line.contains(name)));
        let lines = head.0.saturating_sub(MAX_COMMENT_LINES).max(*first)..=*last;
        if let Some(passage) = text.and_then(|text| text.passage(lines, MAX_RESULT_BYTES / shown.len().max(2))) {
            let next = passage.first_line + passage.text.lines().count() as u32;
            if next <= *last {
                ends.push(format!("{}:{next}-{last}", passage.path));
            }
            passages.push(passage);
        }
    })?;

    if passages.is_empty() {
        let found = search::word(tree, name)?;
        return Ok(Found {
            note: format!("No definition was parsed, so the word was searched for. {}", found.note),
            ..found
        });
    }
    let all = counted(found.len(), "definition");
    let mut note = match is_complete {
        true if passages.len() == found.len() => format!("Found {all}."),
        true => format!("Showing {} of {all}. Put its type or module before the name.", passages.len()),
        false => format!("Showing {} of at least {all}. Put its type or module before the name.", passages.len()),
    };
    if missing > 0 {
        note += &format!(" Not searched: {} (missing).", counted(missing, "file"));
    }
    let unshown = found[shown.len()..].iter();
    ends.extend(unshown.map(|(file, it)| format!("{}:{}-{}", candidates[*file].path(), it.head.0, it.last)));
    if !ends.is_empty() {
        note += &format!(" For the rest, ask for read {}.", search::listed(&ends, 2 * MAX_SHOWN));
    }
    Ok(Found { passages, note, ..Found::default() })
}

/// The files to parse.
struct Candidates<'a> {
    sources: Vec<Source<'a>>,
    /// Whether they include every searched file that seems to define the name.
    is_complete: bool,
    /// How many files could not be searched, because the repository lacks their content.
    missing: usize,
}

fn candidates<'a>(
    tree: &Tree,
    cache: &Cache,
    sources: &[Source<'a>],
    name: &str,
    qualifier: &str,
) -> Result<Candidates<'a>, Error> {
    let languages: BTreeSet<_> = sources.iter().map(|source| source.language).collect();
    let mut search = NameSearch::default();
    for &language in &languages {
        search.definitions_of(language, name);
        search.mentions_of(language, name);
        search.mentions_of(language, qualifier);
    }
    let mentions = search.find(&tree.repository, cache, sources)?;

    let mut ranked = Vec::new();
    for language in languages {
        let (definers, qualified) =
            (mentions.definers(language, name).unwrap_or_default(), mentions.of(language, qualifier));
        for &file in mentions.of(language, name) {
            let path = sources[file as usize].path();
            let is_qualified = qualified.binary_search(&file).is_ok() || has_part(path, qualifier);
            ranked.push((definers.binary_search(&file).is_err(), !is_qualified, search::rank(path), file));
        }
    }
    ranked.sort_unstable();
    let mut bytes = 0;
    let fitting = ranked.iter().take(MAX_PARSED_FILES).take_while(|(.., file)| {
        bytes += mentions.size(*file);
        bytes <= MAX_PARSED_BYTES
    });
    let chosen: Vec<_> = fitting.map(|(.., file)| sources[*file as usize]).collect();
    let is_complete = ranked.get(chosen.len()).is_none_or(|(only_mentions, ..)| *only_mentions);
    Ok(Candidates { sources: chosen, is_complete, missing: mentions.missing })
}

fn has_part(path: &str, word: &str) -> bool {
    !word.is_empty() && path.split(['/', '.']).any(|part| part == word)
}
