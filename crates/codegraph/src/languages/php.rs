//! PHP.

use super::*;

const KEYWORDS: &[&str] = &["function", "class", "interface", "trait", "enum", "const"];

pub const PHP: Description = Description {
    name: "php",
    grammars: &[(&["php"], || tree_sitter_php::LANGUAGE_PHP.into())],
    roles: &[
        (Name, "name relative_scope"),
        (Custom(variable), "variable_name"),
        (Comment, "comment"),
        (Namespace, "namespace_definition"),
        (Imports(qualified_names), "namespace_use_declaration"),
        (Define(Function), "function_definition method_declaration"),
        (Define(Type), "class_declaration interface_declaration trait_declaration enum_declaration"),
        (Bases, "base_clause class_interface_clause use_declaration"),
        (Closure, "anonymous_function arrow_function"),
        (Custom(constant), "const_element"),
        (Custom(properties), "property_declaration"),
        (Custom(assignment), "assignment_expression"),
        (Parameter("name"), "simple_parameter property_promotion_parameter variadic_parameter"),
    ],
    declared_word: |line| line.after_keyword(KEYWORDS),
    features: &[Namespaces],
    member_separators: &["?->", "->", "::", "\\"],
    owner_separator: "::",
    constructor: "__construct",
    value_fields: &["right"],
    field_modifiers: &["private ", "protected ", "public ", "readonly "],
    own_names: &["$this", "self", "static"],
    parent_name: "parent",
    ..WITH_NAMESPACES
};

/// The `$` is part of the name, so a variable is never taken for a function.
fn variable(walk: &mut Walk, node: Node) -> bool {
    walk.name(node, false);
    false
}

fn constant(walk: &mut Walk, node: Node) -> bool {
    if let Some(name) = node.named_child(0) {
        walk.define(node, name, Value, None);
    }
    true
}

fn properties(walk: &mut Walk, node: Node) -> bool {
    for name in children(node).into_iter().filter_map(|it| it.child_by_field_name("name")) {
        walk.declare(node, name);
    }
    true
}

fn assignment(walk: &mut Walk, node: Node) -> bool {
    let Some(left) = node.child_by_field_name("left") else { return true };
    if left.kind() == "variable_name" {
        walk.declare(node, left);
    } else if let Some(name) = text(left, walk.source).strip_prefix("$this->") {
        let value = field(node, "right", walk.source);
        let copied = walk.variables.local(value, node.start_byte()).map(String::from);
        walk.variables.add_field(name, &copied.unwrap_or_else(|| made_type(value)));
    }
    true
}
