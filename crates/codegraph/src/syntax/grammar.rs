//! The roles that a language gives to the kinds of node in its grammar. A table of roles costs next to nothing to set
//! up, whereas a tree-sitter query takes tens of milliseconds to compile.

use tree_sitter::Node;

use super::{ImportList, Kind, Walk};

#[derive(Clone, Copy)]
pub enum Role {
    Other,
    Name,
    /// A name that refers to something only after a dot.
    Member,
    Comment,
    /// Holds names that refer to nothing.
    Skipped,
    Attribute,
    /// The function reads what the node imports.
    Imports(fn(&mut ImportList, Node)),
    Define(Kind),
    /// A block that adds methods to the type in its field `type`.
    Implementation,
    /// A module that is written inside a file.
    Module,
    /// Declares the namespace of the file.
    Namespace,
    /// Names what the type around it extends or implements.
    Bases,
    Closure,
    /// Declares the names in this field. Outside a function, that can be a definition.
    Variable(&'static str),
    /// Declares the names in this field.
    Parameter(&'static str),
    /// Declares the names in this field, or else in its first child.
    Pattern(&'static str),
    /// Declares those of its children that are plain names.
    Parameters,
    /// Starts with a name that refers to nothing, as in `f(name=1)`.
    Labelled,
    /// The function reads the node, and returns whether its children are to be visited.
    Custom(fn(&mut Walk, Node) -> bool),
}

pub struct Grammar {
    pub language: tree_sitter::Language,
    /// The role of each kind of node, by the kind's id.
    roles: Vec<Role>,
}

impl Grammar {
    pub fn new(language: tree_sitter::Language, table: &[(Role, &str)]) -> Self {
        let role = |id| {
            let kind = language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id))?;
            table.iter().find(|(_, kinds)| kinds.split(' ').any(|listed| listed == kind)).map(|(role, _)| *role)
        };
        let roles = (0..language.node_kind_count() as u16).map(|id| role(id).unwrap_or(Role::Other)).collect();
        Self { language, roles }
    }

    pub fn role(&self, node: Node) -> Role {
        self.roles.get(usize::from(node.kind_id())).copied().unwrap_or(Role::Other)
    }
}
