//! Gets the hunks of changed files.
//!
//! Git alone would either call a file binary for one NUL byte or, with `--text`, load and print every video. So the
//! start of each blob is judged here, and git compares two made-up trees that hold only the text, under numbers.
//! Git cannot compare UTF-16, so it is given a copy in UTF-8.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use reviewfleet_diff::{Change, Content, Encoding, FileDiff, MAX_BYTES, ParseError, decode, is_data, is_utf16, parse};

use crate::Error;
use crate::changes::{ChangedPath, FILE, Version};
use crate::objects::Objects;
use crate::scratch::Scratch;

/// How much of a file decides whether it is binary.
pub const SAMPLE_BYTES: usize = 256 << 10;
/// Git cannot compare larger texts (`MAX_XDIFF_SIZE`).
const MAX_TEXT_BYTES: u64 = 1023 << 20;

/// One side of a changed file.
#[derive(Clone, Copy)]
enum Side<'a> {
    Absent,
    Data,
    Text { id: &'a str, size: u64, encoding: Encoding },
}

impl Side<'_> {
    fn text_bytes(self) -> u64 {
        if let Self::Text { size, .. } = self { size } else { 0 }
    }

    fn encoding(self) -> Option<Encoding> {
        if let Self::Text { encoding, .. } = self { Some(encoding) } else { None }
    }
}

pub fn read(scratch: &Scratch, changes: &[ChangedPath]) -> Result<Vec<FileDiff>, Error> {
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| sample(scratch, changes, |change| change.old.as_ref()));
        let new = sample(scratch, changes, |change| change.new.as_ref());
        (old.join().unwrap_or_else(|_| Err(Error::unexpected_output("cat-file"))), new)
    });
    let (mut old, mut new) = (old?, new?);

    let mut files = describe(changes);
    let mut least_bytes = 0;
    for ((file, old), &new) in files.iter_mut().zip(&mut old).zip(&new) {
        // What the file becomes decides, so that source code is read even where it replaces data.
        if matches!(new, Side::Data) || (matches!(old, Side::Data) && new.text_bytes() == 0) {
            (file.content, *old) = (Content::Binary, Side::Absent);
        }
        least_bytes += old.text_bytes().abs_diff(new.text_bytes());
        if least_bytes > MAX_BYTES as u64 || old.text_bytes().max(new.text_bytes()) > MAX_TEXT_BYTES {
            return Err(ParseError::TooLarge.into());
        }
    }

    let copies = utf8_copies(scratch, old.iter().chain(&new))?;
    for side in old.iter_mut().chain(&mut new) {
        if let Side::Text { id, encoding, .. } = side
            && let Some((copy, of_whole)) = copies.get(*id)
        {
            (*id, *encoding) = (copy, *of_whole);
        }
    }

    for numbered in parse(&compare_texts(scratch, &old, &new)?)? {
        let file = numbered.path.parse().ok().and_then(|number: usize| files.get_mut(number));
        let file = file.ok_or_else(|| Error::unexpected_output("diff-tree"))?;
        (file.content, file.form, file.hunks) = (numbered.content, numbered.form, numbered.hunks);
    }
    for ((file, old), new) in files.iter_mut().zip(old).zip(new).filter(|((file, _), _)| file.content == Content::Text)
    {
        // The start of a file can be valid where its hunks are not, and the other way round.
        let of = |side: Side, of_hunks| side.encoding().map(|it| if it == Encoding::Utf8 { of_hunks } else { it });
        let (old, new) = (of(old, file.form.encodings.0), of(new, file.form.encodings.1));
        file.form.encodings = old.or(new).zip(new.or(old)).unwrap_or_default();
    }
    Ok(files)
}

/// Stores each UTF-16 text as UTF-8. By the id of the original, gives the copy's id and the original's encoding.
fn utf8_copies<'a>(
    scratch: &Scratch,
    sides: impl Iterator<Item = &'a Side<'a>>,
) -> Result<HashMap<String, (String, Encoding)>, Error> {
    let ids = sides.filter_map(|side| match side {
        Side::Text { id, encoding, .. } if encoding.is_utf16() => Some(*id),
        _ => None,
    });
    let (ids, mut encodings): (Vec<_>, Vec<_>) = (ids.collect(), Vec::new());
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    Objects::new(|name| scratch.git(name)).read(&ids, MAX_BYTES + 1, |index, blob| {
        if blob.start.len() > MAX_BYTES {
            return Err(ParseError::TooLarge.into());
        }
        let (text, encoding) = decode(&blob.start);
        encodings.push(encoding);
        scratch.write(&format!("copy-{index}"), text.as_bytes())
    })?;
    let git = scratch.git_alone("hash-object").args(["-w", "--no-filters", "--stdin-paths"]);
    let copies = git.feed(|input| (0..ids.len()).try_for_each(|index| Ok(writeln!(input, "copy-{index}")?)))?;
    let copies = copies.lines().map(|id| id.to_str_lossy().into_owned());
    Ok(ids.into_iter().map(String::from).zip(copies.zip(encodings)).collect())
}

