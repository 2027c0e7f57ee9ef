//! The part of the walk that reads definitions and declarations of variables.

use tree_sitter::Node;

use super::variables::declared_type;
use super::walk::{Scope, Walk};
use super::{Definition, Kind, Visibility, children, field, first_line, is_letter, is_name, last_line, text, words};
use crate::languages::Feature;

const MAX_PATTERN_BYTES: usize = 500;

impl<'a> Walk<'a> {
    pub fn definition(&mut self, node: Node, kind: Kind) {
        let in_declarator = || Some((self.language.declared_name)(node.child_by_field_name("declarator")?).0);
        if let Some(name) = node.child_by_field_name("name").or_else(in_declarator) {
            let unlabelled_body = || children(node).pop().filter(|last| last.kind().ends_with("_body"));
            self.define(node, name, kind, node.child_by_field_name("body").or_else(unlabelled_body));
        }
    }

    /// Reads `name: Type = value`, of which either of the last parts can be missing.
    pub fn annotated_parameter(&mut self, node: Node, name: Option<Node>) {
        let Some(name) = name else { return };
        let rest = self.source.get(name.end_byte()..node.end_byte()).unwrap_or_default().trim_start();
        let made = || rest.strip_prefix('=').map(|value| (self.language.made_type)(value.trim_start()));
        let type_path = rest.strip_prefix(':').map(declared_type).or_else(made).unwrap_or_default();
        self.declare_name(name, &type_path);
    }

    /// The same for a variable, which outside a function can be a definition.
    pub fn annotated_variable(&mut self, node: Node, name: Option<Node>) {
        self.annotated_parameter(node, name);
        if let Some(name) = name {
            self.define_if_constant(node, name);
        }
    }

    pub fn declare_name(&mut self, name: Node, type_path: &str) {
        self.declared.insert(name.start_byte());
        if self.scope().in_function {
            self.variables.add_local(text(name, self.source), name.end_byte(), type_path);
        } else {
            self.variables.add_field(text(name, self.source), type_path);
        }
    }

    pub fn define_if_constant(&mut self, node: Node, name: Node) {
        let (scope, name_text) = (self.scope(), text(name, self.source));
        let is_global = scope.owner.is_empty() || !name_text.contains(char::is_lowercase);
        if is_global && !scope.in_function && is_name(name_text) {
            self.define(node, name, Kind::Value, None);
        }
    }

    pub fn variable(&mut self, node: Node, field_name: &str) {
        let Some(pattern) = node.child_by_field_name(field_name) else { return };
        let (name, is_function) = (self.language.declared_name)(pattern);
        let is_local = self.scope().in_function;
        // Inside a function, `Type name(arguments)` makes a variable.
        if is_function && !is_local {
            return self.define(node, name, Kind::Function, None);
        }
        self.declare(node, pattern);
        let name_text = text(name, self.source);
        if is_local || !is_name(name_text) {
            return;
        }
        if let Some(closure) = node.child_by_field_name("value").filter(|it| self.is_closure(*it)) {
            self.define(node, name, Kind::Function, closure.child_by_field_name("body"));
        } else {
            self.define_if_constant(node, name);
        }
    }

    pub fn parameter(&mut self, node: Node, field_name: &str, or_first_child: bool) {
        let mut patterns: Vec<_> = node.children_by_field_name(field_name, &mut node.walk()).collect();
        if patterns.is_empty() && or_first_child {
            patterns.push(node.named_child(0).unwrap_or(node));
        }
        patterns.into_iter().for_each(|pattern| self.declare(node, pattern));
    }

    pub fn parameters(&mut self, node: Node) {
        for child in children(node).into_iter().filter(|it| it.kind() == "identifier" || it.kind().ends_with("pattern"))
        {
            self.declare(child, child);
        }
    }

