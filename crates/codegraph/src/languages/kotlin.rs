//! Kotlin.

use super::*;

const KEYWORDS: &[&str] = &["class", "interface", "object", "typealias"];

pub const KOTLIN: Description = Description {
    name: "kotlin",
    grammars: &[(&["kt", "kts"], || tree_sitter_kotlin_ng::LANGUAGE.into())],
    roles: &[
        (Name, "identifier this_expression super_expression"),
        (Comment, "line_comment block_comment"),
        (Namespace, "package_header"),
        (Imports(qualified_names), "import"),
        (Define(Function), "function_declaration"),
        (Define(Type), "class_declaration object_declaration"),
        (Bases, "delegation_specifier"),
        (Closure, "lambda_literal anonymous_function anonymous_initializer secondary_constructor getter setter"),
        (Custom(property), "property_declaration"),
        (Custom(parameter), "parameter class_parameter variable_declaration"),
    ],
    declared_word,
    // A call can consist of only a closure.
    is_call: |before, after| before.ends_with('.') && after.starts_with(" {"),
    ..WITH_NAMESPACES
};

fn declared_word(line: SourceLine<'_>) -> Option<&[u8]> {
    // The name of an extension function follows its receiver's type.
    let function = || words(&line.code[..line.code.find_byte(b'(')?]).last().map(|(_, name)| name);
    let function = line.after_keyword(&["fun"]).and_then(|_| function());
    function.or_else(|| line.after_keyword(KEYWORDS)).or_else(|| line.constant_after(&["val"]))
}

fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    children(node).into_iter().find(|it| it.kind() == kind)
}

fn property(walk: &mut Walk, node: Node) -> bool {
    walk.annotated_variable(node, child(node, "variable_declaration").and_then(|it| child(it, "identifier")));
    true
}

fn parameter(walk: &mut Walk, node: Node) -> bool {
    walk.annotated_parameter(node, child(node, "identifier"));
    true
}
