//! JavaScript and TypeScript, with JSX.

use super::*;

pub const JAVASCRIPT: Description = Description {
    name: "javascript",
    grammars: &[
        (&["ts", "mts", "cts"], || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
        (&["tsx", "js", "jsx", "mjs", "cjs"], || tree_sitter_typescript::LANGUAGE_TSX.into()),
    ],
    roles: &[
        (Name, "identifier type_identifier shorthand_property_identifier this"),
        (Member, "property_identifier"),
        (Comment, "comment"),
        (Skipped, "jsx_closing_element"),
        (Attribute, "decorator"),
        (Imports(imports), "import_statement export_statement"),
        (Define(Function), "function_declaration generator_function_declaration function_signature"),
        (Define(Function), "method_definition method_signature abstract_method_signature"),
        (Define(Type), "class_declaration abstract_class_declaration interface_declaration"),
        (Define(Type), "type_alias_declaration enum_declaration"),
        (Bases, "class_heritage extends_type_clause"),
        (Closure, "arrow_function function_expression generator_function"),
        (Custom(variable), "variable_declarator public_field_definition"),
        (Parameter("pattern"), "required_parameter optional_parameter"),
        (Parameter("left"), "for_in_statement"),
        (Custom(assignment), "assignment_expression"),
    ],
    declared_word,
    features: &[Prototypes, MethodsAreValues, ReExports, DefaultExports],
    constructor: "constructor",
    is_minified: |path| path.ends_with(".min.js"),
    // A JSX element calls its component.
    is_call: |before, after| before.ends_with("new ") || (before.ends_with('<') && after.starts_with([' ', '\n', '/'])),
    is_private: |definition, _| definition.starts_with("private "),
    field_modifiers: &["private ", "protected ", "public ", "readonly "],
    module_key: key,
    manifest: Some(("package.json", package_name)),
    find_module,
    ignored_qualifiers: &["prototype", "exports", "module"],
    call_openers: &["(", "!(", "?.("],
    vocabulary: &[
        (CommonMethods, "addEventListener charAt endsWith forEach indexOf startsWith toString"),
        (TypeWrappers, "readonly"),
        (FolderFiles, "index"),
        (BundleFolders, "node_modules"),
        (MinifiedExtensions, "js mjs cjs"),
    ],
    ..DEFAULTS
};

fn declared_word(line: SourceLine<'_>) -> Option<&[u8]> {
    let keywords = ["const", "let", "var", "function", "class", "interface", "type", "enum"];
    // An indented variable is a local one.
    let named = line.after_keyword(if line.is_outermost { &keywords } else { &keywords[3..] });
    let method = || line.before_bracket().filter(|(before, _)| !before.is_empty() || line.code.ends_with(b"{"));
    named.or_else(|| Some(method()?.1)).or_else(|| line.assigned_last(line.is_outermost))
}

/// Reads a variable, which is an import if it has the form `const NAMES = require("MODULE")`.
fn variable(walk: &mut Walk, node: Node) -> bool {
    let is_import = walk.import(node, required);
    if !is_import {
        walk.variable(node, "name");
    }
    !is_import
}

/// Reads `this.name = value`, `exports.name = function` and `Type.prototype.name = function`.
fn assignment(walk: &mut Walk, node: Node) -> bool {
    let Some((left, right)) = node.child_by_field_name("left").zip(node.child_by_field_name("right")) else {
        return true;
    };
    if let Some(name) = text(left, walk.source).strip_prefix("this.") {
        walk.variables.add_field(name, &made_type(text(right, walk.source)));
    } else if !walk.scope().in_function && walk.is_closure(right) {
        walk.define(node, left, Function, right.child_by_field_name("body"));
    }
    true
}

fn required(imports: &mut ImportList, node: Node) {
    let source = imports.source;
    let call = field(node, "value", source).strip_prefix("require(").and_then(|rest| rest.strip_suffix(')'));
    let (Some(module), Some(names)) = (call.map(unquoted), node.child_by_field_name("name")) else { return };
    if names.kind() == "identifier" {
        imports.add(module, "", text(names, source));
    }
    for name in children(names) {
        match name.kind() {
            "pair_pattern" => imports.add(module, field(name, "key", source), field(name, "value", source)),
            _ => imports.add(module, text(name, source), text(name, source)),
        }
    }
}

fn imports(imports: &mut ImportList, node: Node) {
    let source = imports.source;
    let module = unquoted(field(node, "source", source));
    if module.is_empty() {
        return;
    }
    let mut parts = children(node);
    while let Some(part) = parts.pop() {
        match part.kind() {
            "import_clause" | "named_imports" | "export_clause" => parts.extend(children(part)),
            // A default export is nearly always imported under its own name.
            "identifier" => imports.add(module, text(part, source), text(part, source)),
            "namespace_import" | "namespace_export" => {
                imports.add(module, "", part.named_child(0).map_or("", |name| text(name, source)))
            }
            "import_specifier" | "export_specifier" => {
                let (name, alias) = (field(part, "name", source), field(part, "alias", source));
                let alias = if alias.is_empty() { name } else { alias };
                imports.add(module, if name == "default" { alias } else { name }, alias);
            }
            _ => {}
        }
    }
    if imports.list.is_empty() {
        imports.add(module, "", if node.kind() == "export_statement" { GLOB } else { "" });
    }
}

/// `cart.d.ts` describes the module `cart`, so it loses both of its extensions.
fn key(path: &str) -> &str {
    module_key(Some(module_key(path, &[])).filter(|stem| stem.ends_with(".d")).unwrap_or(path), &["index"])
}

fn package_name(manifest: &str) -> Option<String> {
    Some(serde_json::from_str::<serde_json::Value>(manifest).ok()?.get("name")?.as_str()?.to_owned())
}

fn find_module<'a>(modules: &Modules<'a>, from: &'a str, name: &str) -> Option<&'a str> {
    let is_relative = name.starts_with('.');
    let name = if JAVASCRIPT.grammar(extension(name)).is_some() { name.rsplit_once('.')?.0 } else { name };
    let name = name.strip_suffix("/index").unwrap_or(name);
    if is_relative {
        return modules.below(folder(from), name);
    }
    if let Some((root, rest)) = modules.in_package(from, name) {
        return modules.below(root, &format!("src/{rest}")).or_else(|| modules.below(root, rest));
    }
    // An alias from a bundler's settings. A single word is someone else's package.
    let (first, rest) = name.split_once('/')?;
    modules.ending_in(from, if matches!(first, "@" | "~" | "#") { rest } else { name.trim_start_matches('@') })
}
