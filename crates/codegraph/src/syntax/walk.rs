//! Visits every node of a syntax tree once, without recursion.
//!
//! References are read from the names and the punctuation between them. That is the same in every language, and also
//! works in the arguments of a Rust macro.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::grammar::{Grammar, Role};
use super::variables::{Variables, declared_type};
use super::{ImportList, Outline, Qualifier, Reference, Usage, field, first_line, is_name, last_line, text, words};
use crate::languages::{Feature, Language};

const MAX_CHAIN: usize = 12;
const MAX_BASES_BYTES: usize = 1_000;

pub struct Walk<'a> {
    pub source: &'a str,
    pub language: Language,
    grammar: &'a Grammar,
    pub outline: Outline,
    pub variables: Variables<'a>,
    /// The offsets of the names that declare something, and so are not references.
    pub declared: HashSet<usize>,
    pub scopes: Vec<Scope>,
    top: Scope,
    /// The latest names that were joined by dots. The first is empty if they follow some other expression.
    chain: Vec<&'a str>,
    chain_end: usize,
    preamble: Option<Preamble>,
    /// The bytes of the latest list of base types.
    bases: Range<usize>,
    /// Where the latest declaration of a namespace ends, if it has a body.
    namespace_end: Option<usize>,
    error_bytes: usize,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub node: usize,
    pub owner: String,
    pub in_function: bool,
    pub in_trait_impl: bool,
    pub is_test: bool,
    pub modules: usize,
}

/// The comments and attributes on the consecutive lines above a definition.
struct Preamble {
    first: u32,
    last: u32,
    marks_test: bool,
}

