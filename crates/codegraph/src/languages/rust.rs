//! Rust.

use super::*;

const KEYWORDS: &[&str] = &["fn", "struct", "enum", "union", "trait", "type", "const", "static", "macro_rules"];
const MAX_NESTING: usize = 16;

pub const RUST: Description = Description {
    name: "rust",
    grammars: &[(&["rs"], || tree_sitter_rust::LANGUAGE.into())],
    roles: &[
        (Name, "identifier type_identifier self super crate"),
        (Member, "field_identifier"),
        (Comment, "line_comment block_comment"),
        (Skipped, "lifetime"),
        (Custom(attribute), "attribute_item"),
        (Imports(|imports, node| use_tree(imports, node.child_by_field_name("argument"), "", 0)), "use_declaration"),
        (Define(Function), "function_item function_signature_item macro_definition"),
        (Define(Type), "struct_item enum_item union_item trait_item type_item"),
        (Define(Value), "const_item static_item"),
        (Labelled, "enum_variant"),
        (Implementation, "impl_item"),
        (Module, "mod_item"),
        (Closure, "closure_expression"),
        (Pattern("pattern"), "parameter let_declaration let_condition for_expression"),
        (Pattern("name"), "field_declaration match_pattern"),
        (Parameters, "closure_parameters"),
    ],
    declared_word: |line| line.after_keyword(KEYWORDS).or_else(|| line.if_global()?.assigned_last(false)),
    features: &[MethodsInOtherModules, QualifiersAreStatic, NestedModules, ReExports],
    owner_separator: "::",
    is_variable: |word, after| !word.starts_with(char::is_uppercase) && !after.starts_with("::"),
    module_key: |path| module_key(path, &["mod", "lib", "main"]),
    root_files: &["lib.rs", "main.rs"],
    manifest: Some(("Cargo.toml", crate_name)),
    find_module,
    own_names: &["self", "Self"],
    macro_kinds: &["macro_definition"],
    call_openers: &["(", "!(", "![", "::<"],
    path_from_file,
    sibling_imports: |name| vec![format!("mod {name};")],
    vocabulary: &[
        (CommonMethods, "and_then as_bytes as_mut as_ref as_slice as_str contains_key ends_with for_each get_mut"),
        (CommonMethods, "into_iter is_empty is_none is_some iter_mut map_err starts_with to_owned to_string to_vec"),
        (CommonMethods, "unwrap unwrap_or"),
        (TypeWrappers, "mut dyn impl Arc Rc Box"),
        (FolderFiles, "mod"),
    ],
    ..DEFAULTS
};

/// An attribute can mark a test. The names in it refer to nothing.
fn attribute(walk: &mut Walk, node: Node) -> bool {
    let has = |word: &str| words(text(node, walk.source).as_bytes()).any(|(_, it)| it == word.as_bytes());
    walk.extend_preamble(node, has("test") && !has("not") && !has("cfg_attr"));
    false
}

fn use_tree(imports: &mut ImportList, node: Option<Node>, prefix: &str, depth: usize) {
    let Some(node) = node.filter(|node| depth < MAX_NESTING && !node.is_extra()) else { return };
    let source = imports.source;
    let joined = |path: &str| {
        let parts = prefix.split('/').chain(path.split("::").map(str::trim).filter(|part| *part != GLOB));
        let parts = parts.filter(|part| !part.is_empty()).enumerate();
        parts.filter(|(at, part)| *at == 0 || *part != "self").map(|(_, part)| part).collect::<Vec<_>>().join("/")
    };
    match node.kind() {
        "use_list" => children(node).into_iter().for_each(|child| use_tree(imports, Some(child), prefix, depth + 1)),
        "scoped_use_list" => {
            use_tree(imports, node.child_by_field_name("list"), &joined(field(node, "path", source)), depth + 1)
        }
        "use_wildcard" => imports.add(&joined(text(node, source)), "", GLOB),
        kind => {
            let is_renamed = kind == "use_as_clause";
            let path = joined(if is_renamed { field(node, "path", source) } else { text(node, source) });
            let (module, item) = path.rsplit_once('/').unwrap_or((&path, ""));
            let own_name = if item.is_empty() { module } else { item };
            imports.add(module, item, if is_renamed { field(node, "alias", source) } else { own_name });
        }
    }
}

fn crate_name(manifest: &str) -> Option<String> {
    let manifest: toml::Table = manifest.parse().ok()?;
    let name = |table: &str| manifest.get(table)?.get("name")?.as_str();
    Some(name("lib").or(name("package"))?.replace('-', "_"))
}

fn find_module<'a>(modules: &Modules<'a>, from: &'a str, name: &str) -> Option<&'a str> {
    let own = (RUST.module_key)(from);
    let root = folders_above(from).find(|it| modules.roots.contains(it)).unwrap_or(folder(from));
    let (first, rest) = name.split_once('/').unwrap_or((name, ""));
    let climbing = || name.split('/').map(|it| if it == "super" { ".." } else { it }).collect::<Vec<_>>().join("/");
    match first {
        "crate" => modules.below(root, rest),
        "self" => modules.below(own, rest),
        "super" => modules.below(own, &climbing()),
        _ => modules.below(own, name).or_else(|| match modules.in_package(from, name) {
            Some((package, rest)) => modules.below(package, &format!("src/{rest}")),
            // A file in `tests` or `examples` is the root of its own crate.
            None => modules.below(root, name).filter(|_| !modules.roots.contains(root)),
        }),
    }
}

/// The graph treats a file and its inline modules as one module.
fn path_from_file(path: &str, modules_above: usize) -> String {
    let climbs = path.split('/').take(modules_above).take_while(|part| *part == "super").count();
    let start = (climbs > 0).then_some("self");
    start.into_iter().chain(path.split('/').skip(climbs)).collect::<Vec<_>>().join("/")
}
