//! What is kept of a parsed file: names and line numbers. Paths of every language have `/` between their parts.

use serde::{Deserialize, Serialize};

use crate::languages::Language;

/// The alias of an import that brings in everything.
pub const GLOB: &str = "*";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// An outer definition comes before those within it.
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    /// References to local variables are left out.
    pub references: Vec<Reference>,
    /// Empty if the file declares none.
    pub namespace: String,
    /// The name of a type, and the position of a reference to something that it extends or implements.
    pub bases: Vec<(Box<str>, usize)>,
    /// The first and last line of each block comment, and of each import within a function, in order.
    pub inert: Vec<(u32, u32)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Definition {
    pub name: Box<str>,
    /// The type that it is a member of, if any.
    pub owner: Box<str>,
    pub kind: Kind,
    pub visibility: Visibility,
    /// Where its comments and attributes start.
    pub first: u32,
    /// The line of its name, and the last of its signature.
    pub head: (u32, u32),
    pub last: u32,
    pub is_test: bool,
    /// Called without being named, as `main` and the methods of a Rust trait often are.
    pub is_implicit: bool,
    pub is_prototype: bool,
    pub is_constructor: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Function,
    Type,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    /// Inside a function.
    Local,
    File,
    Anywhere,
    /// A block that is only labelled with its first word, so nothing refers to it.
    Unnamed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Import {
    pub module: String,
    /// Something in the module, which can be another module. Empty for the module itself.
    pub item: String,
    /// What this file calls it: a name, [`GLOB`] or nothing.
    pub alias: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reference {
    pub name: Box<str>,
    pub qualifier: Qualifier,
    pub line: u32,
    pub usage: Usage,
    pub in_test: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Qualifier {
    Bare,
    /// The import at this position, whose item is the reference's name whatever its alias is.
    Import(usize),
    /// A module or a type.
    Path(Box<str>),
    /// A value of this type.
    Typed(Box<str>),
    /// A value of which only the name is known, if it has one.
    Receiver(Box<str>),
}

/// The usage that says most about a symbol comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Usage {
    Call,
    Mention,
    Import,
}

impl Definition {
    pub fn full_name(&self, language: Language) -> String {
        let separator = if self.owner.is_empty() { "" } else { language.owner_separator };
        [&self.owner, separator, &self.name].concat()
    }

    pub fn can_be_named(&self) -> bool {
        matches!(self.visibility, Visibility::File | Visibility::Anywhere)
    }

    pub fn is_local(&self) -> bool {
        self.visibility == Visibility::Local
    }
}

impl Outline {
    /// For each line number, the position of the innermost definition that holds it and is not local.
    pub fn definitions_by_line(&self) -> Vec<Option<usize>> {
        let end = self.definitions.iter().map(|definition| definition.last).max().unwrap_or(0);
        let mut by_line = vec![None; end as usize + 1];
        for (index, definition) in self.definitions.iter().enumerate().filter(|(_, it)| !it.is_local()) {
            by_line.get_mut(definition.first as usize..=definition.last as usize).unwrap_or_default().fill(Some(index));
        }
        by_line
    }

    pub fn is_inert(&self, line: u32) -> bool {
        let next = self.inert.get(self.inert.partition_point(|(_, last)| *last < line));
        next.is_some_and(|(first, _)| *first <= line)
    }

    /// Each type's name, with a reference to something that it extends or implements.
    pub fn bases(&self) -> impl Iterator<Item = (&str, &Reference)> {
        self.bases.iter().filter_map(|(owner, at)| Some((&**owner, self.references.get(*at)?)))
    }

    /// Every name and path that the outline holds.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let definitions = self.definitions.iter().flat_map(|it| [&*it.name, &*it.owner]);
        let imports = self.imports.iter().flat_map(|it| [&*it.module, &*it.item, &*it.alias]);
        let references = self.references.iter().flat_map(|it| match &it.qualifier {
            Qualifier::Bare | Qualifier::Import(_) => [&*it.name, ""],
            Qualifier::Path(text) | Qualifier::Typed(text) | Qualifier::Receiver(text) => [&*it.name, text],
        });
        let others = self.bases.iter().map(|(owner, _)| &**owner).chain([&*self.namespace]);
        definitions.chain(imports).chain(references).chain(others).filter(|name| !name.is_empty())
    }
}
