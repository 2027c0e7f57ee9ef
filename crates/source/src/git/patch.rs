//! Gets the hunks of changed files.
//!
//! Git alone would either call a file binary for one NUL byte or, with `--text`, load and print every video. So the
//! start of each blob is judged here, and git compares two made-up trees that hold only the text, under numbers.

use std::collections::HashSet;

use bstr::ByteSlice;
use reviewfleet_diff::{Change, Content, FileDiff, MAX_BYTES, ParseError, is_binary, parse};

use super::Error;
use super::changes::{Changed, FILE, Version};
use super::objects::Objects;
use super::scratch::Scratch;

/// How much of a file decides whether it is binary.
pub const SAMPLE_BYTES: usize = 256 << 10;
/// Git cannot compare larger texts (`MAX_XDIFF_SIZE`).
const MAX_TEXT_BYTES: u64 = 1023 << 20;

pub fn is_data(sample: &[u8]) -> bool {
    (sample.contains(&0) || str::from_utf8(sample).is_err()) && is_binary(String::from_utf8_lossy(sample).lines())
}

/// One side of a changed file.
#[derive(Clone, Copy)]
enum Side<'a> {
    Absent,
    Data,
    Text { id: &'a str, size: u64 },
}

impl Side<'_> {
    fn text_bytes(self) -> u64 {
        if let Self::Text { size, .. } = self { size } else { 0 }
    }
}

pub fn read(scratch: &Scratch, changes: &[Changed]) -> Result<Vec<FileDiff>, Error> {
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| sample(scratch, changes, |change| change.old.as_ref()));
        let new = sample(scratch, changes, |change| change.new.as_ref());
        (old.join().unwrap_or_else(|_| Err(Error::unexpected_output("cat-file"))), new)
    });
    let (mut old, new) = (old?, new?);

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

    for numbered in parse(&compare_texts(scratch, &old, &new)?)? {
        let file = numbered.path.parse().ok().and_then(|number: usize| files.get_mut(number));
        let file = file.ok_or_else(|| Error::unexpected_output("diff-tree"))?;
        (file.content, file.hunks) = (numbered.content, numbered.hunks);
    }
    Ok(files)
}

/// Everything but the content.
fn describe(changes: &[Changed]) -> Vec<FileDiff> {
    let mut taken: HashSet<String> =
        changes.iter().filter_map(|changed| Some(changed.path.to_str().ok()?.to_owned())).collect();
    let describe_one = |changed: &Changed| {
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
            hunks: Vec::new(),
        }
    };
    changes.iter().map(describe_one).collect()
}

/// One side of every change. Content that stays the same is not read, and counts as absent.
fn sample<'a>(
    scratch: &Scratch,
    changes: &'a [Changed],
    side: fn(&Changed) -> Option<&Version>,
) -> Result<Vec<Side<'a>>, Error> {
    let (positions, ids): (Vec<_>, Vec<_>) = changes
        .iter()
        .enumerate()
        .filter(|(_, change)| change.old.as_ref().map(|old| &old.id) != change.new.as_ref().map(|new| &new.id))
        .filter_map(|(position, change)| Some((position, side(change)?.blob()?)))
        .unzip();
    let mut sides = vec![Side::Absent; changes.len()];
    Objects::new(|name| scratch.git(name)).read(&ids, SAMPLE_BYTES, |index, blob| {
        sides[positions[index]] =
            if is_data(&blob.start) { Side::Data } else { Side::Text { id: ids[index], size: blob.size } };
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
