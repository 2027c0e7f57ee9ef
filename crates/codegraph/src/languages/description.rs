//! All that the code graph can be told about a language, and what it assumes where it is told nothing.

use tree_sitter::Node;

use super::Vocabulary;
use crate::graph::{Graph, Modules, Resolved, module_key};
use crate::syntax::{Role, SourceLine, made_type};

type GrammarLoader = fn() -> tree_sitter::Language;
/// The file name of a package's manifest, and how to read the package's name from its text.
type Manifest = (&'static str, fn(&str) -> Option<String>);

/// A language sets the first four fields, and takes from [`DEFAULTS`] whichever others suit it.
pub struct Description {
    /// It becomes part of file names in the cache.
    pub name: &'static str,
    /// Each grammar, after the file extensions that it reads. With none, files are read by their indentation.
    pub grammars: &'static [(&'static [&'static str], GrammarLoader)],
    /// Each role, before the kinds of node that have it. Spaces separate the kinds.
    pub roles: &'static [(Role, &'static str)],
    /// Guesses, without parsing, which name a line defines. The guess decides which files are parsed.
    pub declared_word: for<'a> fn(SourceLine<'a>) -> Option<&'a [u8]>,
    pub features: &'static [Feature],
    /// Each list, before the words that the language adds to it. Spaces separate the words.
    pub vocabulary: &'static [(Vocabulary, &'static str)],

    /// Whether the file at this path is left unread because a minifier wrote it.
    pub is_minified: fn(&str) -> bool,
    /// Whether only tests can use what the file at this path defines.
    pub is_only_for_tests: fn(&str) -> bool,
    /// The extensions of files that declare what other files define.
    pub header_extensions: &'static [&'static str],

    /// Whether a trimmed line is a comment. It can be wrong inside a string.
    pub is_comment: fn(&str) -> bool,
    /// What can stand between a value or a module and its member.
    pub member_separators: &'static [&'static str],
    /// What stands between a type and its method in a report.
    pub owner_separator: &'static str,
    /// The name of a constructor, unless it is named after its type.
    pub constructor: &'static str,
    /// What a method calls its own value or type. One that starts with a capital is the type.
    pub own_names: &'static [&'static str],
    /// What a method calls the type that its own extends, in a language with [`Feature::Namespaces`].
    pub parent_name: &'static str,
    /// The qualifiers in the name of a definition that are not its owner.
    pub ignored_qualifiers: &'static [&'static str],
    /// The marks that can end a name. The name is known without them, since the index holds only words.
    pub name_suffixes: &'static [char],
    /// The kinds of node that define a macro, whose signature is taken to be its first line.
    pub macro_kinds: &'static [&'static str],
    /// What follows a name that is called.
    pub call_openers: &'static [&'static str],
    /// Whether a name is called although none of those follows it, given the text before and after it.
    pub is_call: fn(&str, &str) -> bool,
    /// Whether other files cannot use a definition, given its text and the type that owns it.
    pub is_private: fn(&str, &str) -> bool,
    /// Whether a word in a pattern names a new variable, given the word and the text after it.
    pub is_variable: fn(&str, &str) -> bool,
    /// The name within a declarator, and whether it is a function's.
    pub declared_name: fn(Node) -> (Node, bool),
    /// The fields of a declaration's node that can hold its initial value.
    pub value_fields: &'static [&'static str],
    /// The modifiers that make a parameter a field too, each with a space after it.
    pub field_modifiers: &'static [&'static str],
    /// The path of the type that an expression constructs, or an empty text.
    pub made_type: fn(&str) -> String,

    /// The key of the module that the file at this path belongs to.
    pub module_key: fn(&str) -> &str,
    /// The names of files that make their folder the root of a crate or a package.
    pub root_files: &'static [&'static str],
    pub manifest: Option<Manifest>,
    /// The names of folders that are usually on the search path for imports.
    pub search_folders: &'static [&'static str],
    /// Rewrites a path that stands within so many inline modules as the top of the file would write it.
    pub path_from_file: fn(&str, usize) -> String,
    /// The statements that import a module of this name from the same folder, without a path.
    pub sibling_imports: fn(&str) -> Vec<String>,
    /// The key of an imported module, given the importing file's path and the module's name as imported.
    pub find_module: for<'a> fn(&Modules<'a>, &'a str, &str) -> Option<&'a str>,
    /// The definition that a name without a qualifier means in the file at this position in the graph.
    pub resolve_bare: fn(&Graph, usize, &str) -> Resolved,
    /// Set if qualifiers are namespaces, which do not tell the file. It names that of the standard library.
    pub standard_namespace: Option<&'static str>,
}

