//! Bounds, formats, patterns and the other keywords that restrict a value within its type.

use std::collections::{BTreeMap, BTreeSet};

use super::Direction;
use super::documents::Node;
use super::shape::Types;
use crate::text::quote;

const LOWER: f64 = 1.0;
const UPPER: f64 = -1.0;

/// Each keyword, the type that it restricts, and the sign that makes a greater limit a tighter one.
const BOUNDS: [(&str, Types, f64); 8] = [
    ("minimum", Types::NUMBER, LOWER),
    ("maximum", Types::NUMBER, UPPER),
    ("minLength", Types::STRING, LOWER),
    ("maxLength", Types::STRING, UPPER),
    ("minItems", Types::ARRAY, LOWER),
    ("maxItems", Types::ARRAY, UPPER),
    ("minProperties", Types::OBJECT, LOWER),
    ("maxProperties", Types::OBJECT, UPPER),
];

/// Every value of the first format is a value of the second.
const WIDER_FORMATS: [(&str, &str); 5] =
    [("int32", "int64"), ("int32", "double"), ("uint32", "uint64"), ("float", "double"), ("uri", "uri-reference")];

/// A limit times its sign, so that the greater of two is the tighter.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Bound {
    limit: f64,
    exclusive: bool,
}

impl Bound {
    /// For integers, more than 0 is at least 1.
    fn for_integers(self) -> Self {
        Self { limit: if self.exclusive { self.limit.floor() + 1.0 } else { self.limit.ceil() }, exclusive: false }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Constraints<'a> {
    bounds: BTreeMap<&'static str, Bound>,
    formats: BTreeSet<&'a str>,
    patterns: BTreeSet<&'a str>,
    multiple_of: Option<f64>,
    unique_items: bool,
}

impl<'a> Constraints<'a> {
    pub fn add(&mut self, node: Node<'a>) {
        for (keyword, types, sign) in BOUNDS {
            let exclusive_keyword = match keyword {
                "minimum" => "exclusiveMinimum",
                "maximum" => "exclusiveMaximum",
                _ => "",
            };
            // The exclusive keyword is a flag in OpenAPI 3.0, and a limit of its own in 3.1.
            for (key, exclusive) in [(keyword, node.is_set(exclusive_keyword)), (exclusive_keyword, true)] {
                let Some(limit) = node.value[key].as_f64() else { continue };
                let bound = Bound { limit: limit * sign, exclusive };
                let says_nothing = types != Types::NUMBER && sign == LOWER && limit <= 0.0;
                if !says_nothing && self.bounds.get(keyword).is_none_or(|earlier| bound > *earlier) {
                    self.bounds.insert(keyword, bound);
                }
            }
        }
        // `password` is only a hint to hide the input.
        self.formats.extend(node.text("format").filter(|format| *format != "password"));
        self.formats.extend((node.text("type") == Some("file")).then_some("binary"));
        self.patterns.extend(node.text("pattern"));
        self.multiple_of = self.multiple_of.or(node.value["multipleOf"].as_f64());
        self.unique_items |= node.is_set("uniqueItems");
    }

    /// The breaking changes for values of the given types, as the ends of sentences.
    pub fn changes(&self, new: &Self, direction: Direction, types: Types) -> Vec<String> {
        let (sent, taken) = direction.sent_and_taken(self, new);
        let mut changes = Vec::new();
        let mut report = |keyword: &str, show: &dyn Fn(&Self) -> Option<String>| {
            let [old, new] = [self, new].map(|side| show(side).map_or_else(|| "none".to_owned(), |text| quote(&text)));
            changes.push(format!("changed its {keyword} from {old} to {new}"));
        };
        for (keyword, _, sign) in BOUNDS.into_iter().filter(|(_, restricted, _)| types.overlaps(*restricted)) {
            let bound = |side: &Self| {
                let bound = *side.bounds.get(keyword)?;
                Some(if types.covers(Types::NUMBER) { bound } else { bound.for_integers() })
            };
            if bound(taken) > bound(sent) {
                let show = |bound: &Bound| {
                    format!("{}{}", bound.limit * sign, if bound.exclusive { ", exclusive" } else { "" })
                };
                report(keyword, &|side| side.bounds.get(keyword).map(show));
            }
        }
        let list =
            |texts: &BTreeSet<&str>| (!texts.is_empty()).then(|| Vec::from_iter(texts.iter().copied()).join(", "));
        let has_format = |format: &&str| {
            sent.formats.contains(format)
                || WIDER_FORMATS.iter().any(|(narrow, wide)| wide == format && sent.formats.contains(narrow))
                // Without a format, a number is read as the widest of its kind.
                || (sent.formats.is_empty() && ["int64", "double"].contains(format))
        };
        if !taken.formats.iter().all(has_format) {
            report("format", &|side| list(&side.formats));
        }
        if types.overlaps(Types::STRING) && !taken.patterns.is_subset(&sent.patterns) {
            report("pattern", &|side| list(&side.patterns));
        }
        let step = sent.multiple_of.or((!types.covers(Types::NUMBER)).then_some(1.0));
        let divides = |divisor: f64| step.is_some_and(|step| (step / divisor - (step / divisor).round()).abs() < 1e-9);
        if types.overlaps(Types::NUMBER)
            && taken.multiple_of != sent.multiple_of
            && !taken.multiple_of.is_none_or(divides)
        {
            report("multipleOf", &|side| side.multiple_of.map(|step| step.to_string()));
        }
        if types.overlaps(Types::ARRAY) && taken.unique_items && !sent.unique_items {
            report("uniqueItems", &|side| Some(side.unique_items.to_string()));
        }
        changes
    }
}
