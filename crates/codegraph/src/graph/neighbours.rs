//! Chooses the unchanged files to parse: those likeliest to use a changed symbol, or to define what added lines call.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use reviewfleet_domain::paths::{self, file_name, folder};

use super::changed::ChangedFile;
use super::modules::{Modules, closeness, is_within};
use crate::file_kinds::is_noise;
use crate::index::{Mentions, NameSearch, Source};
use crate::languages::{Feature, Language};
use crate::syntax::{Definition, Kind, Qualifier, Reference, Visibility};

/// The limits on what is parsed. They grow by one file for each changed file, and by twice the bytes of the diff.
const BASE_FILES: usize = 400;
const BASE_BYTES: usize = 2 << 20;
/// These limits apply to each changed file.
const MAX_SYMBOLS: usize = 40;
pub const MAX_CALLEES: usize = 30;
/// These limits apply to each name.
const MAX_USERS: usize = 40;
const MAX_UNLIKELY_USERS: usize = 2;
const MAX_DEFINERS: usize = 5;
const MAX_OVERRIDERS: usize = 12;
/// Of the files that mention a common name, only so many are even ranked.
const MAX_RANKED: usize = 400;

/// The name by which other code uses a definition. For a constructor, that is the name of its type.
pub fn used_name(definition: &Definition) -> &str {
    if definition.is_constructor { &definition.owner } else { &definition.name }
}

/// A file that uses the definition probably has one of these words: its owner, its module or the module above.
pub fn hint_words<'a>(path: &'a str, language: Language, definition: &'a Definition) -> impl Iterator<Item = &'a str> {
    let modules = (language.module_key)(path).rsplit('/').filter(|part| !matches!(*part, "src" | "lib")).take(2);
    [&*definition.owner].into_iter().chain(modules).filter(|word| !word.is_empty())
}

pub fn name_search(changed: &[ChangedFile]) -> NameSearch {
    let mut search = NameSearch::default();
    let defined = changed.iter().flat_map(|file| file.new.iter().flat_map(|outline| &outline.definitions));
    let referred: HashSet<&str> = changed.iter().flat_map(ChangedFile::references).map(|it| &*it.name).collect();
    let shared: HashSet<&str> = defined.map(|it| &*it.name).filter(|name| referred.contains(name)).collect();
    for file in changed {
        for (_, definition) in file.symbols() {
            for name in [used_name(definition)].into_iter().chain(hint_words(file.path(), file.language, definition)) {
                search.mentions_of(file.language, name);
            }
            search.definitions_of(file.language, used_name(definition));
            search.definitions_of(file.language, &definition.owner);
        }
        let between_changed = file.references().filter(|it| shared.contains(&*it.name));
        for reference in file.callees().into_iter().take(MAX_CALLEES).chain(between_changed).chain(file.bases()) {
            search.definitions_of(file.language, &reference.name);
            search.definitions_of(file.language, qualifying_name(reference));
        }
    }
    search
}

fn qualifying_name(reference: &Reference) -> &str {
    match &reference.qualifier {
        Qualifier::Path(path) | Qualifier::Typed(path) => file_name(path),
        _ => "",
    }
}

pub struct Neighbours<'a> {
    pub sources: &'a [Source<'a>],
    pub mentions: &'a Mentions,
    pub modules: &'a Modules<'a>,
}

