//! Resolves names in the languages where an import does not tell the file.

use reviewfleet_domain::paths::folders_above;

use super::nodes::{Graph, Symbol};
use super::resolve::{Resolved, is_common, is_distinctive};
use crate::languages::Feature;
use crate::syntax::{Definition, GLOB, Kind};

const MAX_OWN_TYPES: usize = 4;

impl Graph<'_> {
    /// What the file defines, else what its namespace, a wildcard import or a namespace above it does.
    pub fn in_visible_namespace(&self, from: usize, name: &str) -> Resolved {
        let node = &self.nodes[from];
        let is_bare = |it: &Symbol| !self.is_method(*it) || self.language.has(Feature::ImplicitSelf);
        let own = self.named_in(name, node.key).iter().copied().filter(is_bare);
        let globs = node.outline.imports.iter().filter(|it| it.alias == GLOB).map(|it| it.module.as_str());
        let namespace = node.outline.namespace.as_str();
        // Other files can add to a type, and a Ruby module is both a type and a namespace.
        let types = node.outline.definitions.iter().enumerate().filter(|(_, it)| it.kind == Kind::Type);
        let inside =
            |(definition, it): (_, &Definition)| joined(&self.home(Symbol { node: from, definition }), &it.name);
        let types: Vec<_> = types.take(MAX_OWN_TYPES).map(inside).collect();
        let own_types = types.iter().map(String::as_str);
        let mut visible = own_types.chain([namespace]).chain(globs).chain(folders_above(namespace));
        self.if_unambiguous(from, own).or_else(|| visible.find_map(|it| self.in_namespace(from, it, name))).or_else(
            || {
                let is_free = |it: &Symbol| self.has_no_owner(*it) || self.definition(*it).kind == Kind::Type;
                self.only_definition(from, name).filter(|found| is_distinctive(name) && is_free(&found[0]))
            },
        )
    }

    /// `namespace` can end in a type, whose member is then meant.
    pub fn in_namespace(&self, from: usize, namespace: &str, name: &str) -> Resolved {
        let found = self.if_unambiguous(from, self.candidates(name).filter(|it| self.home(*it) == namespace))?;
        // Outside any namespace, a function is often one script's own.
        let is_doubtful = namespace.is_empty() && self.definition(found[0]).kind != Kind::Type;
        (!is_doubtful || !(is_common(name) || self.has_unparsed_definer(name, ""))).then_some(found)
    }

    /// What `qualifier::name` means, where the qualifier is the end of a namespace.
    pub fn after_qualifier(&self, from: usize, qualifier: &str, name: &str) -> Resolved {
        let ends_so = |it: &Symbol| {
            self.home(*it).strip_suffix(qualifier).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        self.if_unambiguous(from, self.candidates(name).filter(|it| !self.is_method(*it)).filter(ends_so))
    }

    /// The file's own definition of a name, or else the only one that there is.
    pub fn only_definition(&self, from: usize, name: &str) -> Resolved {
        let node = &self.nodes[from];
        self.if_unambiguous(from, self.named_in(name, node.key).iter().copied()).or_else(|| {
            let found = self.if_unambiguous(from, self.candidates(name).filter(|it| self.is_likely_for(from, *it)))?;
            (!is_common(name) && !self.has_unparsed_definer(name, "")).then_some(found)
        })
    }

    /// A definition's namespace, followed by its owner.
    fn home(&self, symbol: Symbol) -> String {
        joined(&self.nodes[symbol.node].outline.namespace, &self.definition(symbol).owner)
    }
}

fn joined(outer: &str, inner: &str) -> String {
    [outer, if outer.is_empty() || inner.is_empty() { "" } else { "/" }, inner].concat()
}
