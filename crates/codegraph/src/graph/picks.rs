//! Chooses the lines that would help in reading a changed file. No text is read here.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use reviewfleet_domain::change::Relation;

use super::edges::Edges;
use super::neighbours::{MAX_CALLEES, in_turns};
use super::nodes::Graph;
use super::symbols::{Edit, Touched, shown};
use crate::syntax::{Definition, Kind, Reference, Usage};

/// A definition of up to this many lines is shown whole.
const WHOLE_ENCLOSING: u32 = 70;
const WHOLE_CALLEE: u32 = 25;
const LINES_ABOVE_CHANGE: u32 = 25;
const LINES_BELOW_CHANGE: u32 = 15;
const LINES_AROUND_CALL: u32 = 3;
const MAX_HEAD_LINES: u32 = 12;
const MAX_COMMENT_LINES: u32 = 6;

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

    /// The most useful first, up to `limit` of each relation. No line comes twice, and none that the hunks show.
    pub fn picks(&mut self, changed: usize, limit: usize) -> Vec<Pick> {
        let file = &self.graph.changed[changed];
        let own = file.diff.hunks.iter().map(shown).filter(|it| !it.is_empty()).map(|it| it.start..=it.end - 1);
        let mut given: HashMap<u32, Vec<Lines>> =
            file.source.map(|source| (source, own.collect())).into_iter().collect();
        let mut picks = Vec::new();
        for list in [self.enclosing(changed), self.callers(changed), self.callees(changed)] {
            let fresh = list.into_iter().filter_map(|mut pick| {
                let given = given.entry(pick.source).or_default();
                pick.lines = pick.lines.into_iter().flat_map(|lines| take_unshown(lines, given)).collect();
                (!pick.lines.is_empty()).then_some(pick)
            });
            picks.extend(fresh.take(limit));
        }
        picks
    }

    fn enclosing(&self, changed: usize) -> Vec<Pick> {
        let file = &self.graph.changed[changed];
        let mut picks = Vec::new();
        for touched in file.touched.iter().filter(|it| it.edit != Edit::Removed) {
            let (Some(source), Some(definition)) = (file.source, file.definition(touched)) else { continue };
            // A type gets a third of the room, since most of its lines are other methods.
            let share = if definition.kind == Kind::Function && touched.edit != Edit::Comment { 1 } else { 3 };
            for place in &touched.places {
                let lines = if definition.last - definition.first < WHOLE_ENCLOSING / share {
                    vec![definition.first..=definition.last]
                } else {
                    let above = place.start().saturating_sub(LINES_ABOVE_CHANGE / share);
                    with_head(definition, above..=place.end().saturating_add(LINES_BELOW_CHANGE / share))
                };
                let (relation, symbol) = (Relation::Enclosing, definition.full_name(self.graph.language));
                picks.push(Pick { relation, symbol, near: *place.start(), source, lines, is_urgent: false });
            }
        }
        picks
    }

    fn callers(&mut self, changed: usize) -> Vec<Pick> {
        let graph = self.graph;
        let lists = graph.changed[changed].symbols().map(|(touched, it)| self.callers_of(changed, touched, it));
        let mut picks: Vec<_> = in_turns(lists).collect();
        picks.sort_by_key(|(in_test, pick)| (!pick.is_urgent, *in_test));
        picks.into_iter().map(|(_, pick)| pick).collect()
    }

    /// The uses of one changed definition that are worth showing, each with whether it is in a test.
    fn callers_of(&mut self, changed: usize, touched: &Touched, definition: &Definition) -> Vec<(bool, Pick)> {
        let graph = self.graph;
        let is_urgent = matches!(touched.edit, Edit::Removed | Edit::Signature);
        let is_unchanged = |(node, reference): &(usize, &Reference)| {
            let Some(other) = graph.nodes[*node].changed else { return true };
            let is_inside = other == changed
                && touched.edit != Edit::Removed
                && (definition.first..=definition.last).contains(&reference.line);
            !is_inside && !graph.changed[other].is_added(reference.line)
        };
        let mut users = self.edges.users(changed, touched);
        users.retain(|user| is_unchanged(user) && (user.1.usage != Usage::Import || touched.edit == Edit::Removed));
        users.sort_by_key(|(node, reference)| (graph.nodes[*node].path, reference.usage, reference.line));
        // Every file gets its first use in before any gets a second.
        let mut users: Vec<_> = in_turns(users.chunk_by(|a, b| a.0 == b.0)).copied().collect();
        let in_test = |(node, reference): &(usize, &Reference)| reference.in_test || graph.nodes[*node].is_test;
        users.sort_by_key(|user| (in_test(user), user.1.usage));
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
            picks.push((in_test(&user), Pick { relation: Relation::Caller, symbol, near, source, lines, is_urgent }));
        }
        picks
    }

    fn callees(&self, changed: usize) -> Vec<Pick> {
        let graph = self.graph;
        let Some(from) = graph.node_of(changed) else { return Vec::new() };
        let (mut picks, mut seen) = (Vec::new(), HashSet::new());
        for reference in graph.changed[changed].callees().into_iter().take(4 * MAX_CALLEES) {
            let mut symbols = graph.resolve(from, reference);
            symbols.sort_by_key(|it| graph.definition(*it).is_prototype);
            for symbol in symbols.into_iter().take(2).filter(|it| seen.insert(*it)) {
                let (node, definition) = (&graph.nodes[symbol.node], graph.definition(symbol));
                let Some(source) = node.source else { continue };
                let (is_call, is_long) =
                    (reference.usage == Usage::Call, definition.last - definition.head.0 >= WHOLE_CALLEE);
                // The start of a long class is of no use to a line that only names it.
                if !is_call && is_long {
                    continue;
                }
                let mut members =
                    node.outline.definitions[symbol.definition..].iter().take_while(|it| it.first <= definition.last);
                let constructor = members.find(|it| it.is_constructor() && it.owner == definition.name);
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
