//! Python.

use super::*;

pub const PYTHON: Description = Description {
    name: "python",
    grammars: &[(&["py", "pyi"], || tree_sitter_python::LANGUAGE.into())],
    roles: &[
        (Name, "identifier"),
        (Comment, "comment"),
        (Attribute, "decorator"),
        (Imports(imports), "import_statement import_from_statement"),
        (Define(Function), "function_definition"),
        (Custom(class), "class_definition"),
        (Custom(string), "string"),
        (Closure, "lambda"),
        (Variable("left"), "assignment"),
        (Pattern("name"), "default_parameter typed_parameter typed_default_parameter"),
        (Pattern("name"), "named_expression as_pattern_target"),
        (Pattern("left"), "for_statement for_in_clause"),
        (Parameters, "parameters lambda_parameters"),
        (Labelled, "keyword_argument"),
    ],
    declared_word: |line| line.after_keyword(&["def", "class"]).or_else(|| line.if_global()?.assigned_first()),
    features: &[IndentedBodies, AssignmentsDeclare, MethodsAreValues, NestedModules, ReExports],
    is_comment: |line| line.starts_with('#'),
    constructor: "__init__",
    is_call: |_, _| false,
    value_fields: &["right"],
    module_key: |path| module_key(path, &["__init__"]),
    root_files: &["__init__.py"],
    find_module: |modules, from, name| {
        if name.starts_with('.') { modules.below(folder(from), name) } else { modules.ending_in(from, name) }
    },
    own_names: &["self", "cls", "Self"],
    search_folders: &["src", "lib", "python"],
    vocabulary: &[(CommonMethods, "endswith startswith"), (FolderFiles, "__init__")],
    ..DEFAULTS
};

fn class(walk: &mut Walk, node: Node) -> bool {
    walk.definition(node, Type);
    walk.expect_bases(node.child_by_field_name("superclasses"));
    true
}

/// A string that opens a block is its documentation.
fn string(walk: &mut Walk, node: Node) -> bool {
    let before = walk.source.get(..node.start_byte()).unwrap_or_default();
    let is_long = text(node, walk.source).trim_start_matches('r').starts_with("\"\"\"");
    let is_documentation = is_long && before.trim_end().ends_with(':');
    if is_documentation {
        walk.add_inert(node);
    }
    !is_documentation
}

fn imports(imports: &mut ImportList, node: Node) {
    let source = imports.source;
    let from = field(node, "module_name", source);
    let dots = from.len() - from.trim_start_matches('.').len();
    let climbs = (0..dots).map(|dot| if dot == 0 { "." } else { ".." });
    let module = climbs.chain(from.split('.').filter(|part| !part.is_empty())).collect::<Vec<_>>().join("/");
    if text(node, source).ends_with(GLOB) {
        imports.add(&module, "", GLOB);
    }
    for name in node.children_by_field_name("name", &mut node.walk()) {
        let alias = field(name, "alias", source);
        let name = if alias.is_empty() { text(name, source) } else { field(name, "name", source) };
        if !from.is_empty() {
            imports.add(&module, name, if alias.is_empty() { name } else { alias });
        } else if let Some((package, _)) = name.split_once('.').filter(|_| alias.is_empty()) {
            imports.add(package, "", package);
            imports.add(&name.replace('.', "/"), "", "");
        } else {
            imports.add(&name.replace('.', "/"), "", if alias.is_empty() { name } else { alias });
        }
    }
}
