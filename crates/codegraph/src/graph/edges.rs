//! Who uses what changed, and what follows from that for a changed file.

use std::collections::{BTreeSet, HashMap, HashSet};

use reviewfleet_domain::paths::{self, folder};

use super::modules::is_within;
use super::neighbours::{hint_words, used_name};
use super::nodes::{Graph, Symbol};
use super::resolve::is_distinctive;
use super::symbols::{Edit, Touched};
use crate::file_kinds::is_noise;
use crate::languages::Feature;
use crate::syntax::{Definition, Kind, Reference, Usage};

const MAX_UNTESTED: usize = 20;
/// A name that more tests than this mention is taken as tested without a look at which they are.
const MAX_TESTS_COMPARED: usize = 100;
const MAX_MENTIONS_COMPARED: usize = 500;

pub struct Edges<'a> {
    graph: &'a Graph<'a>,
    /// The references to each symbol of a changed file, with their nodes.
    users: HashMap<Symbol, Vec<(usize, &'a Reference)>>,
    /// For each changed file, the others that it refers to.
    uses: Vec<BTreeSet<usize>>,
    /// The test files that mention each changed name.
    tests: HashMap<&'a str, Vec<u32>>,
    /// The parsed files that hold tests beside their code.
    with_inline_tests: Vec<&'a str>,
}

