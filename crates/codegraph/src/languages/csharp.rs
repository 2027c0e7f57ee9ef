//! C#.

use super::*;

const KEYWORDS: &[&str] = &["class", "interface", "struct", "enum", "record"];

pub const CSHARP: Description = Description {
    name: "csharp",
    grammars: &[(&["cs"], || tree_sitter_c_sharp::LANGUAGE.into())],
    roles: &[
        (Name, "identifier"),
        (Comment, "comment"),
        (Namespace, "namespace_declaration file_scoped_namespace_declaration"),
        (Imports(imports), "using_directive"),
        (Define(Function), "method_declaration constructor_declaration local_function_statement"),
        (Define(Type), "class_declaration interface_declaration struct_declaration enum_declaration"),
        (Define(Type), "record_declaration delegate_declaration"),
        (Bases, "base_list"),
        (Closure, "lambda_expression anonymous_method_expression accessor_declaration"),
        (Custom(property), "property_declaration"),
        (Custom(variables), "variable_declaration"),
        (Custom(member_access), "member_access_expression"),
        (Parameter("name"), "parameter"),
        (Parameter("left"), "foreach_statement"),
        (Labelled, "enum_member_declaration"),
    ],
    declared_word: |line| line.after_keyword(KEYWORDS).or_else(|| line.after_type()),
    is_call: |before, after| before.ends_with("new ") || (before.ends_with('.') && after.starts_with('<')),
    parent_name: "base",
    vocabulary: &[(CommonMethods, "Contains Dispose Equals Remove ToList ToString")],
    ..WITH_NAMESPACES
};

fn imports(imports: &mut ImportList, node: Node) {
    let Some(path) = children(node).pop().map(|it| text(it, imports.source).replace('.', "/")) else { return };
    match field(node, "name", imports.source) {
        "" => imports.add(&path, "", GLOB),
        alias => imports.add(folder(&path), file_name(&path), alias),
    }
}

/// A property is a field, unless it has code of its own.
fn property(walk: &mut Walk, node: Node) -> bool {
    let Some(name) = node.child_by_field_name("name") else { return true };
    walk.declare(node, name);
    if !text(node, walk.source).contains("get;") {
        walk.define(node, name, Function, node.child_by_field_name("accessors").or(node.child_by_field_name("value")));
    }
    true
}

fn variables(walk: &mut Walk, node: Node) -> bool {
    let declared = declared_type(field(node, "type", walk.source));
    for variable in children(node).into_iter().filter(|it| it.kind() == "variable_declarator") {
        let Some(name) = variable.child_by_field_name("name") else { continue };
        let value = text(variable, walk.source).split_once('=').unwrap_or_default().1.trim_start();
        walk.declare_name(name, &if declared.is_empty() { made_type(value) } else { declared.clone() });
        walk.define_if_constant(variable, name);
    }
    true
}

/// The grammar gives `this` and `base` no kind of node that could have a role.
fn member_access(walk: &mut Walk, node: Node) -> bool {
    if let Some(receiver) = node.child_by_field_name("expression").filter(|it| matches!(it.kind(), "this" | "base")) {
        walk.name(receiver, true);
    }
    true
}
