//! Reads what one file defines, imports and refers to. Nothing here knows another file.

mod definitions;
mod grammar;
mod imports;
mod outline;
mod variables;
mod walk;
mod words;

use std::ops::ControlFlow;

use bstr::ByteSlice;
use reviewfleet_domain::paths;
use tree_sitter::{Node, ParseOptions, ParseState};

pub use outline::{Definition, GLOB, Import, Kind, Outline, Reach, Reference, Usage, Via};
pub use words::{declared_word, words};

pub const MAX_SOURCE_BYTES: usize = 512 << 10;
/// A file whose lines are longer than this on average is minified, or is data.
const MAX_MEAN_LINE_BYTES: usize = 300;
/// Tree-sitter reports after every 100 steps, and real code takes less than one step for each byte. Unlike a time
/// limit, this gives every machine the same answer.
const BYTES_PER_REPORT: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Rust,
    Go,
    Python,
    TypeScript,
    /// Also reads JavaScript and JSX.
    Tsx,
    Java,
    C,
    Cpp,
}

/// Languages whose files can use each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Family {
    Rust,
    Go,
    Python,
    Script,
    Java,
    C,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match paths::extension(path) {
            "rs" => Self::Rust,
            "go" => Self::Go,
            "py" | "pyi" => Self::Python,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" | "js" | "jsx" | "mjs" | "cjs" if !path.ends_with(".min.js") => Self::Tsx,
            "java" => Self::Java,
            "c" => Self::C,
            "h" | "hh" | "hpp" | "hxx" | "cc" | "cpp" | "cxx" => Self::Cpp,
            _ => return None,
        })
    }

    pub fn family(self) -> Family {
        match self {
            Self::Rust => Family::Rust,
            Self::Go => Family::Go,
            Self::Python => Family::Python,
            Self::TypeScript | Self::Tsx => Family::Script,
            Self::Java => Family::Java,
            Self::C | Self::Cpp => Family::C,
        }
    }
}

impl Family {
    /// Whether a line holds nothing that runs. It can be wrong inside a string.
    pub fn is_comment(self, line: &str) -> bool {
        let line = line.trim();
        match self {
            Self::Python => line.starts_with('#'),
            _ => line == "*" || ["//", "/*", "* ", "*/"].iter().any(|start| line.starts_with(start)),
        }
    }
}

/// Whether a file is neither huge, minified nor binary.
pub fn is_source(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_SOURCE_BYTES
        && bytes.find_iter("\n").nth(bytes.len() / MAX_MEAN_LINE_BYTES).or((bytes.len() < 2_000).then_some(0)).is_some()
        && (bytes.find_byte(0).is_none() || !crate::tree::is_binary(bytes))
}

#[derive(Default)]
pub struct Parser(tree_sitter::Parser);

impl Parser {
    /// `None` for a file that is not source, or that is mostly beyond the grammar. Macros cause a few errors in good C.
    pub fn outline(&mut self, language: Language, bytes: &[u8]) -> Option<Outline> {
        if !is_source(bytes) {
            return None;
        }
        let (text, grammar) = (bytes.to_str_lossy(), grammar::of(language));
        self.0.reset();
        self.0.set_language(&grammar.language).ok()?;
        let mut reports_left = 100 + text.len() / BYTES_PER_REPORT;
        let mut progress = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut input = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        let tree = self.0.parse_with_options(&mut input, None, Some(options))?;
        let (outline, error_bytes) = walk::outline(tree.root_node(), &text, language.family(), grammar);
        (error_bytes * 3 <= text.len()).then_some(outline)
    }
}

fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// Empty if the node has no such field.
fn field<'a>(node: Node, name: &str, source: &'a str) -> &'a str {
    node.child_by_field_name(name).map_or("", |child| text(child, source))
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn first_line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

/// Some nodes include the line break that ends them.
fn last_line(node: Node) -> u32 {
    let end = node.end_position();
    first_line(node).max(end.row as u32 + u32::from(end.column > 0))
}

pub fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

fn is_name(text: &str) -> bool {
    (1..=200).contains(&text.len()) && text.chars().all(is_letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbled_source_has_a_sound_outline_or_none() {
        let tokens = "fn func def class struct impl mod use import from export function const let var static typedef \
            self this super require as a Bé é_1 _ ( ) ( ) { } { } < > [ ] . :: -> => : ; , = := * & # @ ' \" // \n \n \n";
        let tokens: Vec<_> = tokens.split(' ').collect();
        let (mut rng, mut parser, mut definitions) = (fastrand::Rng::with_seed(1), Parser::default(), 0);
        for path in ["a.rs", "a.go", "a.py", "a.ts", "a.js", "a.java", "a.c", "a.cc"].repeat(300) {
            let parts =
                (0..rng.usize(..20)).map(|_| [tokens[rng.usize(..tokens.len())], ["", " ", " "][rng.usize(..3)]]);
            let source: String = parts.flatten().collect();
            let outline = parser.outline(Language::of(path).unwrap(), source.as_bytes()).unwrap_or_default();
            for it in &outline.definitions {
                assert!(1 <= it.first && it.first <= it.head.0 && it.head.0 <= it.last, "{path}: {source:?}");
                definitions += 1;
            }
        }
        assert!(definitions > 0);
    }
}
