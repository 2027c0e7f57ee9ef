//! Collects the imports of every language in one form.

use tree_sitter::Node;

use super::{GLOB, Import, is_letter, text};

pub fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '`', '<', '>'])
}

pub struct ImportList<'a> {
    pub source: &'a str,
    pub list: Vec<Import>,
}

impl ImportList<'_> {
    /// Leaves out a URL or any other string that cannot name a file of the repository.
    pub fn add(&mut self, module: &str, item: &str, alias: &str) {
        let is_path = |text: &str| text.len() <= 300 && text.chars().all(|it| is_letter(it) || "./-@~#*".contains(it));
        if [module, item, alias].into_iter().all(is_path) {
            self.list.push(Import { module: module.into(), item: item.into(), alias: alias.into() });
        }
    }
}

/// Reads `import a.b.C as D`, `import a.b.*` and `use A\B\{C, D as E};`, with Scala's `=>` and `_` too.
pub fn qualified_names(imports: &mut ImportList, node: Node) {
    let statement = text(node, imports.source).trim_end_matches([';', '}', ' ', '\n']);
    let names = statement.split_once(char::is_whitespace).unwrap_or_default().1;
    let names = names.trim_start_matches("function ").trim_start_matches("const ");
    let (prefix, list) = names.split_once('{').unwrap_or(("", names));
    for entry in list.split(',').filter(|entry| !entry.trim().is_empty()) {
        let (path, alias) = entry.split_once(" as ").or(entry.split_once("=>")).unwrap_or((entry, ""));
        let parts = [prefix, path].into_iter().flat_map(|it| it.split(['.', '\\'])).map(str::trim);
        let mut parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
        match (parts.pop(), alias.trim()) {
            (None, _) => {}
            (Some(GLOB | "_"), _) => imports.add(&parts.join("/"), "", GLOB),
            (Some(item), alias) => imports.add(&parts.join("/"), item, if alias.is_empty() { item } else { alias }),
        }
    }
}
