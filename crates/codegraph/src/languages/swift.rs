//! Swift.

use super::*;

const KEYWORDS: &[&str] = &["func", "class", "struct", "enum", "protocol", "actor", "typealias"];

pub const SWIFT: Description = Description {
    name: "swift",
    grammars: &[(&["swift"], || tree_sitter_swift::LANGUAGE.into())],
    roles: &[
        (Name, "simple_identifier type_identifier self_expression super_expression"),
        (Comment, "comment multiline_comment"),
        (Skipped, "import_declaration value_argument_label"),
        (Define(Function), "function_declaration protocol_function_declaration init_declaration"),
        (Define(Type), "protocol_declaration typealias_declaration"),
        (Custom(class), "class_declaration"),
        (Bases, "inheritance_specifier"),
        (Closure, "lambda_literal"),
        (Custom(property), "property_declaration"),
        (Custom(parameter), "parameter lambda_parameter"),
        (Parameter("item"), "for_statement"),
    ],
    declared_word: |line| line.after_keyword(KEYWORDS).or_else(|| line.constant_after(&["let"])),
    constructor: "init",
    // A call can consist of only a closure.
    is_call: |before, after| before.ends_with('.') && after.starts_with(" {"),
    is_private: |definition, _| definition.starts_with("private ") || definition.starts_with("fileprivate "),
    own_names: &["self", "Self"],
    vocabulary: &[(CopyFolders, "Pods")],
    ..WITH_NAMESPACES
};

/// The grammar has one kind of node for classes, structs, enums and the extensions of any type.
fn class(walk: &mut Walk, node: Node) -> bool {
    if field(node, "declaration_kind", walk.source) == "extension" {
        walk.implementation(node, "name");
    } else {
        walk.definition(node, Type);
    }
    true
}

fn property(walk: &mut Walk, node: Node) -> bool {
    match (node.child_by_field_name("name"), node.child_by_field_name("computed_value")) {
        (Some(name), Some(body)) => walk.define(node, name, Function, Some(body)),
        (name, _) => walk.annotated_variable(node, name),
    }
    true
}

fn parameter(walk: &mut Walk, node: Node) -> bool {
    walk.declared.extend(node.child_by_field_name("external_name").map(|label| label.start_byte()));
    walk.annotated_parameter(node, node.child_by_field_name("name"));
    true
}