impl<'a> Edges<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let symbols = || graph.changed.iter().flat_map(|file| file.symbols());
        let names: HashSet<&str> = symbols().map(|(_, definition)| used_name(definition)).collect();
        let (mut users, mut uses) = (HashMap::<_, Vec<_>>::new(), vec![BTreeSet::new(); graph.changed.len()]);
        for (index, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.source.is_some()) {
            let mut resolved = HashMap::new();
            for reference in &node.outline.references {
                let is_changed = names.contains(&*reference.name);
                if !is_changed && node.changed.is_none() {
                    continue;
                }
                let key = (&reference.name, &reference.qualifier, reference.usage);
                for &symbol in resolved.entry(key).or_insert_with(|| graph.resolve(index, reference)).iter() {
                    let Some(target) = graph.nodes[symbol.node].changed else { continue };
                    if is_changed {
                        users.entry(symbol).or_default().push((index, reference));
                    }
                    if let Some(user) = node.changed {
                        uses[user].insert(target);
                    }
                }
            }
            // The import of a folder would link to all of its files, whereas the references show which are used.
            if let Some(user) = node.changed.filter(|_| !graph.language.has(Feature::FoldersAreModules)) {
                // An item that was resolved already links to the file that defines it, so files that re-export it are
                // left out.
                let imports = node.outline.imports.iter().filter(|import| graph.imported(index, import, 0).is_none());
                let modules = imports.filter_map(|import| graph.module_of(index, import));
                let imported = modules.flat_map(|module| graph.nodes_at(module)).map(|it| &graph.nodes[*it]);
                let imported = imported.filter(|it| it.is_header || !graph.language.has_headers());
                uses[user].extend(imported.filter_map(|it| it.changed));
            }
        }
        let is_test = |file: &u32| paths::is_test(graph.source_path(*file));
        let tests_of = |name| graph.mentions.of(graph.language, name).iter().copied().filter(is_test);
        let tests = names.into_iter().map(|name| (name, tests_of(name).take(MAX_TESTS_COMPARED + 1).collect()));
        let with_tests = graph.nodes.iter().filter(|node| node.outline.definitions.iter().any(|it| it.is_test));
        Self { graph, users, uses, tests: tests.collect(), with_inline_tests: with_tests.map(|it| it.path).collect() }
    }

    pub fn uses(&self, changed: usize) -> Vec<String> {
        let others = self.uses[changed].iter().filter(|other| **other != changed);
        let paths: BTreeSet<_> = others.map(|other| self.graph.changed[*other].path()).collect();
        paths.into_iter().map(String::from).collect()
    }

    /// The references to a changed symbol. Those to a constructor are the calls of its type.
    pub fn users(&self, changed: usize, touched: &Touched) -> Vec<(usize, &'a Reference)> {
        let Some(symbol) = self.graph.symbol_of(changed, touched) else { return Vec::new() };
        let of = |symbol| self.users.get(symbol).into_iter().flatten().copied();
        let definition = self.graph.definition(symbol);
        if !definition.is_constructor {
            return of(&symbol).collect();
        }
        let types = self.graph.named_in(&definition.owner, self.graph.nodes[symbol.node].key).iter();
        types.flat_map(of).filter(|(_, reference)| reference.usage == Usage::Call).collect()
    }

    /// How many other files use a changed symbol. A file that was not parsed counts if its mention can hardly mean
    /// anything else.
    pub fn dependants(&self, changed: usize) -> u32 {
        let (graph, file) = (self.graph, &self.graph.changed[changed]);
        let mut files = HashSet::new();
        for (touched, definition) in file.symbols() {
            let users = self.users(changed, touched);
            files.extend(users.iter().filter_map(|(node, _)| graph.nodes[*node].source));
            let name = used_name(definition);
            let is_used_elsewhere = users.iter().any(|(node, _)| graph.nodes[*node].changed != Some(changed));
            if is_used_elsewhere && self.has_unique_name(definition) {
                let unparsed = graph.mentions.of(graph.language, name).iter().filter(|it| !graph.parsed.contains(it));
                let is_distinctive = is_distinctive(name);
                files.extend(unparsed.filter(|it| is_distinctive || self.is_related(changed, definition, **it)));
            }
        }
        files.iter().filter(|it| Some(**it) != file.source).count() as u32
    }

    /// The folder whose tests could test a changed file, given that of its nearest build file.
    pub fn test_folder<'p>(&'p self, changed: usize, package: &'p str) -> &'p str {
        let path = self.graph.changed[changed].path();
        if self.graph.language.has(Feature::FoldersAreModules) { folder(path) } else { package }
    }

    /// Whether a folder has tests in this language, in files of their own or within a parsed file.
    pub fn has_tests(&self, package: &str) -> bool {
        let graph = self.graph;
        let is_inside = |path: &str| match graph.language.has(Feature::FoldersAreModules) {
            true => folder(path) == package,
            false => is_within(path, package),
        };
        let near = &graph.sources[graph.sources.partition_point(|it| it.path() < package)..];
        let mut near = near.iter().take_while(|it| it.path().starts_with(package));
        near.any(|it| it.language == graph.language && is_inside(it.path()) && paths::is_test(it.path()))
            || self.with_inline_tests.iter().any(|path| is_inside(path))
    }

    /// The changed functions that no test names.
    pub fn untested(&self, changed: usize) -> Vec<String> {
        let (graph, file) = (self.graph, &self.graph.changed[changed]);
        if paths::is_test(file.path()) || is_noise(file.path()) || !graph.language.has_grammar() {
            return Vec::new();
        }
        let named_inline: HashSet<&str> = file.references().filter(|it| it.in_test).map(|it| &*it.name).collect();
        let is_tested = |touched: &Touched, definition: &Definition| {
            let name = used_name(definition);
            let tests = self.tests.get(name).map_or(&[][..], Vec::as_slice);
            let users = self.users(changed, touched);
            // No test names a helper. It is reached through the rest of its file, if tests know of that.
            let is_helper = !users.is_empty() && users.iter().all(|(node, _)| graph.node_of(changed) == Some(*node));
            let home = hint_words(file.path(), graph.language, definition).next();
            named_inline.contains(name)
                || (is_helper && home.is_some_and(|home| self.is_named_by_test(home)))
                || tests.len() > MAX_TESTS_COMPARED
                || tests.iter().any(|it| self.has_unique_name(definition) || self.is_related(changed, definition, *it))
                || users.iter().any(|(node, it)| it.in_test || graph.nodes[*node].is_test)
        };
        let mut symbols: Vec<_> = file.symbols().filter(|(touched, _)| touched.edit != Edit::Removed).collect();
        symbols.retain(|(_, it)| {
            it.kind == Kind::Function && !it.is_test && !it.is_prototype && (!it.is_implicit || it.is_constructor)
        });
        symbols.sort_by_key(|(touched, _)| touched.definition);
        let name =
            |it: &Definition| if it.is_constructor { it.owner.to_string() } else { it.full_name(graph.language) };
        let mut seen = HashSet::new();
        let untested = symbols.into_iter().filter(|(touched, it)| !is_tested(touched, it)).map(|(_, it)| name(it));
        untested.filter(|name| seen.insert(name.clone())).take(MAX_UNTESTED).collect()
    }

    fn is_named_by_test(&self, word: &str) -> bool {
        let mut files = self.graph.mentions.of(self.graph.language, word).iter().rev().take(MAX_MENTIONS_COMPARED);
        files.any(|it| paths::is_test(self.graph.source_path(*it)))
    }

    /// Whether no other file seems to define its name, apart from a header.
    fn has_unique_name(&self, definition: &Definition) -> bool {
        let definers = self.graph.mentions.definers(self.graph.language, used_name(definition));
        definers.is_some_and(|all| all.len() <= if self.graph.language.has_headers() { 2 } else { 1 })
    }

    fn is_related(&self, changed: usize, definition: &Definition, other: u32) -> bool {
        let (graph, path) = (self.graph, self.graph.changed[changed].path());
        let is_mentioned = |word| graph.mentions.of(graph.language, word).binary_search(&other).is_ok();
        folder(graph.source_path(other)) == folder(path)
            || hint_words(path, graph.language, definition).any(is_mentioned)
    }
}
