//! The code graph around a change.
//!
//! For each language in turn: parse the changed files, find the files that mention their changed symbols,
//! parse the likeliest of those, resolve the references among them all, and pick the lines worth showing.

mod changed;
mod context;
mod edges;
mod inheritance;
mod modules;
mod namespaces;
mod neighbours;
mod nodes;
mod picks;
mod resolve;
mod symbols;

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use reviewfleet_diff::{Change, FileDiff};
use reviewfleet_domain::change::FileFacts;
use reviewfleet_git::Error;
use reviewfleet_redact::redact_text;

use crate::Tree;
use crate::index::{self, Cache, Source};
use crate::languages::Language;
use changed::ChangedFile;
use context::Budget;
use edges::Edges;
pub use modules::{Modules, follow_path, is_within, module_key};
use neighbours::Neighbours;
pub use neighbours::in_turns;
pub use nodes::{Graph, Symbol};
use picks::Picker;
pub use resolve::{Resolved, is_distinctive};

impl Tree {
    /// Fills in what the code graph says of the files that `wanted` accepts. `facts[i]` is about `files[i]`, whose
    /// hunks may be redacted. `merge_base` is what their old lines belong to.
    pub fn add_graph(
        &self,
        files: &[FileDiff],
        facts: &mut [FileFacts],
        merge_base: &str,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let files = files.iter().take(facts.len()).enumerate().filter(|(_, file)| wanted(&file.path));
        let files: Vec<_> = files.filter_map(|(at, file)| Some((at, file, Language::of(&file.path)?))).collect();
        if files.is_empty() {
            return Ok(());
        }
        let (repository, cache, sources) = (&self.repository, Cache::of(self), Source::among(self.files()?));
        let mut changed = changed::read(self, &cache, &sources, &files, merge_base)?;
        changed.sort_by_key(|file| file.language);
        let mentions = neighbours::name_search(&changed).find(repository, &cache, &sources)?;
        self.missing_sources.store(mentions.missing, Ordering::Relaxed);
        let budget = Budget::new(diff_bytes(&changed), changed.len());

        let mut picks = Vec::new();
        for changed in changed.chunk_by(|a, b| a.language == b.language) {
            let language = changed[0].language;
            let gone = changed.iter().filter(|file| matches!(file.diff.change, Change::Deleted | Change::Renamed));
            let former: Vec<_> = gone.map(ChangedFile::old_path).collect();
            let modules = Modules::new(repository, language, self.files()?, &former)?;
            let chosen = Neighbours { sources: &sources, mentions: &mentions, modules: &modules }
                .choose(changed, diff_bytes(changed));
            let unparsed: Vec<_> = chosen.iter().map(|file| sources[*file as usize]).collect();
            let outlines = index::outlines(repository, &cache, &unparsed, false)?;
            let parsed = chosen.iter().zip(&outlines).filter_map(|(file, outline)| Some((*file, outline.as_ref()?)));

            let graph = Graph::new(language, (&sources, &mentions, &modules), changed, parsed);
            let edges = Edges::new(&graph);
            let mut picker = Picker::new(&graph, &edges);
            let mut has_tests = HashMap::new();
            for (index, file) in changed.iter().enumerate() {
                let facts = &mut facts[file.position];
                facts.in_graph = language.has_grammar();
                facts.uses = edges.uses(index);
                facts.dependants = edges.dependants(index);
                let package = edges.test_folder(index, &facts.package).to_owned();
                let has_tests = *has_tests.entry(package).or_insert_with_key(|package| edges.has_tests(package));
                // The tests may be among the files that are missing.
                if has_tests && mentions.missing == 0 {
                    facts.untested = edges.untested(index).iter().map(|name| redact_text(name)).collect();
                }
                picks.push(picker.picks(index, &budget));
            }
        }
        for (file, context) in changed.iter().zip(budget.spend(repository, &sources, &picks)?) {
            facts[file.position].context = context;
        }
        Ok(())
    }
}

fn diff_bytes(changed: &[ChangedFile]) -> usize {
    changed.iter().flat_map(|file| file.diff.numbered()).map(|line| line.text.len() + 2).sum()
}
