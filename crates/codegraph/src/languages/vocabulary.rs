//! The words that each language contributes to lists which hold for all of them.
//!
//! One repository mixes languages and their habits, so a word counts wherever it stands. No two languages need to list
//! the same one.

use std::collections::HashSet;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Vocabulary {
    /// Methods of a standard library that are long enough to pass for a project's own.
    CommonMethods,
    /// What can come before the name of the type whose methods a value has.
    TypeWrappers,
    /// What stands in place of a type that the compiler works out.
    InferredTypes,
    /// The names, without extension, of files that are imported by the path of their folder.
    FolderFiles,
    /// The folders that a bundler or a package manager fills with generated code.
    BundleFolders,
    /// The folders that hold copies of other people's source.
    CopyFolders,
    /// The extensions of files that a minifier may have written.
    MinifiedExtensions,
}

static WORDS: LazyLock<HashSet<(Vocabulary, &str)>> = LazyLock::new(|| {
    let lists = super::descriptions().flat_map(|language| language.vocabulary);
    lists.flat_map(|&(list, words)| words.split(' ').map(move |word| (list, word))).collect()
});

impl Vocabulary {
    pub fn contains(self, word: &str) -> bool {
        WORDS.contains(&(self, word))
    }
}
