//! Scala.

use super::*;

const KEYWORDS: &[&str] = &["def", "class", "object", "trait", "enum", "type"];

pub const SCALA: Description = Description {
    name: "scala",
    grammars: &[(&["scala", "sc"], || tree_sitter_scala::LANGUAGE.into())],
    roles: &[
        (Name, "identifier type_identifier"),
        (Comment, "comment block_comment"),
        (Namespace, "package_clause"),
        (Imports(qualified_names), "import_declaration"),
        (Define(Function), "function_definition function_declaration"),
        (Define(Type), "class_definition object_definition trait_definition enum_definition type_definition"),
        (Bases, "extends_clause"),
        (Closure, "lambda_expression"),
        (Custom(variable), "val_definition var_definition"),
        (Parameter("name"), "parameter class_parameter binding"),
    ],
    declared_word: |line| line.after_keyword(KEYWORDS).or_else(|| line.constant_after(&["val"])),
    features: &[Namespaces, ImplicitSelf, MethodsInOtherModules, CallsNeedNoBrackets],
    name_suffixes: &['?', '!'],
    ..WITH_NAMESPACES
};

fn variable(walk: &mut Walk, node: Node) -> bool {
    walk.annotated_variable(node, node.child_by_field_name("pattern"));
    true
}
