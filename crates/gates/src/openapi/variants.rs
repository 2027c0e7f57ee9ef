//! Turns `oneOf` and `anyOf` into a list of shapes, and pairs the shapes of one side with those of the other.

use std::collections::BTreeSet;

use super::Result;
use super::documents::{Documents, Node, Target};
use super::shape::{Parts, Shape, Types, referred_name};

const CHOICES: [&str; 2] = ["oneOf", "anyOf"];

/// Every shape that a value may take if all these schemas apply to it. There is at least one.
pub fn expand<'a>(documents: &Documents<'a>, schemas: &[Node<'a>]) -> Result<Vec<Shape<'a>>> {
    let mut parts = Parts::default();
    parts.add(documents, schemas)?;
    let name = if let [only] = schemas { referred_name(*only) } else { None };
    let (mut shapes, mut pending) = (Vec::new(), vec![(name, false, parts)]);
    while let Some((name, is_unnamed_option, parts)) = pending.pop() {
        let options = open_choice(documents, &parts)?;
        for &option in options.iter().rev() {
            documents.budget.spend(8 + 2 * parts.nodes.len())?;
            parts.out_of_reach.iter().try_for_each(|reference| documents.budget.spend_on_text(reference))?;
            let mut chosen = parts.clone();
            chosen.add(documents, &[option])?;
            let own_name = referred_name(option);
            pending.push((own_name.or(name), own_name.is_none(), chosen));
        }
        if options.is_empty() {
            shapes.push(Shape { is_unnamed_option, ..Shape::new(documents, name, parts)? });
        }
    }
    Ok(simplify(shapes))
}

/// The options of the first choice that is not yet made. A subtype that includes its base has made the base's choice.
fn open_choice<'a>(documents: &Documents<'a>, parts: &Parts<'a>) -> Result<Vec<Node<'a>>> {
    'choices: for (node, keyword) in parts.nodes.iter().flat_map(|node| CHOICES.map(|keyword| (node, keyword))) {
        let options: Vec<_> = node.list(keyword).collect();
        documents.budget.spend(options.len())?;
        if options.is_empty() || options.iter().any(|option| parts.contains(*option)) {
            continue;
        }
        for option in &options {
            let target = option.text("$ref").map(|reference| documents.target(*option, reference)).transpose()?;
            if matches!(target, Some(Target::Found(target)) if parts.contains(target)) {
                continue 'choices;
            }
        }
        return Ok(options);
    }
    Ok(Vec::new())
}

/// Merges a choice of null into the other choices, and a choice among constants into an enum, as these mean the same.
fn simplify(shapes: Vec<Shape>) -> Vec<Shape> {
    let null = shapes.iter().fold(Types::NONE, |null, shape| null.or(shape.types.and(Types::NULL)));
    let (others, mut empty): (Vec<_>, Vec<_>) = shapes.into_iter().partition(|shape| !Types::NULL.covers(shape.types));
    let mut kept: Vec<Shape> = Vec::new();
    let mut last_enum = None;
    for shape in others {
        let earlier = last_enum.and_then(|index| kept.get_mut(index));
        let earlier = earlier.filter(|earlier: &&mut Shape| earlier.constraints == shape.constraints);
        if let (Some(earlier), Some(values)) = (earlier, &shape.values) {
            earlier.values.get_or_insert_default().extend(values.clone());
            earlier.types = earlier.types.or(shape.types);
            earlier.identity.extend(shape.identity);
            earlier.weight += shape.weight;
            earlier.name = earlier.name.filter(|name| Some(*name) == shape.name);
            continue;
        }
        if shape.values.is_some() {
            last_enum = Some(kept.len());
        }
        kept.push(shape);
    }
    if kept.is_empty() {
        kept.extend(empty.pop());
    }
    kept.iter_mut().for_each(|shape| shape.types = shape.types.or(null));
    kept
}

/// One shape for each type, so that `type: [string, integer]` can pair with a choice of the two.
pub fn split_by_type<'a>(shape: &Shape<'a>) -> Vec<Shape<'a>> {
    let types = shape.types.without(Types::NULL).each();
    let split = types.map(|(_, types)| {
        let mut part = Shape { types, ..shape.clone() };
        if let Some(values) = part.values.as_mut().filter(|_| shape.types.without(Types::NULL) != types) {
            values.retain(|_, of_value| types.covers(*of_value));
        }
        part
    });
    split.collect()
}

/// For each shape that may be sent, the index of the one that takes it or that it was edited into, if any.
///
/// `distance` counts the breaks between two shapes.
pub fn pair<'a>(
    sent: &[Shape<'a>],
    taken: &[Shape<'a>],
    mut distance: impl FnMut(&Shape<'a>, &Shape<'a>) -> Result<usize>,
) -> Result<Vec<Option<usize>>> {
    let names: BTreeSet<_> = sent.iter().filter_map(|shape| shape.name).collect();
    let mut rankings = Vec::new();
    for shape in sent {
        let candidates = || taken.iter().enumerate().filter(|(_, other)| other.types.overlaps(shape.types));
        let namesakes: Vec<_> =
            candidates().filter(|(_, other)| shape.name.is_some() && other.name == shape.name).collect();
        if let [(index, _)] = namesakes[..] {
            rankings.push(vec![Fit { index, ..Fit::default() }]);
            continue;
        }
        let mut ranking = Vec::new();
        for (index, other) in candidates() {
            let shared = shape.properties.keys().filter(|name| other.properties.contains_key(*name)).count();
            let unshared = shape.properties.len() + other.properties.len() - 2 * shared;
            // Most objects accept unknown properties, which does not make one a version of another.
            let is_namesake_of_another =
                other.name != shape.name && other.name.is_some_and(|name| names.contains(name));
            let are_objects = !shape.properties.is_empty() && !other.properties.is_empty();
            let unrelated = are_objects && (shared == 0 || is_namesake_of_another);
            let breaks = distance(shape, other)? + usize::from(unrelated);
            ranking.push(Fit { breaks, unshared, displacement: index.abs_diff(rankings.len()), index });
        }
        ranking.sort_unstable();
        rankings.push(ranking);
    }
    let best_fits = rankings.iter().filter_map(|ranking| ranking.first());
    let mut claimed: BTreeSet<_> = best_fits.filter(|fit| fit.breaks == 0).map(|fit| fit.index).collect();
    let choose = |ranking: Vec<Fit>| {
        ranking.iter().find(|fit| fit.breaks == 0 || claimed.insert(fit.index)).map(|fit| fit.index)
    };
    Ok(rankings.into_iter().map(choose).collect())
}

/// How well two shapes match. A smaller value is a better match.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    breaks: usize,
    unshared: usize,
    displacement: usize,
    index: usize,
}