/// Returns the outline, and how many bytes the grammar could not parse.
pub fn outline(root: Node, source: &str, language: Language, grammar: &Grammar) -> (Outline, usize) {
    let mut walk = Walk {
        source,
        language,
        grammar,
        outline: Outline::default(),
        variables: Variables::default(),
        declared: HashSet::new(),
        scopes: Vec::new(),
        top: Scope::default(),
        chain: Vec::new(),
        chain_end: 0,
        preamble: None,
        bases: 0..0,
        namespace_end: None,
        error_bytes: 0,
    };
    let mut cursor = root.walk();
    loop {
        if walk.visit(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        loop {
            walk.leave(cursor.node());
            if cursor.goto_next_sibling() {
                break;
            }
            if !cursor.goto_parent() {
                return walk.finish();
            }
        }
    }
}

impl<'a> Walk<'a> {
    pub fn scope(&self) -> &Scope {
        self.scopes.last().unwrap_or(&self.top)
    }

    pub fn is_closure(&self, node: Node) -> bool {
        matches!(self.grammar.role(node), Role::Closure)
    }

    /// The first line of a node including its preamble, and whether the preamble marks a test.
    pub fn take_preamble(&mut self, node: Node) -> (u32, bool) {
        let line = first_line(node);
        let preamble = self.preamble.take().filter(|preamble| preamble.last + 1 >= line);
        preamble.map_or((line, false), |preamble| (preamble.first.min(line), preamble.marks_test))
    }

    /// Reads one node, and returns whether its children are to be visited.
    fn visit(&mut self, node: Node) -> bool {
        match self.grammar.role(node) {
            Role::Other if node.is_error() => {
                // What was parsed in whole pieces is still of use.
                let mut cursor = node.walk();
                let pieces = node.children(&mut cursor).filter(|child| child.child_count() > 0);
                let placed: usize = pieces.map(|child| child.byte_range().len()).sum();
                self.error_bytes += node.byte_range().len().saturating_sub(placed);
            }
            Role::Other => {}
            Role::Name => self.name(node, true),
            Role::Member => self.name(node, false),
            Role::Comment => {
                self.extend_preamble(node, false);
                if last_line(node) > first_line(node) {
                    self.add_inert(node);
                }
                return false;
            }
            Role::Skipped => return false,
            Role::Attribute => self.extend_preamble(node, false),
            Role::Imports(read) => return !self.import(node, read),
            Role::Define(kind) => self.definition(node, kind),
            Role::Implementation => self.implementation(node, "type"),
            Role::Namespace => return self.namespace(node),
            Role::Bases => self.expect_bases(Some(node)),
            Role::Module => {
                self.declared.extend(node.child_by_field_name("name").map(|name| name.start_byte()));
                let (is_test, modules) = (self.take_preamble(node).1 || self.scope().is_test, self.scope().modules + 1);
                self.scopes.push(Scope { node: node.id(), is_test, modules, ..self.scope().clone() });
            }
            Role::Closure => {
                self.scopes.push(Scope { node: node.id(), in_function: true, ..self.scope().clone() });
                let lone = node.child_by_field_name("parameter").or_else(|| node.child_by_field_name("parameters"));
                if let Some(name) = lone.filter(|name| name.kind() == "identifier") {
                    self.declare(name, name);
                }
            }
            Role::Variable(field_name) => self.variable(node, field_name),
            Role::Parameter(field_name) => self.parameter(node, field_name, false),
            Role::Pattern(field_name) => self.parameter(node, field_name, true),
            Role::Parameters => self.parameters(node),
            Role::Labelled => self.declared.extend([node.start_byte()]),
            Role::Custom(read) => return read(self, node),
        }
        true
    }

    /// Reads a block that adds methods to the type in this field.
    pub fn implementation(&mut self, node: Node, field_name: &str) {
        let (owner, is_test) = (declared_type(field(node, field_name, self.source)), self.take_preamble(node).1);
        self.expect_bases(node.child_by_field_name("trait"));
        self.scopes.push(Scope {
            node: node.id(),
            owner: owner.rsplit('/').next().unwrap_or_default().to_owned(),
            in_trait_impl: node.child_by_field_name("trait").is_some(),
            is_test: is_test || self.scope().is_test,
            ..*self.scope()
        });
    }

    /// A file counts as having one namespace: the first, with those that are nested in it before any definition.
    /// Returns whether the node has a body.
    pub fn namespace(&mut self, node: Node) -> bool {
        let body = node.child_by_field_name("body");
        let Some(name) = node.child_by_field_name("name").or_else(|| node.named_child(0)) else { return false };
        let is_nested = self.namespace_end.is_none_or(|end| node.start_byte() < end);
        for (at, word) in words(text(name, self.source).as_bytes()) {
            self.declared.insert(name.start_byte() + at);
            if is_nested && self.outline.definitions.is_empty() {
                let namespace = &mut self.outline.namespace;
                namespace.extend([if namespace.is_empty() { "" } else { "/" }, &String::from_utf8_lossy(word)]);
            }
        }
        self.namespace_end = body.map(|body| body.end_byte());
        body.is_some()
    }

    /// The names in this node, which is yet to be visited, are the bases of the type around it.
    pub fn expect_bases(&mut self, list: Option<Node>) {
        self.bases = list.map_or(0..0, |it| it.start_byte()..it.end_byte().min(it.start_byte() + MAX_BASES_BYTES));
    }

    /// The arguments and the qualifiers of a base are not bases themselves.
    fn is_base(&self, start: usize, after: &str) -> bool {
        let before = self.source.get(self.bases.start..start).filter(|_| self.bases.contains(&start));
        before.map(|it| it.trim_start_matches(['(', '<'])).is_some_and(|before| {
            before.matches(['(', '<', '[']).count() == before.matches([')', '>', ']']).count()
                && !self.language.member_separators.iter().any(|it| after.starts_with(it))
        })
    }

    /// Notes that an edit to these lines changes no behaviour.
    pub fn add_inert(&mut self, node: Node) {
        if self.starts_line(node) {
            self.outline.inert.push((first_line(node), last_line(node)));
        }
    }

    fn starts_line(&self, node: Node) -> bool {
        let before = self.source.get(..node.start_byte()).unwrap_or_default().trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    fn leave(&mut self, node: Node) {
        if self.scopes.pop_if(|scope| scope.node == node.id()).is_some() && !self.scope().in_function {
            self.variables.leave_function();
        }
    }

    pub fn extend_preamble(&mut self, node: Node, marks_test: bool) {
        if self.starts_line(node) {
            let (first, marked) = self.take_preamble(node);
            self.preamble = Some(Preamble { first, last: last_line(node), marks_test: marks_test || marked });
        }
    }

    /// Records the imports that `read` finds in the node, and returns whether there were any.
    pub fn import(&mut self, node: Node, read: fn(&mut ImportList, Node)) -> bool {
        let mut imports = ImportList { source: self.source, list: Vec::new() };
        read(&mut imports, node);
        let is_import = !imports.list.is_empty();
        if is_import && self.scope().in_function {
            self.add_inert(node);
        }
        for mut import in imports.list {
            import.module = (self.language.path_from_file)(&import.module, self.scope().modules);
            if !import.item.is_empty() {
                self.refer(&import.item, Qualifier::Import(self.outline.imports.len()), node, Usage::Import);
            }
            self.outline.imports.push(import);
        }
        is_import
    }

    pub fn name(&mut self, node: Node, may_stand_alone: bool) {
        let (name, start) = (text(node, self.source).trim_end_matches(self.language.name_suffixes), node.start_byte());
        let (Some(before), Some(after)) = (self.source.get(..start), self.source.get(node.end_byte()..)) else {
            return;
        };
        let gap = before.get(self.chain_end..).unwrap_or_default().trim();
        let separators = self.language.member_separators;
        let is_member = separators.iter().any(|it| gap.ends_with(it)) && !gap.ends_with("..");
        // In PHP, a backslash can also start a name.
        let is_member = is_member && (gap == "\\" || !gap.ends_with('\\'));
        // A comment can end in a full stop.
        let is_member =
            is_member && (separators.contains(&gap) || !before.ends_with(char::is_whitespace) || !may_stand_alone);
        if !is_member || !separators.contains(&gap) || self.chain.len() > MAX_CHAIN {
            self.chain.clear();
            self.chain.extend(is_member.then_some(""));
        }
        self.chain_end = node.end_byte();

        let is_call = self.language.call_openers.iter().any(|it| after.starts_with(it))
            || (self.language.is_call)(before, after)
            || (self.language.has(Feature::CallsNeedNoBrackets) && !name.starts_with(char::is_uppercase));
        if !self.declared.remove(&start)
            && (is_member || may_stand_alone)
            && is_name(name)
            && let Some(qualifier) = self.qualifier(name, start, is_call)
        {
            if self.is_base(start, after) {
                self.outline.bases.push((self.scope().owner.as_str().into(), self.outline.references.len()));
            }
            self.refer(name, qualifier, node, if is_call { Usage::Call } else { Usage::Mention });
        }
        self.chain.push(name);
    }

    /// What qualifies the name at this offset. `None` if it is a variable or the field of a value.
    fn qualifier(&self, name: &str, at: usize, is_call: bool) -> Option<Qualifier> {
        let is_own = |name: &str| self.language.own_names.contains(&name) && !self.scope().owner.is_empty();
        let local = |name: &str| self.variables.local(name, at);
        match self.chain[..] {
            [] => {
                let is_variable =
                    local(name).is_some() && !(is_call && self.language.has(Feature::MethodsApartFromVariables));
                (!is_variable && !is_own(name)).then_some(Qualifier::Bare)
            }
            [first] if is_own(first) => {
                let may_be_definition = is_call
                    || first.starts_with(char::is_uppercase)
                    || (name.starts_with(char::is_uppercase) && self.language.has(Feature::Namespaces))
                    || self.language.has(Feature::MethodsAreValues);
                may_be_definition.then(|| Qualifier::Typed(self.scope().owner.as_str().into()))
            }
            [first] if local(first).is_some_and(|it| !it.is_empty()) => {
                local(first).filter(|_| is_call).map(|it| Qualifier::Typed(it.into()))
            }
            [first, ..] if first.is_empty() || is_own(first) || local(first).is_some() => {
                is_call.then(|| Qualifier::Receiver(self.chain.last().copied().unwrap_or_default().into()))
            }
            _ => {
                let path = (self.language.path_from_file)(&self.chain.join("/"), self.scope().modules);
                Some(Qualifier::Path(path.into()))
            }
        }
    }

    fn refer(&mut self, name: &str, qualifier: Qualifier, node: Node, usage: Usage) {
        let (line, in_test) = (first_line(node), self.scope().is_test);
        self.outline.references.push(Reference { name: name.into(), qualifier, line, usage, in_test });
    }

    /// Imports and fields hold for the whole file, also above the place where they are written.
    fn finish(mut self) -> (Outline, usize) {
        let Outline { definitions, imports, references, .. } = &mut self.outline;
        let items = imports.iter().enumerate().filter(|(_, import)| !import.item.is_empty());
        let by_alias: HashMap<_, _> = items.map(|(index, import)| (import.alias.as_str(), index)).collect();
        for reference in references.iter_mut() {
            match &reference.qualifier {
                Qualifier::Bare => {
                    if let Some(&index) = by_alias.get(&*reference.name) {
                        (reference.name, reference.qualifier) =
                            (imports[index].item.as_str().into(), Qualifier::Import(index));
                    }
                }
                // A module and a field often share a name.
                Qualifier::Path(_) if self.language.has(Feature::QualifiersAreStatic) => {}
                Qualifier::Path(name) if imports.iter().any(|import| import.alias == **name) => {}
                Qualifier::Path(name) | Qualifier::Receiver(name) => {
                    if let Some(type_path) = self.variables.field(name) {
                        reference.qualifier = Qualifier::Typed(type_path.into());
                    }
                }
                Qualifier::Import(_) | Qualifier::Typed(_) => {}
            }
        }
        definitions.shrink_to_fit();
        references.shrink_to_fit();
        (self.outline, self.error_bytes)
    }
}
