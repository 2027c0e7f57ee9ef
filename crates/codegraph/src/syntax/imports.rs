//! Reads each language's imports into one form.

use tree_sitter::Node;

use super::{Family, GLOB, Import, children, field, is_letter, text};

const MAX_NESTING: usize = 16;

/// `modules_above` counts the inline Rust modules around the node.
pub fn read(node: Node, source: &str, family: Family, modules_above: usize) -> Vec<Import> {
    let mut imports = Imports { source, found: Vec::new() };
    match family {
        Family::Rust => {
            imports.rust(node.child_by_field_name("argument"), "", 0);
            for import in &mut imports.found {
                import.module = from_file(&import.module, modules_above);
            }
        }
        Family::Go => imports.go(node),
        Family::Python => imports.python(node),
        Family::Script => imports.script(node),
        Family::Java => imports.java(node),
        Family::C => imports.add(unquoted(field(node, "path", source)), "", GLOB),
    }
    imports.found
}

/// What `const NAMES = require("MODULE")` imports.
pub fn required(node: Node, source: &str) -> Vec<Import> {
    let mut imports = Imports { source, found: Vec::new() };
    let call = field(node, "value", source).strip_prefix("require(").and_then(|rest| rest.strip_suffix(')'));
    let (Some(module), Some(names)) = (call.map(unquoted), node.child_by_field_name("name")) else { return Vec::new() };
    if names.kind() == "identifier" {
        imports.add(module, "", text(names, source));
    }
    for name in children(names) {
        match name.kind() {
            "pair_pattern" => imports.add(module, field(name, "key", source), field(name, "value", source)),
            _ => imports.add(module, text(name, source), text(name, source)),
        }
    }
    imports.found
}

/// A Rust path as the file's own module would write it. All that a file holds counts as that module's.
pub fn from_file(path: &str, modules_above: usize) -> String {
    let climbs = path.split('/').take(modules_above).take_while(|part| *part == "super").count();
    let start = (climbs > 0).then_some("self");
    start.into_iter().chain(path.split('/').skip(climbs)).collect::<Vec<_>>().join("/")
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '`', '<', '>'])
}

struct Imports<'a> {
    source: &'a str,
    found: Vec<Import>,
}

impl Imports<'_> {
    /// Leaves out a URL or any other string that cannot name a file of the repository.
    fn add(&mut self, module: &str, item: &str, alias: &str) {
        let is_path = |text: &str| text.len() <= 300 && text.chars().all(|it| is_letter(it) || "./-@~#*".contains(it));
        if [module, item, alias].into_iter().all(is_path) {
            self.found.push(Import { module: module.into(), item: item.into(), alias: alias.into() });
        }
    }

    fn rust(&mut self, node: Option<Node>, prefix: &str, depth: usize) {
        let Some(node) = node.filter(|node| depth < MAX_NESTING && !node.is_extra()) else { return };
        let source = self.source;
        let joined = |path: &str| {
            let parts = prefix.split('/').chain(path.split("::").map(str::trim).filter(|part| *part != GLOB));
            let parts = parts.filter(|part| !part.is_empty()).enumerate();
            parts.filter(|(at, part)| *at == 0 || *part != "self").map(|(_, part)| part).collect::<Vec<_>>().join("/")
        };
        match node.kind() {
            "use_list" => children(node).into_iter().for_each(|child| self.rust(Some(child), prefix, depth + 1)),
            "scoped_use_list" => {
                self.rust(node.child_by_field_name("list"), &joined(field(node, "path", source)), depth + 1)
            }
            "use_wildcard" => self.add(&joined(text(node, source)), "", GLOB),
            kind => {
                let is_renamed = kind == "use_as_clause";
                let path = joined(if is_renamed { field(node, "path", source) } else { text(node, source) });
                let (module, item) = path.rsplit_once('/').unwrap_or((&path, ""));
                let own_name = if item.is_empty() { module } else { item };
                self.add(module, item, if is_renamed { field(node, "alias", source) } else { own_name });
            }
        }
    }

    fn go(&mut self, node: Node) {
        let module = unquoted(field(node, "path", self.source));
        let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let alias = match field(node, "name", self.source) {
            "" => module.rsplit('/').find(|part| !is_version(part)).unwrap_or(module),
            "." => GLOB,
            alias => alias,
        };
        self.add(module, "", alias);
    }

    fn python(&mut self, node: Node) {
        let source = self.source;
        let from = field(node, "module_name", source);
        let dots = from.len() - from.trim_start_matches('.').len();
        let climbs = (0..dots).map(|dot| if dot == 0 { "." } else { ".." });
        let module = climbs.chain(from.split('.').filter(|part| !part.is_empty())).collect::<Vec<_>>().join("/");
        if text(node, source).ends_with(GLOB) {
            self.add(&module, "", GLOB);
        }
        for name in node.children_by_field_name("name", &mut node.walk()) {
            let alias = field(name, "alias", source);
            let name = if alias.is_empty() { text(name, source) } else { field(name, "name", source) };
            if !from.is_empty() {
                self.add(&module, name, if alias.is_empty() { name } else { alias });
            } else if let Some((package, _)) = name.split_once('.').filter(|_| alias.is_empty()) {
                self.add(package, "", package);
                self.add(&name.replace('.', "/"), "", "");
            } else {
                self.add(&name.replace('.', "/"), "", if alias.is_empty() { name } else { alias });
            }
        }
    }

    fn script(&mut self, node: Node) {
        let source = self.source;
        let module = unquoted(field(node, "source", source));
        if module.is_empty() {
            return;
        }
        let mut parts = children(node);
        while let Some(part) = parts.pop() {
            match part.kind() {
                "import_clause" | "named_imports" | "export_clause" => parts.extend(children(part)),
                // A default export is nearly always imported under its own name.
                "identifier" => self.add(module, text(part, source), text(part, source)),
                "namespace_import" | "namespace_export" => {
                    self.add(module, "", part.named_child(0).map_or("", |name| text(name, source)))
                }
                "import_specifier" | "export_specifier" => {
                    let (name, alias) = (field(part, "name", source), field(part, "alias", source));
                    let alias = if alias.is_empty() { name } else { alias };
                    self.add(module, if name == "default" { alias } else { name }, alias);
                }
                _ => {}
            }
        }
        if self.found.is_empty() {
            self.add(module, "", if node.kind() == "export_statement" { GLOB } else { "" });
        }
    }

    /// The module is the file, which is named after the first class of the path.
    fn java(&mut self, node: Node) {
        let path = text(node, self.source).trim_end_matches(';').split_whitespace().last().unwrap_or_default();
        let parts: Vec<_> = path.split('.').filter(|part| *part != GLOB).collect();
        let class = parts.iter().position(|part| part.starts_with(char::is_uppercase));
        let module = parts[..class.map_or(parts.len(), |at| at + 1)].join("/");
        match parts.last() {
            Some(item) if !path.ends_with(GLOB) => self.add(&module, item, item),
            _ => self.add(&module, "", GLOB),
        }
    }
}