    /// Notes the variables that `pattern`, a part of `node`, names.
    pub fn declare(&mut self, node: Node, pattern: Node) {
        let holder = if self.language.has(Feature::Declarators) { pattern } else { node };
        let value = self.language.value_fields.iter().find_map(|name| holder.child_by_field_name(name));
        let pattern = (self.language.declared_name)(pattern).0;
        let (names, start) = (text(pattern, self.source), pattern.start_byte());

        let mut type_path = declared_type(field(node, "type", self.source));
        if let Some(value) = value.map(|value| text(value, self.source)).filter(|_| type_path.is_empty()) {
            let copied = is_name(value).then(|| self.variables.local(value, start)).flatten();
            type_path = copied.map_or_else(|| (self.language.made_type)(value), String::from);
        }
        if self.language.has(Feature::AssignmentsDeclare) && names.contains(['.', '[']) {
            if let Some(name) = names.strip_prefix("self.") {
                self.variables.add_field(name, &type_path);
            }
            return;
        }
        let is_field = self.language.field_modifiers.iter().any(|it| text(node, self.source).starts_with(it));
        let takes_first = self.language.has(Feature::ErrorsAreSecondResults);
        // In `let total = total()`, the call is not of the variable.
        let from = value.map_or(pattern.end_byte(), |value| value.end_byte());
        for (position, (at, word)) in words(&names.as_bytes()[..names.len().min(MAX_PATTERN_BYTES)]).enumerate() {
            let Some((name, rest)) = names[at..].split_at_checked(word.len()) else { continue };
            if !(self.language.is_variable)(name, rest) {
                continue;
            }
            let has_type = !names.contains([',', '(', '{', '[']) || (takes_first && position == 0);
            let type_path = if has_type { &type_path } else { "" };
            self.declared.insert(start + at);
            if self.scope().in_function {
                self.variables.add_local(name, from, type_path);
            }
            if is_field || !self.scope().in_function {
                self.variables.add_field(name, type_path);
            }
        }
    }

    pub fn define(&mut self, node: Node, name_node: Node, kind: Kind, body: Option<Node>) {
        let outer = self.scope().clone();
        let path = text(name_node, self.source);
        let (qualifier, name) = path.rsplit_once(['.', ':']).unwrap_or(("", path));
        let name_start = name_node.end_byte() - name.len();
        let name = name.trim_end_matches(self.language.name_suffixes);
        let receiver = node.child_by_field_name("receiver").and_then(|list| list.named_child(0));
        let owner = match receiver {
            Some(receiver) => declared_type(field(receiver, "type", self.source)),
            None if qualifier.is_empty() => outer.owner.clone(),
            None => {
                let mut parts = qualifier.split('<').next().unwrap_or_default().rsplit(|it| !is_letter(it));
                parts
                    .find(|it| !it.is_empty() && !self.language.ignored_qualifiers.contains(it))
                    .unwrap_or_default()
                    .into()
            }
        };
        let (first, is_marked_test) = self.take_preamble(node);
        let is_test = outer.is_test || is_marked_test;
        let is_function = kind == Kind::Function;
        self.scopes.push(Scope {
            node: node.id(),
            owner: if is_function { owner.clone() } else { name.to_owned() },
            in_function: outer.in_function || is_function,
            is_test,
            in_trait_impl: false,
            ..outer
        });
        self.declared.insert(name_start);
        if outer.in_function {
            self.variables.add_local(name, 0, "");
        }
        if !is_name(name) {
            return;
        }

        let (line, last, whole) = (first_line(name_node), last_line(node), text(node, self.source));
        let head_end = match body {
            Some(body) if self.language.has(Feature::IndentedBodies) => first_line(body) - 1,
            Some(body) => first_line(body),
            None if is_function && !self.language.macro_kinds.contains(&node.kind()) => last,
            None => line,
        };
        self.outline.definitions.push(Definition {
            name: name.into(),
            kind,
            visibility: match (outer.in_function, (self.language.is_private)(whole, &owner)) {
                (true, _) => Visibility::Local,
                (false, true) => Visibility::File,
                (false, false) => Visibility::Anywhere,
            },
            first,
            head: (line, head_end.max(line)),
            last,
            is_test,
            is_implicit: outer.in_trait_impl
                || name.starts_with("__")
                || (owner.is_empty() && matches!(name, "main" | "init")),
            is_prototype: is_function
                && body.is_none()
                && whole.ends_with(';')
                && self.language.has(Feature::Prototypes),
            is_constructor: is_function && !owner.is_empty() && (name == owner || name == self.language.constructor),
            owner: owner.into(),
        });
    }
}
