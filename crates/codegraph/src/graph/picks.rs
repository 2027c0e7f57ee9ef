//! Chooses the lines that would help in reading a changed file. No text is read here.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use reviewfleet_domain::change::Relation;
use reviewfleet_domain::paths;

use super::context::Budget;
use super::edges::Edges;
use super::neighbours::{MAX_CALLEES, in_turns};
use super::nodes::{Graph, Symbol};
use super::symbols::{Edit, Touched, shown};
use crate::file_kinds::is_mock;
use crate::languages::Feature;
use crate::syntax::{Definition, Kind, Qualifier, Reference, Usage};

/// A definition of up to this many lines is shown whole.
const WHOLE_ENCLOSING: u32 = 70;
/// A function of up to this many lines is too, but its far parts are the first to go where room is short.
const LONG_ENCLOSING: u32 = 250;
const WHOLE_CALLEE: u32 = 25;
const LINES_ABOVE_CHANGE: u32 = 25;
const LINES_BELOW_CHANGE: u32 = 15;
const LINES_AROUND_CALL: u32 = 3;
const MAX_HEAD_LINES: u32 = 12;
const MAX_COMMENT_LINES: u32 = 6;
const MAX_OVERRIDES: usize = 6;
const MAX_TESTS: usize = 3;

pub type Lines = RangeInclusive<u32>;

pub struct Pick {
    pub relation: Relation,
    pub symbol: String,
    pub near: u32,
    /// The position of its file among the sources.
    pub source: u32,
    pub lines: Vec<Lines>,
    /// A use that the change may well have broken.
    pub is_urgent: bool,
}

pub struct Picker<'a> {
    graph: &'a Graph<'a>,
    edges: &'a Edges<'a>,
    definitions_by_line: HashMap<usize, Vec<Option<usize>>>,
}

impl<'a> Picker<'a> {
    pub fn new(graph: &'a Graph<'a>, edges: &'a Edges<'a>) -> Self {
        Self { graph, edges, definitions_by_line: HashMap::new() }
    }

    /// The most useful first, as many of each kind as the budget could hold. No line comes twice, and none that the hunks show.
    pub fn picks(&mut self, changed: usize, budget: &Budget) -> Vec<Pick> {
        let file = &self.graph.changed[changed];
        let own = file.diff.hunks.iter().map(shown).filter(|it| !it.is_empty()).map(|it| it.start..=it.end - 1);
        let mut given: HashMap<u32, Vec<Lines>> =
            file.source.map(|source| (source, own.collect())).into_iter().collect();
        let mut unshown = |list: Vec<Pick>, limit: usize| -> Vec<Pick> {
            let fresh = list.into_iter().filter_map(|mut pick| {
                let given = given.entry(pick.source).or_default();
                pick.lines = pick.lines.into_iter().flat_map(|lines| take_unshown(lines, given)).collect();
                (!pick.lines.is_empty()).then_some(pick)
            });
            fresh.take(limit).collect()
        };
        let (limit, is_test) = (budget.picks(), paths::is_test(file.path()));
        let mut picks = unshown(self.enclosing(changed), limit);
        let (mut tests, callers): (Vec<_>, Vec<_>) =
            self.callers(changed).into_iter().partition(|it| it.relation == Relation::Test);
        if is_test {
            // A test is read with little around it, unless it changes a helper in a way that can break other tests.
            tests.retain(|it| it.is_urgent);
        } else {
            let overrides = unshown(self.overrides(changed), limit);
            picks.extend(in_turns([unshown(callers, limit), unshown(self.callees(changed), limit), overrides]));
        }
        picks.extend(unshown(tests, MAX_TESTS));
        if let Some((source, hunk)) = file.source.zip(file.diff.hunks.first())
            && budget.allows_whole_files
            && !is_test
        {
            let (relation, symbol, near) = (Relation::RestOfFile, String::new(), hunk.new_start);
            let whole = Pick { relation, symbol, near, source, lines: vec![1..=u32::MAX], is_urgent: false };
            picks.extend(unshown(vec![whole], 1));
        }
        picks
    }

    /// Whether this file is left out of the code that is related to a changed one.
    fn is_noise(&self, changed: usize, node: usize) -> bool {
        self.graph.nodes[node].is_noise && self.graph.nodes[node].changed != Some(changed)
    }

