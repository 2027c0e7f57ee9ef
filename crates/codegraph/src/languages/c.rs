//! C and C++.

use super::*;

pub const C: Description = Description {
    name: "c",
    grammars: &[
        (&["c"], || tree_sitter_c::LANGUAGE.into()),
        (&["h", "hh", "hpp", "hxx", "cc", "cpp", "cxx"], || tree_sitter_cpp::LANGUAGE.into()),
    ],
    roles: &[
        (Name, "identifier type_identifier namespace_identifier this"),
        (Member, "field_identifier"),
        (Comment, "comment"),
        (Imports(include), "preproc_include"),
        (Define(Function), "function_definition preproc_function_def"),
        (Custom(specifier), "struct_specifier union_specifier enum_specifier class_specifier"),
        (Define(Type), "type_definition alias_declaration"),
        (Define(Value), "preproc_def"),
        (Bases, "base_class_clause"),
        (Closure, "lambda_expression"),
        (Variable("declarator"), "declaration field_declaration"),
        (Parameter("declarator"), "parameter_declaration optional_parameter_declaration for_range_loop"),
        (Labelled, "enumerator"),
    ],
    declared_word,
    features: &[Declarators, Prototypes, MethodsInOtherModules],
    header_extensions: &["h", "hh", "hpp", "hxx"],
    member_separators: &["?.", ".", "::", "->"],
    owner_separator: "::",
    is_private: |definition, owner| owner.is_empty() && definition.starts_with("static "),
    find_module: |modules, from, name| {
        let name = name.rsplit_once('.')?.0;
        modules.below(folder(from), name).or_else(|| modules.ending_in(from, name))
    },
    resolve_bare,
    standard_namespace: Some("std"),
    macro_kinds: &["preproc_function_def"],
    declared_name,
    search_folders: &["src", "lib", "include"],
    vocabulary: &[
        (CommonMethods, "push_back"),
        (TypeWrappers, "struct unique_ptr shared_ptr"),
        (InferredTypes, "auto"),
    ],
    ..DEFAULTS
};

/// `struct name` without a body only refers to a type.
fn specifier(walk: &mut Walk, node: Node) -> bool {
    if node.child_by_field_name("body").is_some() {
        walk.definition(node, Type);
    }
    true
}

fn include(imports: &mut ImportList, node: Node) {
    imports.add(unquoted(field(node, "path", imports.source)), "", GLOB);
}

fn declared_word(line: SourceLine<'_>) -> Option<&[u8]> {
    // The name of a `typedef struct` follows its closing brace.
    if let Some(rest) =
        line.code.strip_prefix(b"#define").or(line.code.strip_prefix(b"}").filter(|_| line.is_outermost))
    {
        return first_word(rest);
    }
    // `struct name` also starts variables and functions, so it counts only where a body can follow.
    let named = line.split_after_keyword(&["class", "struct", "enum", "union"]);
    let defined = named.filter(|(_, rest)| matches!(rest.trim_ascii().first(), None | Some(b'{' | b':')));
    defined.map(|(name, _)| name).or_else(|| line.after_type())
}

/// C has one namespace for the whole program, but a repository can hold many programs.
fn resolve_bare(graph: &Graph, from: usize, name: &str) -> Resolved {
    let node = &graph.nodes[from];
    let beside = graph.if_unambiguous(from, graph.named_in(name, node.key).iter().copied());
    if beside.as_ref().is_some_and(|found| found.iter().any(|it| !graph.definition(*it).is_prototype)) {
        return beside;
    }
    let free = || graph.candidates(name).filter(|it| graph.has_no_owner(*it) && graph.can_see(from, *it));
    let headers: Vec<_> = node.outline.imports.iter().filter_map(|import| graph.module_of(from, import)).collect();
    let key = |symbol: &Symbol| graph.nodes[symbol.node].key;
    let is_included = |symbol: &Symbol| headers.contains(&key(symbol));

    let bodies = graph.if_unambiguous(from, free().filter(|it| !graph.definition(*it).is_prototype));
    if let Some(mut found) = bodies.filter(|_| !graph.has_unparsed_definer(name, ""))
        && (is_distinctive(name) || free().any(|it| is_included(&it)))
    {
        found.extend(free().filter(|it| graph.definition(*it).is_prototype && !graph.is_removed(*it)));
        return Some(found);
    }
    graph.if_unambiguous(from, free().filter(is_included)).or(beside)
}

fn declared_name(mut node: Node) -> (Node, bool) {
    let mut is_function = false;
    while node.kind().ends_with("declarator") {
        // `int (*name)(void)` is a pointer.
        is_function = node.kind() == "function_declarator" || (is_function && node.kind() != "pointer_declarator");
        let inner = node.child_by_field_name("declarator").or_else(|| node.child_by_field_name("name"));
        let Some(inner) = inner.or_else(|| node.named_child(0)) else { break };
        node = inner;
    }
    (node, is_function)
}