/// Behaviour that the shared code has only for the languages that ask for it.
#[derive(PartialEq)]
pub enum Feature {
    /// A variable's name and value are nested in a declarator, as in `int *name = 1`.
    Declarators,
    /// A function that ends in `;` and has no body is defined elsewhere.
    Prototypes,
    /// A body starts on the line after its signature.
    IndentedBodies,
    /// Variables are declared by assignment, so `self.name = 1` declares a field and `other.name = 1` nothing.
    AssignmentsDeclare,
    /// In `value, error = NewType()`, the first name has the constructed type.
    ErrorsAreSecondResults,
    /// A variable does not hide a method of the same name.
    MethodsApartFromVariables,
    /// `self.name` can refer to a method without calling it.
    MethodsAreValues,
    /// A type's methods can be defined in other modules.
    MethodsInOtherModules,
    /// A qualifier is never a value, and can name a module that was not imported.
    QualifiersAreStatic,
    /// An imported item can itself be a module.
    NestedModules,
    /// What a module imports can be imported from it.
    ReExports,
    /// A module that is imported whole can stand for its definition of that name, as in `Cart = require("./cart")`.
    DefaultExports,
    /// Each file is a class, whose members can be imported. A wildcard can import the classes of a folder.
    ClassesAreModules,
    /// An import names a folder, so it does not show which of its files are used.
    FoldersAreModules,
    /// A name is found by the namespace that its file declares, wherever that file is.
    Namespaces,
    /// A method can call the others of its type, inherited ones too, by their bare names.
    ImplicitSelf,
    /// Every name in lower case that is not a variable is a call.
    CallsNeedNoBrackets,
    /// A type implements an interface just by having its methods.
    ImplicitInterfaces,
}

/// Suits a language with C's comments, in which a module is a file and an import gives the end of its path.
pub const DEFAULTS: Description = Description {
    name: "",
    grammars: &[],
    roles: &[],
    declared_word: |_| None,
    features: &[],
    vocabulary: &[],
    is_minified: |_| false,
    is_only_for_tests: |_| false,
    header_extensions: &[],
    is_comment: |line| line == "*" || ["//", "/*", "* ", "*/"].iter().any(|start| line.starts_with(start)),
    member_separators: &["?.", ".", "::"],
    owner_separator: ".",
    constructor: "",
    own_names: &["self", "this"],
    parent_name: "super",
    ignored_qualifiers: &[],
    name_suffixes: &[],
    macro_kinds: &[],
    call_openers: &["(", "!("],
    is_call: |before, _| before.ends_with("new "),
    is_private: |_, _| false,
    is_variable: |_, _| true,
    declared_name: |node| (node, false),
    value_fields: &["value"],
    field_modifiers: &[],
    made_type,
    module_key: |path| module_key(path, &[]),
    root_files: &[],
    manifest: None,
    search_folders: &["src", "lib"],
    path_from_file: |path, _| path.to_owned(),
    sibling_imports: |_| Vec::new(),
    find_module: |modules, from, name| modules.ending_in(from, name),
    resolve_bare: |graph, from, name| graph.in_own_module(from, name),
    standard_namespace: None,
};

/// Suits a language whose files declare their namespace, or all share one.
pub const WITH_NAMESPACES: Description = Description {
    features: &[Feature::Namespaces, Feature::ImplicitSelf, Feature::MethodsInOtherModules],
    is_private: |definition, _| definition.starts_with("private "),
    resolve_bare: |graph, from, name| graph.in_visible_namespace(from, name),
    ..DEFAULTS
};

impl Description {
    pub fn has_grammar(&self) -> bool {
        !self.grammars.is_empty()
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn has_headers(&self) -> bool {
        !self.header_extensions.is_empty()
    }

    pub fn grammar(&self, extension: &str) -> Option<GrammarLoader> {
        self.grammars.iter().find(|(extensions, _)| extensions.contains(&extension)).map(|(_, load)| *load)
    }
}
