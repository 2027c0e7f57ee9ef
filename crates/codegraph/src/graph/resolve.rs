//! Tells which definition a reference means, and gives no answer when in doubt.
//!
//! An answer can have several symbols that are one thing: overloads, or a prototype and its function.

use reviewfleet_domain::paths::{file_name, folder};

use super::modules::is_within;
use super::nodes::{FileNode, Graph, Symbol};
use crate::languages::{Feature, Vocabulary};
use crate::syntax::{GLOB, Import, Kind, Qualifier, Reference, Usage, Visibility};

/// How many re-exports are followed, and how many glob imports of each file.
const MAX_HOPS: usize = 3;
const MAX_GLOBS: usize = 12;
/// With more definitions of one name than this, only an exact import tells them apart.
const MAX_CANDIDATES: usize = 30;

/// A name that is unlikely to be shared by chance, such as `charge_card` or `chargeCard`.
pub fn is_distinctive(name: &str) -> bool {
    let has_parts = name.trim_matches('_').contains('_') || name.chars().skip(1).any(char::is_uppercase);
    name.len() >= 8 && has_parts && !is_common(name)
}

pub fn is_common(method: &str) -> bool {
    method.len() <= 4 || Vocabulary::CommonMethods.contains(method)
}

pub type Resolved = Option<Vec<Symbol>>;

impl<'a> Graph<'a> {
    pub fn resolve(&self, from: usize, reference: &Reference) -> Vec<Symbol> {
        let name = &*reference.name;
        let guess = |receiver| (reference.usage == Usage::Call).then(|| self.guess(from, receiver, name)).flatten();
        let standard = self.language.standard_namespace;
        let has_namespaces = self.language.has(Feature::Namespaces);
        let found = match &reference.qualifier {
            _ if self.named(name).is_empty() => None,
            Qualifier::Bare if reference.usage == Usage::Call && self.language.has(Feature::ImplicitSelf) => self
                .bare(from, name)
                .or_else(|| self.inherited(from, from, None, name))
                .or_else(|| guess("").filter(|_| is_distinctive(name))),
            Qualifier::Bare => self.bare(from, name),
            Qualifier::Import(index) => {
                self.nodes[from].outline.imports.get(*index).and_then(|it| self.imported(from, it, 0))
            }
            Qualifier::Receiver(receiver) => guess(receiver),
            // A type that lacks the method may inherit it. A type that is not found belongs to a dependency.
            Qualifier::Typed(path) => self.at_path(from, path).and_then(|owner| {
                let inherited = || self.inherited(from, owner[0].node, Some(&self.definition(owner[0]).name), name);
                self.member(from, &owner, name).or_else(inherited).or_else(|| guess(""))
            }),
            Qualifier::Path(path) if has_namespaces && **path == *self.language.parent_name => {
                self.inherited(from, from, None, name)
            }
            Qualifier::Path(path) => match (self.module_at(from, path), self.at_path(from, path)) {
                (_, Some(owner)) if self.definition(owner[0]).kind != Kind::Function => {
                    let is_value = self.definition(owner[0]).kind == Kind::Value;
                    self.member(from, &owner, name).or_else(|| guess(if is_value { file_name(path) } else { "" }))
                }
                (Some(module), _) => self.exported(from, module, name, 0),
                _ if self.nodes[from].imports.contains_key(path.split('/').next().unwrap_or_default()) => None,
                // A namespace does not tell the file, so the name alone has to.
                _ if standard.is_some_and(|standard| !path.starts_with(standard)) => {
                    self.bare(from, name).filter(|_| is_distinctive(name)).or_else(|| guess(file_name(path)))
                }
                _ if standard.is_some() || self.language.has(Feature::QualifiersAreStatic) => None,
                _ if path.starts_with(char::is_uppercase) => {
                    has_namespaces.then(|| self.after_qualifier(from, path, name)).flatten()
                }
                _ => guess(file_name(path)),
            },
        };
        found.unwrap_or_default()
    }

