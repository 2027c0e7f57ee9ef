//! Java.

use super::*;

pub const JAVA: Description = Description {
    name: "java",
    grammars: &[(&["java"], || tree_sitter_java::LANGUAGE.into())],
    roles: &[
        (Name, "identifier type_identifier this"),
        (Comment, "line_comment block_comment"),
        (Skipped, "package_declaration"),
        (Imports(imports), "import_declaration"),
        (Define(Function), "method_declaration constructor_declaration"),
        (Define(Type), "class_declaration interface_declaration enum_declaration record_declaration"),
        (Define(Type), "annotation_type_declaration"),
        (Bases, "superclass super_interfaces extends_interfaces"),
        (Closure, "lambda_expression static_initializer"),
        (Variable("declarator"), "local_variable_declaration field_declaration constant_declaration"),
        (Parameter("name"), "formal_parameter enhanced_for_statement resource"),
        (Parameters, "inferred_parameters"),
        (Labelled, "enum_constant"),
    ],
    declared_word: |line| line.after_keyword(&["class", "interface", "enum", "record"]).or_else(|| line.after_type()),
    features: &[Declarators, Prototypes, MethodsApartFromVariables, ClassesAreModules],
    is_private: |definition, _| definition.starts_with("private "),
    resolve_bare: |graph, from, name| graph.in_own_module(from, name).or_else(|| in_own_package(graph, from, name)),
    declared_name: |node| (node.child_by_field_name("name").unwrap_or(node), false),
    vocabulary: &[
        (CommonMethods, "compareTo containsKey getMessage getName getValue hasNext hashCode isEmpty valueOf"),
        (TypeWrappers, "final"),
    ],
    ..DEFAULTS
};

/// The module is the file, which is named after the first class of the path.
fn imports(imports: &mut ImportList, node: Node) {
    let path = text(node, imports.source).trim_end_matches(';').split_whitespace().last().unwrap_or_default();
    let parts: Vec<_> = path.split('.').filter(|part| *part != GLOB).collect();
    let class = parts.iter().position(|part| part.starts_with(char::is_uppercase));
    let module = parts[..class.map_or(parts.len(), |at| at + 1)].join("/");
    match parts.last() {
        Some(item) if !path.ends_with(GLOB) => imports.add(&module, item, item),
        _ => imports.add(&module, "", GLOB),
    }
}

/// A package spans the folders of the code and of its tests.
fn in_own_package(graph: &Graph, from: usize, name: &str) -> Resolved {
    let package = folder(graph.nodes[from].path);
    let mut folders = [package.to_owned(), package.replacen("src/test/", "src/main/", 1)].into_iter();
    folders.find_map(|package| graph.defined_in(from, graph.modules.below(&package, name)?, name))
}
