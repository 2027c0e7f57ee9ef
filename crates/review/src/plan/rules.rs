//! The base's rule files: which apply to a path, and how much of them a chunk is shown.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use reviewfleet_domain::job::{Chunk, RuleFile};
use reviewfleet_domain::{digest, paths, text};

use super::rule_sources::{self, Reach, RuleSource};

struct Rule {
    file: RuleFile,
    /// Of the text alone, so that an edit to the header voids only the coverage of files that enter or leave its reach.
    hash: String,
    reach: Reach,
}

pub struct Rules<'a> {
    by_folder: HashMap<&'a str, Vec<Rule>>,
    /// A sentence for each file whose patterns cannot be used.
    mistakes: Vec<String>,
}

/// The rule files among `base_files` that apply to a path, the outermost first.
pub fn rule_paths(base_files: &BTreeMap<String, String>, path: &str) -> Vec<String> {
    let rules = Rules::of_base(base_files, |_| false);
    let mut paths: Vec<String> = rules.above(path).map(|rule| rule.file.path.clone()).collect();
    paths.sort_by_cached_key(|path| place(path));
    paths
}

/// Sorts the outermost first.
fn place(path: &str) -> (usize, String) {
    let folder = RuleSource::of(path).map_or(path, |source| source.folder);
    (folder.split_terminator('/').count(), path.to_owned())
}

impl<'a> Rules<'a> {
    pub fn of_base(base_files: &'a BTreeMap<String, String>, excludes: impl Fn(&str) -> bool) -> Self {
        let mut rules = Self { by_folder: HashMap::new(), mistakes: Vec::new() };
        for (path, file) in base_files {
            let Some(source) = RuleSource::of(path).filter(|_| !excludes(path)) else { continue };
            match source.read(path, text::as_typed(file).replace('\r', "\n").trim()) {
                Ok((_, text)) if text.is_empty() || rule_sources::is_pointer(text) => {}
                Ok((reach, text)) => {
                    let file = RuleFile { path: path.clone(), text: text.to_owned() };
                    rules.by_folder.entry(source.folder).or_default().push(Rule {
                        hash: digest([&file.text]),
                        file,
                        reach,
                    });
                }
                Err(error) => rules.mistakes.push(format!("A rule file was not used, since {}.", error.message)),
            }
        }
        rules
    }

    /// The nearest first. CLAUDE.md is often a copy of AGENTS.md or a link to it, so equal texts count once.
    fn above<'s>(&'s self, path: &'s str) -> impl Iterator<Item = &'s Rule> {
        let mut seen = HashSet::new();
        let in_folder = move |folder| {
            let rules = self.by_folder.get(folder).into_iter().flatten();
            rules.filter(move |rule| rule.reach.includes(folder, path))
        };
        paths::folders_above(path).flat_map(in_folder).filter(move |rule| seen.insert(&rule.hash))
    }

    fn of_paths<'p>(&'p self, paths: impl Iterator<Item = &'p str>) -> BTreeMap<&'p str, &'p RuleFile> {
        paths.flat_map(|path| self.above(path)).map(|rule| (&*rule.file.path, &rule.file)).collect()
    }

    /// Equal for files that are under the same rules.
    pub fn hash_for(&self, path: &str) -> String {
        self.above(path).map(|rule| rule.hash.as_str()).collect()
    }

    /// A sentence for each rule file that could not be used, or that one of these chunks is not shown whole.
    pub fn gaps(&self, chunks: &[Chunk]) -> Vec<String> {
        let mut cut = BTreeSet::new();
        for chunk in chunks {
            let files = self.of_paths(chunk.pieces.iter().map(|piece| piece.diff.path.as_str())).into_values();
            let is_cut = |file: &&RuleFile| chunk.rules.iter().all(|shown| shown.text != file.text);
            cut.extend(files.filter(is_cut).map(|file| &file.path));
        }
        let cut = cut.into_iter().map(|path| {
            format!("The rule file `{path}` was cut to fit the prompt. Shorten it, or move parts to the folders they are about.")
        });
        self.mistakes.iter().cloned().chain(cut).collect()
    }

    /// The outermost first, so that chunks share the start of their prompts. Long files share what short ones leave.
    pub fn for_paths<'p>(&'p self, paths: impl Iterator<Item = &'p str>, room: &mut usize) -> Vec<RuleFile> {
        /// A file's heading and fence.
        const OVERHEAD: usize = 80;
        let mut by_size: Vec<&RuleFile> = self.of_paths(paths).into_values().collect();
        by_size.sort_by_key(|file| file.text.len());
        let mut shown = Vec::new();
        for (served, file) in by_size.iter().enumerate() {
            let share = (*room / (by_size.len() - served)).saturating_sub(OVERHEAD + file.path.len());
            if share > 0 {
                let text = text::clip(&file.text, share);
                *room = room.saturating_sub(text.len() + OVERHEAD + file.path.len());
                shown.push(RuleFile { path: text::one_line(&file.path, 300), text });
            }
        }
        shown.sort_by_cached_key(|file| place(&file.path));
        shown
    }
}