    /// The module that an import names, or that holds its item.
    pub fn module_of(&self, from: usize, import: &Import) -> Option<&'a str> {
        self.item_as_module(from, import).or_else(|| self.modules.find(self.nodes[from].path, &import.module))
    }

    fn item_as_module(&self, from: usize, import: &Import) -> Option<&'a str> {
        let nests = self.language.has(Feature::NestedModules) && !import.item.is_empty();
        nests.then(|| self.modules.find(self.nodes[from].path, &format!("{}/{}", import.module, import.item)))?
    }

    fn module_at(&self, from: usize, path: &str) -> Option<&'a str> {
        let (node, (first, rest)) = (&self.nodes[from], path.split_once('/').unwrap_or((path, "")));
        match node.imports.get(first) {
            Some(import) if self.language.has(Feature::NestedModules) => {
                let parts = [&import.module, &import.item, rest].into_iter().filter(|part| !part.is_empty());
                self.modules.find(node.path, &parts.collect::<Vec<_>>().join("/"))
            }
            Some(import) if rest.is_empty() && import.item.is_empty() => self.module_of(from, import),
            None if self.language.has(Feature::QualifiersAreStatic) => self.modules.find(node.path, path),
            _ => None,
        }
    }

    /// What a path such as `Cart` or `shop/Cart` names.
    pub fn at_path(&self, from: usize, path: &str) -> Resolved {
        match (path.rsplit_once('/'), self.nodes[from].imports.get(path)) {
            (None, Some(import)) if !import.item.is_empty() => self.imported(from, import, 0),
            (None, Some(_)) if !self.language.has(Feature::DefaultExports) => None,
            (None, Some(import)) => self.defined_in(from, self.module_of(from, import)?, path),
            (None, None) => self.bare(from, path),
            (Some((_, name)), _) if self.named(name).is_empty() => None,
            (Some((namespace, name)), _) if self.language.has(Feature::Namespaces) => {
                self.after_qualifier(from, namespace, name)
            }
            (Some((namespace, name)), _) if self.language.standard_namespace.is_some() => {
                self.bare(from, name).filter(|_| self.language.standard_namespace != Some(namespace))
            }
            (Some((module, name)), _) => match self.module_at(from, module) {
                Some(module) => self.exported(from, module, name, 0),
                None => self.member(from, &self.at_path(from, module)?, name),
            },
        }
    }

    pub fn imported(&self, from: usize, import: &Import, hops: usize) -> Resolved {
        if self.language.has(Feature::Namespaces) {
            return self.in_namespace(from, &import.module, &import.item);
        }
        let module = self.modules.find(self.nodes[from].path, &import.module)?;
        self.exported(from, module, &import.item, hops)
    }

    /// What a module defines, else what it re-exports, else the only definition of the name below it.
    fn exported(&self, from: usize, module: &'a str, name: &str, hops: usize) -> Resolved {
        self.visible_in(from, module, name, hops).or_else(|| {
            let is_imported = self.nodes_at(module).iter().any(|node| self.nodes[*node].imports.contains_key(name));
            if is_imported || !self.language.has(Feature::ReExports) {
                return None;
            }
            let below: Vec<_> = self.named_within(name, module).take(MAX_CANDIDATES + 1).collect();
            let found = self.if_unambiguous(from, below.iter().copied().filter(|it| self.has_no_owner(*it)))?;
            (below.len() <= MAX_CANDIDATES && !self.has_unparsed_definer(name, module)).then_some(found)
        })
    }

    fn visible_in(&self, from: usize, module: &'a str, name: &str, hops: usize) -> Resolved {
        let defined = self.defined_in(from, module, name);
        let may_re_export = self.language.has(Feature::ReExports) && hops < MAX_HOPS;
        if !may_re_export || defined.as_ref().is_some_and(|found| !self.is_removed(found[0])) {
            return defined;
        }
        let follow = |&node: &usize| match self.nodes[node].imports.get(name) {
            Some(import) if !import.item.is_empty() => self.imported(node, import, hops + 1),
            _ => self.through_globs(node, name, hops + 1),
        };
        self.nodes_at(module).iter().find_map(follow).or(defined)
    }

    pub fn defined_in(&self, from: usize, module: &str, name: &str) -> Resolved {
        let is_named = |symbol: &Symbol| self.language.has(Feature::ClassesAreModules) || self.has_no_owner(*symbol);
        self.if_unambiguous(from, self.named_in(name, module).iter().copied().filter(is_named))
    }

    fn through_globs(&self, from: usize, name: &str, hops: usize) -> Resolved {
        self.nodes[from].imports.get(GLOB)?;
        let globs = self.nodes[from].outline.imports.iter().filter(|import| import.alias == GLOB);
        globs.take(MAX_GLOBS).find_map(|import| {
            let class = || self.modules.find(self.nodes[from].path, &format!("{}/{name}", import.module));
            let class = self.language.has(Feature::ClassesAreModules).then(class).flatten();
            self.visible_in(from, class.or_else(|| self.module_of(from, import))?, name, hops)
        })
    }

    fn bare(&self, from: usize, name: &str) -> Resolved {
        (self.language.resolve_bare)(self, from, name)
    }

    /// What the file's own module defines, or else what one of its wildcard imports brings in.
    pub fn in_own_module(&self, from: usize, name: &str) -> Resolved {
        self.defined_in(from, self.nodes[from].key, name).or_else(|| self.through_globs(from, name, 1))
    }

    /// The definitions of a name, or none if there are too many to tell apart.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = Symbol> {
        Some(self.named(name)).filter(|all| all.len() <= MAX_CANDIDATES).into_iter().flatten().copied()
    }

    pub fn member(&self, from: usize, owner: &[Symbol], name: &str) -> Resolved {
        let (owner_name, key) = (&self.definition(owner[0]).name, self.nodes[owner[0].node].key);
        let is_member = |symbol: &Symbol| self.definition(*symbol).owner == *owner_name && self.can_see(from, *symbol);
        let mut found: Vec<_> = self.named_in(name, key).iter().copied().filter(is_member).collect();
        if self.language.has(Feature::MethodsInOtherModules) {
            let elsewhere =
                self.named(name).iter().take(20 * MAX_CANDIDATES).filter(|it| self.nodes[it.node].key != key);
            let is_of_owner = |it: &Symbol| self.at_path(it.node, owner_name).is_some_and(|it| it.contains(&owner[0]));
            found.extend(elsewhere.copied().filter(is_member).take(MAX_CANDIDATES).filter(is_of_owner));
        }
        self.prefer_present(found)
    }

    /// Guesses which method is called on a value whose type is not written down.
    fn guess(&self, from: usize, receiver: &str, name: &str) -> Resolved {
        let methods = || self.candidates(name).filter(|it| !self.has_no_owner(*it) && self.is_likely_for(from, *it));
        let node = &self.nodes[from];
        let is_near = |symbol: &Symbol| {
            let other = &self.nodes[symbol.node];
            let mut imported = node.outline.imports.iter().filter_map(|import| self.module_of(from, import));
            folder(other.path) == folder(node.path) || imported.any(|it| is_within(other.key, it))
        };
        let receiver = receiver.replace(['_', '$', '@'], "").to_lowercase();
        let is_named_after = |symbol: &Symbol| {
            let owner = self.definition(*symbol).owner.replace('_', "").to_lowercase();
            owner == receiver || (receiver.len() >= 4 && !is_common(name) && owner.ends_with(&receiver))
        };
        let names_owner = |symbol: &Symbol| node.names().contains(&*self.definition(*symbol).owner);
        let is_known = |it: &Symbol| is_near(it) || (self.language.has(Feature::Namespaces) && names_owner(it));
        self.if_unambiguous(from, methods().filter(is_named_after).filter(is_known)).or_else(|| {
            let only = self.if_unambiguous(from, methods())?;
            // Where reading any attribute is a call, most that match a method's name belong to some library.
            let is_likely = match self.language.has(Feature::CallsNeedNoBrackets) {
                true => only[0].node == from || names_owner(&only[0]),
                false => is_distinctive(name) || is_near(&only[0]),
            };
            (is_likely && !is_common(name) && !self.has_unparsed_definer(name, "")).then_some(only)
        })
    }

    /// The candidates, if those that `from` can see all belong to one owner in one module.
    pub fn if_unambiguous(&self, from: usize, candidates: impl Iterator<Item = Symbol>) -> Resolved {
        let found =
            self.prefer_present(candidates.filter(|it| self.can_see(from, *it)).take(MAX_CANDIDATES).collect())?;
        let identity = |symbol: &Symbol| {
            let FileNode { key, outline, .. } = self.nodes[symbol.node];
            // Several files can add to one namespace, and to one type in it.
            let key = if outline.namespace.is_empty() { key } else { &outline.namespace };
            // A header and its source can be in different folders.
            let is_split =
                self.definition(*symbol).is_prototype || found.iter().any(|it| self.definition(*it).is_prototype);
            (
                if self.language.has_headers() && is_split { file_name(key) } else { key },
                &self.definition(*symbol).owner,
            )
        };
        found.iter().all(|it| identity(it) == identity(&found[0])).then_some(found)
    }

    /// Drops constructors, since their type stands for them, and drops removed definitions unless no others are left.
    fn prefer_present(&self, mut found: Vec<Symbol>) -> Resolved {
        found.retain(|it| self.definition(*it).name != self.definition(*it).owner);
        if !found.iter().all(|it| self.is_removed(*it)) {
            found.retain(|it| !self.is_removed(*it));
        }
        found.truncate(MAX_CANDIDATES);
        (!found.is_empty()).then_some(found)
    }

    pub fn can_see(&self, from: usize, symbol: Symbol) -> bool {
        let (user, home, definition) = (&self.nodes[from], &self.nodes[symbol.node], self.definition(symbol));
        let is_private = definition.visibility == Visibility::File && !home.is_header;
        let is_for_tests = !user.is_test && (definition.is_test || (self.language.is_only_for_tests)(home.path));
        user.path == home.path || !(is_private || is_for_tests)
    }

    /// Whether a guess may land on this definition. One in a test, a mock or a bundle is only a namesake.
    pub fn is_likely_for(&self, from: usize, symbol: Symbol) -> bool {
        let (user, home) = (&self.nodes[from], &self.nodes[symbol.node]);
        let is_apart = home.is_noise || (home.is_test && !user.is_test);
        self.can_see(from, symbol) && (user.path == home.path || !is_apart)
    }

    pub fn has_no_owner(&self, symbol: Symbol) -> bool {
        self.definition(symbol).owner.is_empty()
    }

    pub fn is_removed(&self, symbol: Symbol) -> bool {
        self.nodes[symbol.node].source.is_none()
    }
}