    fn enclosing(&self, changed: usize) -> Vec<Pick> {
        let file = &self.graph.changed[changed];
        let (mut picks, mut far_parts) = (Vec::new(), Vec::new());
        for touched in file.touched.iter().filter(|it| it.edit != Edit::Removed) {
            let (Some(source), Some(definition)) = (file.source, file.definition(touched)) else { continue };
            // A type gets a third of the room, since most of its lines are other methods.
            let share = if definition.kind == Kind::Function && touched.edit != Edit::Comment { 1 } else { 3 };
            let pick = |place: &Lines, lines| {
                let (relation, symbol) = (Relation::Enclosing, definition.full_name(self.graph.language));
                Pick { relation, symbol, near: *place.start(), source, lines, is_urgent: false }
            };
            if share == 1 && definition.last - definition.first < LONG_ENCLOSING && !paths::is_test(file.path()) {
                far_parts.push(pick(&touched.places[0], vec![definition.first..=definition.last]));
            }
            for place in &touched.places {
                let lines = if definition.last - definition.first < WHOLE_ENCLOSING / share {
                    vec![definition.first..=definition.last]
                } else {
                    let above = place.start().saturating_sub(LINES_ABOVE_CHANGE / share);
                    with_head(definition, above..=place.end().saturating_add(LINES_BELOW_CHANGE / share))
                };
                picks.push(pick(place, lines));
            }
        }
        picks.extend(far_parts);
        picks
    }

    /// The methods that override a changed one, and the one that it overrides.
    fn overrides(&self, changed: usize) -> Vec<Pick> {
        let graph = self.graph;
        let is_real = |it: &Symbol| {
            let (node, definition) = (&graph.nodes[it.node], graph.definition(*it));
            !(self.is_noise(changed, it.node) || node.is_test || definition.is_test || is_mock(&definition.owner))
        };
        let lists = graph.changed[changed].symbols().filter_map(|(touched, _)| {
            // Removing a method from such an interface breaks nothing that implements it.
            let is_harmless = touched.edit == Edit::Removed && graph.language.has(Feature::ImplicitInterfaces);
            let method = graph.symbol_of(changed, touched).filter(|_| !is_harmless)?;
            let below = graph.overrides(method).into_iter().filter(is_real).take(MAX_OVERRIDES);
            let above = graph.overridden(method).into_iter().filter(is_real).take(1);
            let all = above.map(|it| (Relation::Overridden, it)).chain(below.map(|it| (Relation::Override, it)));
            let picks = all.filter_map(|(relation, other)| {
                Some(Pick {
                    relation,
                    symbol: graph.definition(method).full_name(graph.language),
                    near: *touched.places[0].start(),
                    source: graph.nodes[other.node].source?,
                    lines: vec![first_lines(graph.definition(other))],
                    is_urgent: false,
                })
            });
            Some(picks.collect::<Vec<_>>())
        });
        in_turns(lists).collect()
    }

    fn callers(&mut self, changed: usize) -> Vec<Pick> {
        let graph = self.graph;
        let lists = graph.changed[changed].symbols().map(|(touched, it)| self.callers_of(changed, touched, it));
        let mut picks: Vec<_> = in_turns(lists).collect();
        picks.sort_by_key(|pick| !pick.is_urgent);
        picks
    }

    /// The uses of one changed definition that are worth showing.
    fn callers_of(&mut self, changed: usize, touched: &Touched, definition: &Definition) -> Vec<Pick> {
        let graph = self.graph;
        let is_urgent = matches!(touched.edit, Edit::Removed | Edit::Signature);
        // Those who name a class say nothing about an edit between its methods.
        let members =
            graph.changed[changed].new.iter().flat_map(|it| it.definitions.iter().skip(touched.definition + 1));
        let mut members = members.take_while(|it| it.first <= definition.last);
        if touched.edit == Edit::Body && definition.kind == Kind::Type && members.any(|it| it.kind == Kind::Function) {
            return Vec::new();
        }
        let is_unchanged = |(node, reference): &(usize, &Reference)| {
            let Some(other) = graph.nodes[*node].changed else { return true };
            let is_inside = other == changed
                && touched.edit != Edit::Removed
                && (definition.first..=definition.last).contains(&reference.line);
            !is_inside && !graph.changed[other].is_added(reference.line)
        };
        let mut users = self.edges.users(changed, touched);
        users.retain(|user| is_unchanged(user) && (user.1.usage != Usage::Import || touched.edit == Edit::Removed));
        users.retain(|(node, _)| !self.is_noise(changed, *node));
        users.sort_by_key(|(node, reference)| (graph.nodes[*node].path, reference.usage, reference.line));
        // Every file gets its first use in before any gets a second.
        let mut users: Vec<_> = in_turns(users.chunk_by(|a, b| a.0 == b.0)).copied().collect();
        let in_test = |(node, reference): &(usize, &Reference)| reference.in_test || graph.nodes[*node].is_test;
        // The type of a receiver was only guessed.
        users.sort_by_key(|user| (in_test(user), user.1.usage, matches!(user.1.qualifier, Qualifier::Receiver(_))));
        let (limit, mut tests_left) = match definition.kind {
            _ if is_urgent => (20, 4),
            Kind::Function => (4, 1),
            Kind::Type | Kind::Value => (3, 1),
        };

        let mut picks = Vec::new();
        for user @ (index, reference) in users.into_iter().take(limit) {
            let node = &graph.nodes[index];
            let Some(source) = node.source.filter(|_| tests_left > 0) else { continue };
            tests_left -= usize::from(in_test(&user));
            let by_line = self.definitions_by_line.entry(index).or_insert_with(|| node.outline.definitions_by_line());
            let caller =
                by_line.get(reference.line as usize).copied().flatten().map(|it| &node.outline.definitions[it]);
            let around = reference.line.saturating_sub(LINES_AROUND_CALL).max(1)..=reference.line + LINES_AROUND_CALL;
            let lines = caller.map_or_else(|| vec![around.clone()], |caller| with_head(caller, around.clone()));
            let (symbol, near) = (definition.full_name(graph.language), *touched.places[0].start());
            let relation = if in_test(&user) { Relation::Test } else { Relation::Caller };
            picks.push(Pick { relation, symbol, near, source, lines, is_urgent });
        }
        picks
    }

