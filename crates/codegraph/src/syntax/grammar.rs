//! What each kind of node means, for each grammar. A table costs next to nothing to set up, where a query takes tens of
//! milliseconds to compile.

use std::sync::OnceLock;

use tree_sitter::Node;

use super::Kind::{Function, Type, Value};
use super::{Kind, Language};
use Role::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Other,
    Name,
    /// A name that refers to something only after a dot.
    Member,
    Comment,
    /// Holds names that refer to nothing.
    Skipped,
    Attribute,
    Import,
    Define(Kind),
    /// Rust's `impl` and `mod`.
    Implementation,
    Module,
    Closure,
    /// Declares the names in this field. Outside a function, that can be a definition.
    Variable(&'static str),
    /// Declares the names in this field, or else in its first child.
    Parameter(&'static str),
    /// Declares those of its children that are plain names.
    Parameters,
    /// Starts with a name that refers to nothing, as in `f(name=1)`.
    Labelled,
    /// In JavaScript, `exports.name = function` is a definition.
    Assignment,
}

type Table = &'static [(Role, &'static str)];

const RUST: Table = &[
    (Name, "identifier type_identifier self super crate"),
    (Member, "field_identifier"),
    (Comment, "line_comment block_comment"),
    (Skipped, "lifetime"),
    (Attribute, "attribute_item"),
    (Import, "use_declaration"),
    (Define(Function), "function_item function_signature_item macro_definition"),
    (Define(Type), "struct_item enum_item union_item trait_item type_item"),
    (Define(Value), "const_item static_item"),
    (Labelled, "enum_variant"),
    (Implementation, "impl_item"),
    (Module, "mod_item"),
    (Closure, "closure_expression"),
    (Parameter("pattern"), "parameter let_declaration let_condition for_expression"),
    (Parameter("name"), "field_declaration match_pattern"),
    (Parameters, "closure_parameters"),
];

const GO: Table = &[
    (Name, "identifier type_identifier package_identifier"),
    (Member, "field_identifier"),
    (Comment, "comment"),
    (Skipped, "package_clause"),
    (Import, "import_spec"),
    (Define(Function), "function_declaration method_declaration method_elem"),
    (Define(Type), "type_spec type_alias"),
    (Closure, "func_literal"),
    (Variable("name"), "const_spec var_spec"),
    (Parameter("name"), "parameter_declaration variadic_parameter_declaration field_declaration"),
    (Parameter("left"), "short_var_declaration range_clause"),
    (Labelled, "keyed_element"),
];

const PYTHON: Table = &[
    (Name, "identifier"),
    (Comment, "comment"),
    (Attribute, "decorator"),
    (Import, "import_statement import_from_statement"),
    (Define(Function), "function_definition"),
    (Define(Type), "class_definition"),
    (Closure, "lambda"),
    (Variable("left"), "assignment"),
    (Parameter("name"), "default_parameter typed_parameter typed_default_parameter named_expression as_pattern_target"),
    (Parameter("left"), "for_statement for_in_clause"),
    (Parameters, "parameters lambda_parameters"),
    (Labelled, "keyword_argument"),
];

const SCRIPT: Table = &[
    (Name, "identifier type_identifier shorthand_property_identifier this"),
    (Member, "property_identifier"),
    (Comment, "comment"),
    (Skipped, "jsx_closing_element"),
    (Attribute, "decorator"),
    (Import, "import_statement export_statement"),
    (Define(Function), "function_declaration generator_function_declaration function_signature"),
    (Define(Function), "method_definition method_signature abstract_method_signature"),
    (Define(Type), "class_declaration abstract_class_declaration interface_declaration"),
    (Define(Type), "type_alias_declaration enum_declaration"),
    (Closure, "arrow_function function_expression generator_function"),
    (Variable("name"), "variable_declarator public_field_definition"),
    (Parameter("pattern"), "required_parameter optional_parameter"),
    (Parameter("left"), "for_in_statement"),
    (Assignment, "assignment_expression"),
];

const JAVA: Table = &[
    (Name, "identifier type_identifier this"),
    (Comment, "line_comment block_comment"),
    (Skipped, "package_declaration"),
    (Import, "import_declaration"),
    (Define(Function), "method_declaration constructor_declaration"),
    (Define(Type), "class_declaration interface_declaration enum_declaration record_declaration"),
    (Define(Type), "annotation_type_declaration"),
    (Closure, "lambda_expression static_initializer"),
    (Variable("declarator"), "local_variable_declaration field_declaration constant_declaration"),
    (Parameter("name"), "formal_parameter enhanced_for_statement resource"),
    (Parameters, "inferred_parameters"),
    (Labelled, "enum_constant"),
];

const C: Table = &[
    (Name, "identifier type_identifier namespace_identifier this"),
    (Member, "field_identifier"),
    (Comment, "comment"),
    (Import, "preproc_include"),
    (Define(Function), "function_definition preproc_function_def"),
    (Define(Type), "struct_specifier union_specifier enum_specifier class_specifier type_definition alias_declaration"),
    (Define(Value), "preproc_def"),
    (Closure, "lambda_expression"),
    (Variable("declarator"), "declaration field_declaration"),
    (Parameter("declarator"), "parameter_declaration optional_parameter_declaration for_range_loop"),
    (Labelled, "enumerator"),
];

pub struct Grammar {
    pub language: tree_sitter::Language,
    /// By the id of a node's kind.
    roles: Vec<Role>,
}

impl Grammar {
    pub fn role(&self, node: Node) -> Role {
        self.roles.get(usize::from(node.kind_id())).copied().unwrap_or(Other)
    }
}

pub fn of(language: Language) -> &'static Grammar {
    static GRAMMARS: [OnceLock<Grammar>; 8] = [const { OnceLock::new() }; 8];
    GRAMMARS[language as usize].get_or_init(|| {
        let (language, table) = match language {
            Language::Rust => (tree_sitter_rust::LANGUAGE, RUST),
            Language::Go => (tree_sitter_go::LANGUAGE, GO),
            Language::Python => (tree_sitter_python::LANGUAGE, PYTHON),
            Language::TypeScript => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT, SCRIPT),
            Language::Tsx => (tree_sitter_typescript::LANGUAGE_TSX, SCRIPT),
            Language::Java => (tree_sitter_java::LANGUAGE, JAVA),
            Language::C => (tree_sitter_c::LANGUAGE, C),
            Language::Cpp => (tree_sitter_cpp::LANGUAGE, C),
        };
        let language = tree_sitter::Language::new(language);
        let role = |id| {
            let kind = language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id))?;
            table.iter().find(|(_, kinds)| kinds.split(' ').any(|listed| listed == kind)).map(|(role, _)| *role)
        };
        let roles = (0..language.node_kind_count() as u16).map(|id| role(id).unwrap_or(Other)).collect();
        Grammar { language, roles }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_kind_is_in_its_grammar() {
        use Language as L;
        let tables =
            [(L::Rust, RUST), (L::Go, GO), (L::Python, PYTHON), (L::Tsx, SCRIPT), (L::Java, JAVA), (L::Cpp, C)];
        for (language, table) in tables {
            for kind in table.iter().flat_map(|(_, kinds)| kinds.split(' ')) {
                assert_ne!(of(language).language.id_for_node_kind(kind, true), 0, "{language:?} has no {kind}");
            }
        }
    }
}
