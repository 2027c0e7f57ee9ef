//! Which types extend which, and so which methods override which.

use super::nodes::{Graph, Symbol};
use super::resolve::{Resolved, is_common};
use crate::languages::Feature;
use crate::syntax::{Kind, Qualifier, Reference};

const MAX_ANCESTORS: usize = 24;
const MAX_NAMESAKES: usize = 100;

impl Graph<'_> {
    /// The method that a type of this file inherits. Without an `owner`, it can be any of the file's types.
    pub fn inherited(&self, from: usize, node: usize, owner: Option<&str>, name: &str) -> Resolved {
        self.ancestors(node, owner).into_iter().find_map(|ancestor| self.member(from, &[ancestor], name))
    }

    /// The methods that override or implement this one.
    pub fn overrides(&self, method: Symbol) -> Vec<Symbol> {
        self.namesakes(method).filter(|other| self.is_override(*other, method)).collect()
    }

    /// The methods that this one overrides or implements.
    pub fn overridden(&self, method: Symbol) -> Vec<Symbol> {
        self.namesakes(method).filter(|other| self.is_override(method, *other)).collect()
    }

    /// The methods of other types that have this one's name.
    fn namesakes(&self, method: Symbol) -> impl Iterator<Item = Symbol> {
        let own = self.definition(method);
        let can_override = self.is_method(method) && !own.is_constructor;
        let all = if can_override { self.named(&own.name) } else { &[] };
        all.iter().copied().take(MAX_NAMESAKES).filter(move |it| {
            let is_of_same_type = it.node == method.node && self.definition(*it).owner == own.owner;
            self.is_method(*it) && !is_of_same_type && !self.is_removed(*it)
        })
    }

    fn is_override(&self, method: Symbol, of: Symbol) -> bool {
        if self.language.has(Feature::ImplicitInterfaces) {
            return self.has_methods_of_interface(method, of);
        }
        let is_its_type = |ancestor: &Symbol| {
            self.definition(*ancestor).name == self.definition(of).owner
                && self.nodes[ancestor.node].key == self.nodes[of.node].key
        };
        self.ancestors(method.node, Some(&self.definition(method).owner)).iter().any(is_its_type)
    }

    /// Whether `of` is declared in an interface, and the type of `method` has every method of that interface.
    fn has_methods_of_interface(&self, method: Symbol, of: Symbol) -> bool {
        let is_declaration = |symbol: Symbol| {
            let (all, own) = (&self.nodes[symbol.node].outline.definitions, self.definition(symbol));
            all[..symbol.definition].iter().any(|it| it.name == own.owner && it.last >= own.last)
        };
        let (interface, owner) = (&self.definition(of).owner, &self.definition(method).owner);
        let wanted = || self.nodes[of.node].outline.definitions.iter().filter(|it| it.owner == *interface);
        let has = |name| {
            self.named_in(name, self.nodes[method.node].key).iter().any(|it| self.definition(*it).owner == *owner)
        };
        is_declaration(of)
            && !is_declaration(method)
            && wanted().all(|it| has(&it.name))
            && wanted().any(|it| !is_common(&it.name))
    }

    /// The parsed types that a type extends or implements, the nearest first.
    fn ancestors(&self, node: usize, owner: Option<&str>) -> Vec<Symbol> {
        let (mut found, mut visited) = (Vec::new(), 0);
        let mut next = Some((node, owner));
        while let Some((node, owner)) = next {
            let bases = self.nodes[node].outline.bases().filter(|(it, _)| owner.is_none_or(|owner| owner == *it));
            for base in bases.take(MAX_ANCESTORS).filter_map(|(_, it)| self.base(node, it)).flatten() {
                if found.len() < MAX_ANCESTORS && self.definition(base).kind == Kind::Type && !found.contains(&base) {
                    found.push(base);
                }
            }
            next = found.get(visited).map(|it: &Symbol| (it.node, Some(&*self.definition(*it).name)));
            visited += 1;
        }
        found
    }

    /// Unlike [`Self::resolve`], this never asks what a type inherits, so a cycle of types cannot make it recurse.
    fn base(&self, from: usize, reference: &Reference) -> Resolved {
        match &reference.qualifier {
            Qualifier::Bare => self.at_path(from, &reference.name),
            Qualifier::Import(index) => self.imported(from, self.nodes[from].outline.imports.get(*index)?, 0),
            Qualifier::Path(path) => self.at_path(from, &format!("{path}/{}", reference.name)),
            Qualifier::Typed(_) | Qualifier::Receiver(_) => None,
        }
    }
}
