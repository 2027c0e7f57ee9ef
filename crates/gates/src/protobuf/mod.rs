//! The rules of `buf breaking` in its PACKAGE category, applied to the changed files without their imports.

mod definitions;
mod fields;
mod parse;
mod rules;

use std::collections::HashSet;

use prost_types::FileDescriptorProto;

use crate::{Note, Side, Versions, detect, text};
use definitions::{Definition, Definitions};
use rules::Rules;

pub fn compare(changed: &[Versions]) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut unreadable_words = HashSet::new();
    let (mut old_files, mut new_files) = (Vec::new(), Vec::new());
    for file in changed {
        let [before, after] = Side::BOTH.map(|side| parse_side(file, side));
        if let (Ok(Some(before)), Ok(Some(after))) = (&before, &after) {
            notes.extend(rules::file(before, after).into_iter().map(|message| Note::broken(&file.path, message)));
        }
        notes.extend([&before, &after].into_iter().filter_map(|side| side.as_ref().err().cloned()));
        match after {
            Ok(after) => {
                old_files.extend(before.ok().flatten());
                new_files.extend(after);
            }
            Err(_) => unreadable_words.extend(words(file.after.as_deref().unwrap_or_default())),
        }
    }
    let (before, after) = (Definitions::of(&old_files), Definitions::of(&new_files));
    let rules = Rules { before: &before, after: &after };
    for old in before.all() {
        let messages = match successor(old, &before, &after) {
            Some(new) => rules.definition(old, new),
            None if went_with_parent(old, &before, &after) => continue,
            // It may have moved into a file that cannot be read, which has a note of its own.
            None if old.name.rsplit('.').next().is_some_and(|name| unreadable_words.contains(name)) => continue,
            None => vec![format!("{} was removed.", old.title())],
        };
        notes.extend(messages.into_iter().map(|message| Note::broken(old.file.name(), message)));
    }
    notes
}

/// Both sides are named by the file's new path, which pairs them across a rename.
fn parse_side(file: &Versions, side: Side) -> Result<Option<FileDescriptorProto>, Note> {
    let bytes = file.bytes_on(side).filter(|_| detect::is_protobuf(file.path_on(side)));
    let parsed = bytes.map(|bytes| parse::parse(&file.path, bytes)).transpose();
    parsed.map_err(|cause| Note::unreadable(&file.path, side, &cause))
}

fn words(bytes: &[u8]) -> HashSet<String> {
    text::decode(bytes).split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect()
}

/// A monorepo can define one name in several modules, so a definition has moved only to a file that lacked it.
fn successor<'a>(old: &Definition, before: &Definitions, after: &'a Definitions) -> Option<&'a Definition<'a>> {
    let moved = || after.named(&old.name).find(|new| before.get(&old.name, new.file.name()).is_none());
    after.get(&old.name, old.file.name()).or_else(moved).filter(|new| new.kind() == old.kind())
}

fn went_with_parent(old: &Definition, before: &Definitions, after: &Definitions) -> bool {
    let parent = before.get(old.scope(), old.file.name());
    parent.is_some_and(|parent| successor(parent, before, after).is_none())
}
