//! One file for each language, and the list of them. No other code names a language.

mod c;
mod csharp;
mod description;
mod go;
mod java;
mod javascript;
mod kotlin;
pub mod other;
mod php;
mod python;
mod ruby;
mod rust;
mod scala;
mod swift;
mod vocabulary;

use std::ops::Deref;

use bstr::ByteSlice;
use reviewfleet_domain::paths::{extension, file_name, folder, folders_above};
use tree_sitter::Node;

// Each language's file takes these names with `use super::*`.
use crate::graph::{Graph, Modules, Resolved, Symbol, is_distinctive, module_key};
use crate::syntax::{Kind::*, Role::*, *};
use description::{DEFAULTS, Feature::*, WITH_NAMESPACES};
pub use description::{Description, Feature};
pub use vocabulary::Vocabulary;
use vocabulary::Vocabulary::*;

static ALL: &[Description] = &[
    rust::RUST,
    go::GO,
    python::PYTHON,
    javascript::JAVASCRIPT,
    java::JAVA,
    c::C,
    kotlin::KOTLIN,
    csharp::CSHARP,
    ruby::RUBY,
    php::PHP,
    swift::SWIFT,
    scala::SCALA,
];

/// Every description, with that of the languages which have no grammar.
pub fn descriptions() -> impl Iterator<Item = &'static Description> {
    ALL.iter().chain([&other::OTHER])
}

/// Dialects whose files can use each other, such as C and C++, are one language.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    /// A position in the list of languages.
    Listed(usize),
    /// A language without a grammar, known by a hash of its files' extension.
    Other(u32),
}

impl Language {
    /// `None` for documents, data and minified code.
    pub fn of(path: &str) -> Option<Self> {
        let extension = extension(path);
        match ALL.iter().position(|language| language.grammar(extension).is_some()) {
            Some(at) => (!(ALL[at].is_minified)(path)).then_some(Self::Listed(at)),
            None => other::main_extension(path).map(|it| Self::Other(xxhash_rust::xxh3::xxh3_64(it.as_bytes()) as u32)),
        }
    }

    pub fn name_in_cache(self) -> String {
        match self {
            Self::Listed(_) => self.name.to_owned(),
            Self::Other(hash) => format!("{}{hash:x}", self.name),
        }
    }
}

impl Deref for Language {
    type Target = Description;

    fn deref(&self) -> &Description {
        match self {
            Self::Listed(at) => &ALL[*at],
            Self::Other(_) => &other::OTHER,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_kind_of_node_is_in_a_grammar() {
        for language in ALL {
            for kind in language.roles.iter().flat_map(|(_, kinds)| kinds.split(' ')) {
                let is_known = language.grammars.iter().any(|(_, load)| load().id_for_node_kind(kind, true) != 0);
                assert!(is_known, "{} has no {kind}", language.name);
            }
        }
    }

    #[test]
    fn documents_data_and_binary_files_have_no_language() {
        for path in ["a.md", "a.json", "logo.png", "photo.JPG", "a.tar.gz", "a.woff2", "a.parquet", "LICENSE"] {
            assert!(Language::of(path).is_none(), "{path}");
        }
        for path in ["a.lua", "plot.R", "a.sql", "bin/deploy"] {
            assert!(Language::of(path).is_some(), "{path}");
        }
    }

    #[test]
    fn garbled_source_has_a_sound_outline_or_none() {
        let tokens = "fn func def class struct impl mod use import from export function const let var static typedef \
            self this super require as a Bé é_1 _ ( ) ( ) { } { } < > [ ] . :: -> => : ; , = := * & # @ ' \" // \n \n \n";
        let tokens: Vec<_> = tokens.split(' ').collect();
        let (mut rng, mut parser, mut definitions) = (fastrand::Rng::with_seed(1), Parser::default(), 0);
        let grammars = ALL.iter().flat_map(|language| language.grammars);
        let extensions = grammars.map(|(extensions, _)| extensions[0]).chain(["ex"]);
        for path in extensions.flat_map(|extension| vec![format!("a.{extension}"); 300]) {
            let parts =
                (0..rng.usize(..20)).map(|_| [tokens[rng.usize(..tokens.len())], ["", " ", " "][rng.usize(..3)]]);
            let opening = if path == "a.php" { "<?php " } else { "" };
            let source: String = [opening].into_iter().chain(parts.flatten()).collect();
            let outline = parser.outline(&path, source.as_bytes()).unwrap_or_default();
            for it in &outline.definitions {
                assert!(1 <= it.first && it.first <= it.head.0 && it.head.0 <= it.last, "{path}: {source:?}");
                definitions += 1;
            }
        }
        assert!(definitions > 0);
    }
}
