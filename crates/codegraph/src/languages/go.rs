//! Go.

use super::*;

pub const GO: Description = Description {
    name: "go",
    grammars: &[(&["go"], || tree_sitter_go::LANGUAGE.into())],
    roles: &[
        (Name, "identifier type_identifier package_identifier"),
        (Member, "field_identifier"),
        (Comment, "comment"),
        (Skipped, "package_clause"),
        (Imports(imports), "import_spec"),
        (Define(Function), "function_declaration method_declaration method_elem"),
        (Define(Type), "type_spec type_alias"),
        (Closure, "func_literal"),
        (Variable("name"), "const_spec var_spec"),
        (Parameter("name"), "parameter_declaration variadic_parameter_declaration field_declaration"),
        (Parameter("left"), "short_var_declaration range_clause"),
        (Labelled, "keyed_element"),
    ],
    declared_word,
    features: &[ErrorsAreSecondResults, FoldersAreModules, ImplicitInterfaces],
    is_only_for_tests: |path| path.ends_with("_test.go"),
    value_fields: &["value", "right"],
    made_type,
    module_key: folder,
    manifest: Some(("go.mod", module_name)),
    find_module,
    vocabulary: &[(CommonMethods, "Close Error String Write")],
    ..DEFAULTS
};

fn declared_word(line: SourceLine<'_>) -> Option<&[u8]> {
    if line.code.starts_with(b"func (") {
        return first_word(&line.code[line.code.find_byte(b')')?..]);
    }
    let keywords: &[&str] = if line.is_outermost { &["func", "type", "const", "var"] } else { &[] };
    line.after_keyword(keywords).or_else(|| line.if_global()?.assigned_first())
}

/// Reads `&shop.Cart{}` and `shop.NewCart()`.
fn made_type(expression: &str) -> String {
    let Some((packages, last, rest)) = leading_name(expression) else { return String::new() };
    let constructed =
        last.strip_prefix("New").or(last.strip_prefix("new")).filter(|it| it.starts_with(char::is_uppercase));
    let name = if rest.starts_with('{') { Some(last) } else { constructed };
    name.map(|name| [packages, vec![name]].concat().join("/")).unwrap_or_default()
}

fn imports(imports: &mut ImportList, node: Node) {
    let module = unquoted(field(node, "path", imports.source));
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let alias = match field(node, "name", imports.source) {
        "" => module.rsplit('/').find(|part| !is_version(part)).unwrap_or(module),
        "." => GLOB,
        alias => alias,
    };
    imports.add(module, "", alias);
}

fn module_name(manifest: &str) -> Option<String> {
    let rest = manifest.lines().find_map(|line| line.trim().strip_prefix("module"))?;
    Some(rest.split_whitespace().next()?.trim_matches('"').to_owned())
}

fn find_module<'a>(modules: &Modules<'a>, from: &'a str, name: &str) -> Option<&'a str> {
    if !modules.packages.is_empty() {
        return modules.in_package(from, name).and_then(|(root, rest)| modules.below(root, rest));
    }
    // Without a manifest, the folder is the end of the path. The standard library has no dot in its paths.
    let mut ends = name.match_indices('/').map(|(at, _)| &name[at + 1..]);
    ends.find_map(|end| modules.keys.get(end).copied()).filter(|_| name.contains('.'))
}
