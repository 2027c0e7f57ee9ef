//! The base's rule files, each of which holds for its own folder and all below it.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::{digest, kinds, text};

pub const RULE_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "REVIEW.md"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleFile {
    pub path: String,
    pub text: String,
}

pub struct Rules<'a> {
    /// With the hash of each text.
    by_folder: HashMap<&'a str, Vec<(RuleFile, String)>>,
}

impl<'a> Rules<'a> {
    pub fn of_base(base_files: &'a BTreeMap<String, String>) -> Self {
        let mut by_folder: HashMap<&str, Vec<(RuleFile, String)>> = HashMap::new();
        for (path, file) in base_files.iter().filter(|(path, _)| RULE_FILES.contains(&kinds::file_name(path))) {
            let text = text::as_typed(file).trim().to_owned();
            let (hash, siblings) = (digest([&text]), by_folder.entry(kinds::folder(path)).or_default());
            // CLAUDE.md is often a copy of AGENTS.md, or only points to it.
            let is_pointer = RULE_FILES.contains(&text.trim_start_matches('@'));
            if !text.is_empty() && !is_pointer && siblings.iter().all(|(_, other)| *other != hash) {
                siblings.push((RuleFile { path: path.clone(), text }, hash));
            }
        }
        Self { by_folder }
    }

    fn above<'s>(&'s self, path: &'s str) -> impl Iterator<Item = &'s (RuleFile, String)> {
        kinds::folders_above(path).filter_map(|folder| self.by_folder.get(folder)).flatten()
    }

    /// Equal for files that are under the same rules.
    pub fn hash_for(&self, path: &str) -> String {
        self.above(path).map(|(_, hash)| hash.as_str()).collect()
    }

    /// The outermost first, so that chunks share the start of their prompts. Long files share what short ones leave.
    pub fn for_paths<'p>(&'p self, paths: impl Iterator<Item = &'p str>, room: &mut usize) -> Vec<RuleFile> {
        /// A file's heading and fence.
        const OVERHEAD: usize = 80;
        let files: BTreeMap<&str, &RuleFile> =
            paths.flat_map(|path| self.above(path)).map(|(file, _)| (&*file.path, file)).collect();
        let mut by_size: Vec<&RuleFile> = files.into_values().collect();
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
        shown.sort_by_cached_key(|file| (file.path.matches('/').count(), file.path.clone()));
        shown
    }
}
