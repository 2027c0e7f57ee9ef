//! Ruby.

use super::*;

pub const RUBY: Description = Description {
    name: "ruby",
    grammars: &[(&["rb", "rake"], || tree_sitter_ruby::LANGUAGE.into())],
    roles: &[
        (Name, "identifier constant self instance_variable"),
        (Comment, "comment"),
        (Define(Function), "method singleton_method"),
        (Define(Type), "class"),
        (Custom(module), "module"),
        (Bases, "superclass"),
        (Custom(call), "call"),
        (Closure, "block do_block lambda"),
        (Custom(assignment), "assignment operator_assignment"),
        (Parameter("name"), "optional_parameter keyword_parameter splat_parameter hash_splat_parameter"),
        (Parameter("name"), "block_parameter"),
        (Parameters, "method_parameters block_parameters lambda_parameters destructured_parameter"),
        (Parameters, "left_assignment_list exception_variable"),
    ],
    declared_word,
    features: &[Namespaces, ImplicitSelf, MethodsInOtherModules, CallsNeedNoBrackets, IndentedBodies],
    is_comment: |line| line.starts_with('#'),
    member_separators: &["&.", ".", "::"],
    constructor: "initialize",
    is_call: |_, after| after.starts_with(".new"),
    value_fields: &["right"],
    name_suffixes: &['?', '!'],
    sibling_imports: |name| vec![format!("require_relative '{name}'"), format!("require_relative \"{name}\"")],
    vocabulary: &[(CommonMethods, "each_with_index to_sym")],
    ..WITH_NAMESPACES
};

fn declared_word(line: SourceLine<'_>) -> Option<&[u8]> {
    if let Some(rest) = line.code.strip_prefix(b"def self.") {
        return first_word(rest);
    }
    if let Some(rest) = line.code.strip_prefix(b"class ").or(line.code.strip_prefix(b"module ")) {
        return words(rest.split_str("<").next()?).last().map(|(_, name)| name);
    }
    line.after_keyword(&["def"]).or_else(|| line.if_global()?.assigned_first())
}

/// A module that holds only classes and modules is a namespace, which many files open.
fn module(walk: &mut Walk, node: Node) -> bool {
    let members = node.child_by_field_name("body").map(children).unwrap_or_default();
    if members.iter().all(|it| matches!(it.kind(), "class" | "module" | "comment")) {
        walk.namespace(node);
    } else {
        walk.definition(node, Type);
    }
    true
}

/// A class inherits from the modules that it includes.
fn call(walk: &mut Walk, node: Node) -> bool {
    if !walk.scope().in_function && matches!(field(node, "method", walk.source), "include" | "extend" | "prepend") {
        walk.expect_bases(node.child_by_field_name("arguments"));
    }
    true
}

fn assignment(walk: &mut Walk, node: Node) -> bool {
    let Some(left) = node.child_by_field_name("left") else { return true };
    match left.kind() {
        "identifier" => walk.declare(node, left),
        "constant" => walk.variable(node, "left"),
        "instance_variable" => {
            walk.variables.add_field(text(left, walk.source), &made_type(field(node, "right", walk.source)));
        }
        _ => {}
    }
    true
}