/// Everything but the content.
fn describe(changes: &[ChangedPath]) -> Vec<FileDiff> {
    let mut taken: HashSet<String> =
        changes.iter().filter_map(|changed| Some(changed.path.to_str().ok()?.to_owned())).collect();
    let describe_one = |changed: &ChangedPath| {
        let mut path = changed.path.to_str_lossy().into_owned();
        // Two names that are not UTF-8 can decode alike, and one file must not stand in for the other.
        if !changed.path.is_utf8() && !taken.insert(path.clone()) {
            path = changed.path.escape_ascii().to_string();
        }
        let change = match (&changed.old, &changed.new, &changed.renamed_from) {
            (None, ..) => Change::Added,
            (_, None, _) => Change::Deleted,
            (.., Some(_)) => Change::Renamed,
            _ => Change::Modified,
        };
        let has_blob = changed.old.iter().chain(&changed.new).any(|version| version.blob().is_some());
        let versions = changed.old.as_ref().zip(changed.new.as_ref()).filter(|(old, new)| old.mode != new.mode);
        FileDiff {
            path,
            old_path: changed.renamed_from.as_ref().map(|path| path.to_str_lossy().into_owned()),
            change,
            content: if has_blob { Content::Text } else { Content::Submodule },
            mode_change: versions.map(|(old, new)| (old.mode.clone(), new.mode.clone())),
            ..FileDiff::default()
        }
    };
    changes.iter().map(describe_one).collect()
}

/// One side of every change. Content that stays the same is not read, and counts as absent.
fn sample<'a>(
    scratch: &Scratch,
    changes: &'a [ChangedPath],
    side: fn(&ChangedPath) -> Option<&Version>,
) -> Result<Vec<Side<'a>>, Error> {
    let (positions, ids): (Vec<_>, Vec<_>) = changes
        .iter()
        .enumerate()
        .filter(|(_, change)| change.old.as_ref().map(|old| &old.id) != change.new.as_ref().map(|new| &new.id))
        .filter_map(|(position, change)| Some((position, side(change)?.blob()?)))
        .unzip();
    let mut sides = vec![Side::Absent; changes.len()];
    Objects::new(|name| scratch.git(name)).read(&ids, SAMPLE_BYTES, |index, blob| {
        // The end of a sample may be the middle of a character.
        let is_cut = blob.size > SAMPLE_BYTES as u64;
        let judged = if is_cut { blob.start.iter().rposition(u8::is_ascii).unwrap_or(0) } else { blob.start.len() };
        let encoding = if is_utf16(&blob.start) { Encoding::Utf16 } else { decode(&blob.start[..judged]).1 };
        sides[positions[index]] =
            if is_data(&blob.start) { Side::Data } else { Side::Text { id: ids[index], size: blob.size, encoding } };
        Ok(())
    })?;
    Ok(sides)
}

fn compare_texts(scratch: &Scratch, old: &[Side], new: &[Side]) -> Result<Vec<u8>, Error> {
    scratch.write("old", &numbered_tree(old)?)?;
    scratch.write("new", &numbered_tree(new)?)?;
    let trees = scratch.git_alone("hash-object").args(["-w", "-t", "tree", "--no-filters", "old", "new"]).text()?;
    let git = scratch.git("diff-tree").args(["--patch", "--text", "--unified=3", "--full-index"]);
    git.args(trees.lines()).env("GIT_FLUSH", "0").bytes_up_to(MAX_BYTES + 1)
}

/// A tree object in which each text is named by its position. Zeros in front keep the names sorted.
fn numbered_tree(sides: &[Side]) -> Result<Vec<u8>, Error> {
    let mut tree = Vec::new();
    for (position, side) in sides.iter().enumerate() {
        if let Side::Text { id, .. } = side {
            tree.extend_from_slice(format!("{FILE} {position:07}\0").as_bytes());
            tree.extend(hex::decode(id).map_err(|_| Error::unexpected_output("diff-tree"))?);
        }
    }
    Ok(tree)
}
