//! Reads what one file defines, imports and refers to. Nothing here knows another file.

mod definitions;
mod grammar;
mod imports;
mod indented;
mod outline;
mod variables;
mod walk;
mod words;

use std::collections::HashMap;
use std::ops::ControlFlow;

use bstr::ByteSlice;
use reviewfleet_domain::paths;
use tree_sitter::{Node, ParseOptions, ParseState};

use crate::languages::{Feature, Language};
use grammar::Grammar;
pub use grammar::Role;
pub use imports::{ImportList, qualified_names, unquoted};
pub use outline::{Definition, GLOB, Import, Kind, Outline, Qualifier, Reference, Usage, Visibility};
pub use variables::{declared_type, leading_name, made_type};
pub use walk::Walk;
pub use words::{SourceLine, declared_word, first_word, words};

pub const MAX_SOURCE_BYTES: usize = 512 << 10;
/// A file whose lines are longer than this on average is minified, or is data.
const MAX_MEAN_LINE_BYTES: usize = 300;
/// Tree-sitter reports after every 100 steps, and real code takes less than one step for each byte. Unlike a time
/// limit, this gives every machine the same answer.
const BYTES_PER_REPORT: usize = 20;

/// Whether a file is neither huge, minified nor binary.
pub fn is_source(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_SOURCE_BYTES
        && (bytes.len() < 2_000 || bytes.find_iter("\n").nth(bytes.len() / MAX_MEAN_LINE_BYTES).is_some())
        && (bytes.find_byte(0).is_none() || !crate::tree::is_binary(bytes))
}

#[derive(Default)]
pub struct Parser {
    parser: tree_sitter::Parser,
    /// The grammars that have been used, by file extension.
    grammars: HashMap<String, Grammar>,
}

impl Parser {
    /// `None` for a file that is not source, or that is mostly beyond the grammar. Macros cause a few errors in good C.
    pub fn outline(&mut self, path: &str, bytes: &[u8]) -> Option<Outline> {
        let (language, text) = (Language::of(path).filter(|_| is_source(bytes))?, bytes.to_str_lossy());
        // Where names are found without imports, even a file that its grammar cannot read has its uses.
        let needs_no_imports = !language.has_grammar() || language.has(Feature::Namespaces);
        let parsed = self.parse(language, paths::extension(path), &text);
        parsed.or_else(|| needs_no_imports.then(|| indented::outline(&text, language)))
    }

    fn parse(&mut self, language: Language, extension: &str, text: &str) -> Option<Outline> {
        let load = language.grammar(extension)?;
        let grammar = self.grammars.entry(extension.into()).or_insert_with(|| Grammar::new(load(), language.roles));
        self.parser.reset();
        self.parser.set_language(&grammar.language).ok()?;
        let mut reports_left = 100 + text.len() / BYTES_PER_REPORT;
        let mut progress = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut input = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        let tree = self.parser.parse_with_options(&mut input, None, Some(options))?;
        let (outline, error_bytes) = walk::outline(tree.root_node(), text, language, grammar);
        (error_bytes * 3 <= text.len()).then_some(outline)
    }
}

pub fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// Empty if the node has no such field.
pub fn field<'a>(node: Node, name: &str, source: &'a str) -> &'a str {
    node.child_by_field_name(name).map_or("", |child| text(child, source))
}

pub fn children(node: Node) -> Vec<Node> {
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