    /// Whether a type is named only for the sake of a member: one that is used on that line, or defined there.
    fn only_qualifies(&self, from: usize, named: &Reference, others: &[&Reference]) -> bool {
        let is_used = |other: &&Reference| match &other.qualifier {
            Qualifier::Path(path) => path.split('/').any(|part| *part == *named.name),
            // Without a grammar, no qualifier is known.
            _ => !self.graph.language.has_grammar(),
        };
        let definitions = &self.graph.nodes[from].outline.definitions;
        others.iter().filter(|it| it.line == named.line).any(is_used)
            || definitions.iter().any(|it| it.head.0 == named.line && it.owner == named.name)
    }

    fn callees(&self, changed: usize) -> Vec<Pick> {
        let graph = self.graph;
        let Some(from) = graph.node_of(changed) else { return Vec::new() };
        let (mut picks, mut seen) = (Vec::new(), HashSet::new());
        let mut callees = graph.changed[changed].callees();
        callees.truncate(4 * MAX_CALLEES);
        for &reference in &callees {
            let mut symbols = graph.resolve(from, reference);
            symbols.sort_by_key(|it| graph.definition(*it).is_prototype);
            for symbol in symbols.into_iter().take(2).filter(|it| seen.insert(*it)) {
                let (node, definition) = (&graph.nodes[symbol.node], graph.definition(symbol));
                let Some(source) = node.source.filter(|_| !self.is_noise(changed, symbol.node)) else { continue };
                let (is_call, is_long) =
                    (reference.usage == Usage::Call, definition.last - definition.head.0 >= WHOLE_CALLEE);
                // The start of a long class is of no use to a line that only names it.
                if !is_call && is_long {
                    continue;
                }
                if !is_call && definition.kind == Kind::Type && self.only_qualifies(from, reference, &callees) {
                    continue;
                }
                let mut members =
                    node.outline.definitions[symbol.definition..].iter().take_while(|it| it.first <= definition.last);
                let constructor = members.find(|it| it.is_constructor && it.owner == definition.name);
                let lines = match constructor.filter(|_| is_long) {
                    Some(constructor) => vec![definition.head.0..=definition.head.0, first_lines(constructor)],
                    None => vec![first_lines(definition)],
                };
                let (relation, symbol) = (Relation::Callee, definition.full_name(graph.language));
                picks.push(Pick { relation, symbol, near: reference.line, source, lines, is_urgent: false });
            }
        }
        picks
    }
}

/// The last lines of a definition's comment, and the definition itself or the start of a long one.
fn first_lines(definition: &Definition) -> Lines {
    let Definition { first, head, last, .. } = *definition;
    let end = if last - head.0 < WHOLE_CALLEE { last } else { (head.1 + WHOLE_CALLEE / 2).min(head.0 + WHOLE_CALLEE) };
    first.max(head.0.saturating_sub(MAX_COMMENT_LINES))..=end.min(last)
}

/// A definition's signature, and those of these lines that are within it.
fn with_head(definition: &Definition, lines: Lines) -> Vec<Lines> {
    let (head, head_end) = (definition.head.0, definition.head.1.min(definition.head.0 + MAX_HEAD_LINES));
    let (start, end) = (definition.first.max(*lines.start()), definition.last.min(*lines.end()));
    if start <= head_end + 3 { vec![head.min(start)..=end.max(head_end)] } else { vec![head..=head_end, start..=end] }
}

/// The runs of these lines that are not among the sorted runs in `given`, to which they are added.
fn take_unshown(lines: Lines, given: &mut Vec<Lines>) -> Vec<Lines> {
    let (mut next, end) = lines.into_inner();
    let mut runs = Vec::new();
    let overlapping = given[given.partition_point(|it| *it.end() < next)..].iter().take_while(|it| *it.start() <= end);
    for other in overlapping {
        runs.extend((next < *other.start()).then(|| next..=other.start() - 1));
        next = next.max(other.end().saturating_add(1));
    }
    runs.extend((next <= end).then_some(next..=end));
    for run in &runs {
        given.insert(given.partition_point(|it| it.start() < run.start()), run.clone());
    }
    runs
}
