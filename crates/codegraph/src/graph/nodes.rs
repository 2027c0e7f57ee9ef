//! The parsed files of one language, and their definitions by name.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use reviewfleet_domain::paths;

use super::changed::ChangedFile;
use super::modules::{Modules, is_within};
use super::symbols::{Edit, Touched};
use crate::file_kinds::is_noise;
use crate::index::{Mentions, Source};
use crate::languages::Language;
use crate::syntax::{Definition, Import, Kind, Outline};

pub struct FileNode<'a> {
    pub path: &'a str,
    pub key: &'a str,
    pub outline: &'a Outline,
    pub imports: HashMap<&'a str, &'a Import>,
    /// Its position among the sources. A node with none is a former version, which holds only what was removed.
    pub source: Option<u32>,
    /// Its position among the changed files.
    pub changed: Option<usize>,
    pub is_test: bool,
    pub is_header: bool,
    /// Whether it is a mock, a fixture, a bundle or the like.
    pub is_noise: bool,
    names: OnceCell<HashSet<&'a str>>,
}

impl<'a> FileNode<'a> {
    /// The names that it refers to.
    pub fn names(&self) -> &HashSet<&'a str> {
        self.names.get_or_init(|| self.outline.references.iter().map(|it| &*it.name).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    pub node: usize,
    pub definition: usize,
}

pub struct Graph<'a> {
    pub language: Language,
    pub sources: &'a [Source<'a>],
    pub mentions: &'a Mentions,
    pub modules: &'a Modules<'a>,
    pub changed: &'a [ChangedFile<'a>],
    pub nodes: Vec<FileNode<'a>>,
    pub parsed: HashSet<u32>,
    /// The nodes of each changed file, as it is and as it was.
    versions: Vec<(Option<usize>, Option<usize>)>,
    by_key: HashMap<&'a str, Vec<usize>>,
    /// Sorted by name, and then by the key of their module.
    symbols: Vec<Symbol>,
}

impl<'a> Graph<'a> {
    pub fn new(
        language: Language,
        (sources, mentions, modules): (&'a [Source<'a>], &'a Mentions, &'a Modules<'a>),
        changed: &'a [ChangedFile<'a>],
        neighbours: impl Iterator<Item = (u32, &'a Outline)>,
    ) -> Self {
        let (mut nodes, mut symbols) = (Vec::new(), Vec::new());
        let mut add = |path, outline: &'a Outline, source, changed, only: Option<Vec<usize>>| {
            let all = || (0..outline.definitions.len()).filter(|it| outline.definitions[*it].can_be_named());
            let (node, definitions) = (nodes.len(), only.unwrap_or_else(|| all().collect()));
            symbols.extend(definitions.into_iter().map(|definition| Symbol { node, definition }));
            let imports = outline.imports.iter().map(|import| (import.alias.as_str(), import)).collect();
            let (key, is_test) = ((language.module_key)(path), paths::is_test(path));
            let is_header = language.header_extensions.contains(&paths::extension(path));
            let (is_noise, names) = (is_noise(path), OnceCell::new());
            nodes.push(FileNode { path, key, outline, imports, source, changed, is_test, is_header, is_noise, names });
            node
        };
        let mut versions = Vec::new();
        for (index, file) in changed.iter().enumerate() {
            let removed =
                || file.touched.iter().filter(|it| it.edit == Edit::Removed).map(|it| it.definition).collect();
            versions.push((
                file.new.as_ref().map(|new| add(file.path(), new, file.source, Some(index), None)),
                file.old.as_ref().map(|old| add(file.old_path(), old, None, Some(index), Some(removed()))),
            ));
        }
        for (source, outline) in neighbours {
            add(sources[source as usize].path(), outline, Some(source), None, None);
        }
        symbols.sort_by_key(|it| (&nodes[it.node].outline.definitions[it.definition].name, nodes[it.node].key));
        let mut by_key = HashMap::<_, Vec<_>>::new();
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.source.is_some()) {
            by_key.entry(node.key).or_default().push(index);
        }
        let parsed = nodes.iter().filter_map(|node| node.source).collect();
        Self { language, sources, mentions, modules, changed, nodes, parsed, versions, by_key, symbols }
    }

    pub fn definition(&self, symbol: Symbol) -> &'a Definition {
        &self.nodes[symbol.node].outline.definitions[symbol.definition]
    }

    pub fn is_method(&self, symbol: Symbol) -> bool {
        self.definition(symbol).kind == Kind::Function && !self.has_no_owner(symbol)
    }

    /// The path of the file at this position among the sources.
    pub fn source_path(&self, file: u32) -> &'a str {
        self.sources[file as usize].path()
    }

    pub fn node_of(&self, changed: usize) -> Option<usize> {
        self.versions[changed].0
    }

    pub fn symbol_of(&self, changed: usize, touched: &Touched) -> Option<Symbol> {
        let (new, old) = self.versions[changed];
        Some(Symbol { node: if touched.edit == Edit::Removed { old } else { new }?, definition: touched.definition })
    }

    pub fn nodes_at(&self, key: &str) -> &[usize] {
        self.by_key.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn named(&self, name: &str) -> &[Symbol] {
        let rest = &self.symbols[self.symbols.partition_point(|it| *self.definition(*it).name < *name)..];
        &rest[..rest.partition_point(|it| *self.definition(*it).name == *name)]
    }

    pub fn named_in(&self, name: &str, key: &str) -> &[Symbol] {
        let rest = self.named_from(name, key);
        &rest[..rest.partition_point(|it| self.nodes[it.node].key == key)]
    }

    pub fn named_within(&self, name: &str, key: &'a str) -> impl Iterator<Item = Symbol> {
        let key_of = |symbol: &Symbol| self.nodes[symbol.node].key;
        let near = self.named_from(name, key).iter().copied().take_while(move |it| key_of(it).starts_with(key));
        near.filter(move |it| is_within(key_of(it), key))
    }

    /// Whether a file within this module that was not parsed may define the name too.
    pub fn has_unparsed_definer(&self, name: &str, key: &str) -> bool {
        let path = |file: &u32| self.source_path(*file);
        self.mentions.definers(self.language, name).is_none_or(|all| {
            let near =
                all[all.partition_point(|it| path(it) < key)..].iter().take_while(|it| path(it).starts_with(key));
            near.filter(|it| is_within(path(it), key)).any(|it| !self.parsed.contains(it) && !is_noise(path(it)))
        })
    }

    fn named_from(&self, name: &str, key: &str) -> &[Symbol] {
        let all = self.named(name);
        &all[all.partition_point(|it| self.nodes[it.node].key < key)..]
    }
}