impl<'a> Neighbours<'a> {
    /// The changed files take turns, so that each gets its likeliest neighbours. They are all of one language.
    pub fn choose(&self, changed: &'a [ChangedFile<'a>], diff_bytes: usize) -> Vec<u32> {
        let mut taken: HashSet<u32> = changed.iter().filter_map(|file| file.source).collect();
        let max_files = BASE_FILES + changed.len();
        let share = (4 * max_files / changed.len().max(1)).min(max_files);
        let wanted_files = changed.iter().map(|file| self.wanted_files(file, &taken, share));
        let (mut chosen, mut room) = (Vec::new(), BASE_BYTES + 2 * diff_bytes);
        for file in in_turns(wanted_files.collect::<Vec<_>>()) {
            let size = self.mentions.size(file);
            if chosen.len() < max_files && size <= room && taken.insert(file) {
                room -= size;
                chosen.push(file);
            }
        }
        chosen.sort_unstable();
        chosen
    }

    fn wanted_files(&self, file: &'a ChangedFile<'a>, changed: &HashSet<u32>, limit: usize) -> Vec<u32> {
        let imports = file.new.iter().flat_map(|outline| &outline.imports).filter_map(|import| {
            let inner = self.modules.find(file.path(), &format!("{}/{}", import.module, import.item));
            inner.filter(|_| !import.item.is_empty()).or_else(|| self.modules.find(file.path(), &import.module))
        });
        let imported: BTreeSet<_> = imports.collect();
        let mut lists = Vec::new();
        let symbols = file
            .symbols()
            .filter(|(_, it)| !it.is_test && (it.visibility == Visibility::Anywhere || file.language.has_headers()));
        for (_, definition) in symbols.take(MAX_SYMBOLS.min(limit)) {
            lists.push(self.users(file, definition, changed));
            lists.push(self.overriders(file, definition));
            lists.push(self.definers(file, &imported, &definition.owner, ""));
            // Whether another file defines the name decides what a use of it means.
            lists.push(self.definers(file, &imported, used_name(definition), &definition.owner));
        }
        for callee in file.bases().chain(file.callees()).take(MAX_CALLEES.min(limit)) {
            let mut imported = imported.clone();
            if let Qualifier::Path(path) | Qualifier::Typed(path) = &callee.qualifier {
                imported.extend([path, folder(path)].into_iter().find_map(|path| self.modules.find(file.path(), path)));
            }
            lists.push(self.definers(file, &imported, &callee.name, qualifying_name(callee)));
            lists.push(self.definers(file, &imported, qualifying_name(callee), ""));
        }
        let mut seen = HashSet::new();
        in_turns(lists).filter(|file| !changed.contains(file) && seen.insert(*file)).take(limit).collect()
    }

    fn users(&self, file: &ChangedFile, definition: &Definition, changed: &HashSet<u32>) -> Vec<u32> {
        let (language, name) = (file.language, used_name(definition));
        let is_ambiguous = |name| self.mentions.definers(language, name).is_some_and(|all| all.len() > MAX_DEFINERS);
        let hint_words =
            hint_words(file.path(), language, definition).filter(|it| *it != &*definition.owner || !is_ambiguous(it));
        let hint_words: Vec<_> = hint_words.map(|word| self.mentions.of(language, word)).collect();
        let all = self.mentions.of(language, name);
        let mut users = self.around(all, file.path()).to_vec();
        if users.len() < all.len() {
            for files in &hint_words {
                let (short, long) = if files.len() < all.len() { (*files, all) } else { (all, *files) };
                let both = short.iter().take(10 * MAX_RANKED).filter(|user| long.binary_search(user).is_ok());
                users.extend(both.take(MAX_RANKED));
            }
            users.sort_unstable();
            users.dedup();
        }
        users.retain(|user| !changed.contains(user) && !is_noise(self.path(*user)));

        let hints = |user: &u32| hint_words.iter().filter(|files| files.binary_search(user).is_ok()).count();
        users.sort_by_cached_key(|user| {
            let (path, hints) = (self.path(*user), hints(user));
            (hints == 0, paths::is_test(path), Reverse(hints), Reverse(closeness(path, file.path())))
        });
        // If many files define the name, a mention without a hint word nearly always means another definition.
        if is_ambiguous(name) {
            users.truncate(users.partition_point(|user| hints(user) > 0) + MAX_UNLIKELY_USERS);
        }
        // The uses of a type or a constant say less than the calls of a function.
        users.truncate(if definition.kind == Kind::Function { MAX_USERS } else { MAX_USERS / 2 });
        users
    }

    /// The files that seem to define a method of this name, and that mention this one's type.
    fn overriders(&self, file: &ChangedFile, definition: &Definition) -> Vec<u32> {
        if definition.owner.is_empty() || definition.is_constructor {
            return Vec::new();
        }
        let definers = self.mentions.definers(file.language, &definition.name).unwrap_or_default();
        let of_owner = self.mentions.of(file.language, &definition.owner);
        let both = self.around(definers, file.path()).iter().copied().filter(|it| of_owner.binary_search(it).is_ok());
        both.filter(|it| !is_noise(self.path(*it))).take(MAX_OVERRIDERS).collect()
    }

    /// The files that seem to define `name`, and that `file` could mean.
    fn definers(&self, file: &ChangedFile, imported: &BTreeSet<&str>, name: &str, owner: &str) -> Vec<u32> {
        let all = self.mentions.definers(file.language, name).unwrap_or_default();
        let owners = self.mentions.definers(file.language, owner).unwrap_or_default();
        let mut definers = Vec::new();
        if all.len() <= MAX_DEFINERS {
            definers.extend(all);
        } else {
            for module in imported.iter().copied().chain([folder(file.path())]) {
                let inside = &all[all.partition_point(|it| self.path(*it) < module)..];
                definers.extend(inside.iter().take(50).take_while(|it| self.path(**it).starts_with(module)));
            }
            // A type of a namespace above this file's needs no import, and is usually in a folder above.
            if file.language.has(Feature::Namespaces) {
                let is_above = |it: &&u32| is_within(file.path(), folder(self.path(**it)));
                definers.extend(self.around(all, file.path()).iter().filter(is_above));
            }
            definers.extend(owners.iter().take(MAX_DEFINERS).filter(|it| all.binary_search(it).is_ok()));
            definers.sort_unstable();
            definers.dedup();
        }
        definers.sort_by_cached_key(|it| {
            let is_imported = imported.contains((file.language.module_key)(self.path(*it)));
            (owners.binary_search(it).is_err(), !is_imported, Reverse(closeness(self.path(*it), file.path())))
        });
        definers.truncate(MAX_DEFINERS);
        definers
    }

    /// The files that sort nearest to a path, which are those of its own and the nearest folders.
    fn around<'f>(&self, files: &'f [u32], path: &str) -> &'f [u32] {
        let middle = files.partition_point(|file| self.path(*file) < path);
        let start = middle.saturating_sub(MAX_RANKED / 2).min(files.len().saturating_sub(MAX_RANKED));
        &files[start..files.len().min(start + MAX_RANKED)]
    }

    fn path(&self, file: u32) -> &'a str {
        self.sources[file as usize].path()
    }
}

/// The first of every list, then the second of every list, and so on.
pub fn in_turns<T>(lists: impl IntoIterator<Item = impl IntoIterator<Item = T>>) -> impl Iterator<Item = T> {
    let mut all: Vec<_> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    all.sort_by_key(|(turn, _)| *turn);
    all.into_iter().map(|(_, item)| item)
}
