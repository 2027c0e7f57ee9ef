//! The rules for a file, message, enum, service or extension that exists on both sides.

use std::collections::{BTreeMap, BTreeSet};

use prost_types::field_descriptor_proto::Label;
use prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto, MethodDescriptorProto,
    ServiceDescriptorProto,
};

use super::definitions::{Definition, Definitions, Item};
use super::fields::Field;
use super::parse::option;
use crate::text::quote;

/// The options that decide the names and shape of generated code, with their defaults.
const FILE_OPTIONS: [(&str, &str); 17] = [
    ("cc_enable_arenas", "true"),
    ("cc_generic_services", "false"),
    ("csharp_namespace", ""),
    ("go_package", ""),
    ("java_generic_services", "false"),
    ("java_multiple_files", "false"),
    ("java_outer_classname", ""),
    ("java_package", ""),
    ("java_string_check_utf8", "false"),
    ("objc_class_prefix", ""),
    ("optimize_for", "SPEED"),
    ("php_class_prefix", ""),
    ("php_metadata_namespace", ""),
    ("php_namespace", ""),
    ("py_generic_services", "false"),
    ("ruby_package", ""),
    ("swift_prefix", ""),
];

pub fn changed(what: &str, old: &str, new: &str) -> Option<String> {
    (old != new).then(|| change(what, old, new))
}

pub fn change(what: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|value| if value.is_empty() { "none".to_owned() } else { quote(value) });
    format!("changed its {what} from {old} to {new}")
}

fn syntax(file: &FileDescriptorProto) -> &str {
    file.syntax.as_deref().unwrap_or("proto2")
}

pub fn file(old: &FileDescriptorProto, new: &FileDescriptorProto) -> Vec<String> {
    let options = FILE_OPTIONS.into_iter().map(|(name, default)| {
        let [old, new] =
            [old, new].map(|file| option(file.options.as_ref().map(|o| &o.uninterpreted_option), name, default));
        changed(name, &old, &new)
    });
    let header = [changed("package", old.package(), new.package()), changed("syntax", syntax(old), syntax(new))];
    sentences("The file", header.into_iter().chain(options).flatten())
}

fn sentences(subject: &str, changes: impl IntoIterator<Item = String>) -> Vec<String> {
    changes.into_iter().map(|change| format!("{subject} {change}.")).collect()
}

pub struct Rules<'a> {
    pub before: &'a Definitions<'a>,
    pub after: &'a Definitions<'a>,
}

/// A definition before and after the change.
type Owners<'a> = (&'a Definition<'a>, &'a Definition<'a>);

impl<'a> Rules<'a> {
    pub fn definition(&self, old: &'a Definition<'a>, new: &'a Definition<'a>) -> Vec<String> {
        let owners = (old, new);
        let mut breaks = match (old.item, new.item) {
            (Item::Message(old), Item::Message(new)) => {
                [self.fields(owners, old, new), message(owners.0, old, new)].concat()
            }
            (Item::Enum(old), Item::Enum(new)) => enumeration(owners.0, old, new),
            (Item::Service(old), Item::Service(new)) => return self.service(owners, old, new),
            (Item::Extension(old), Item::Extension(new)) => self.extension(owners, old, new),
            _ => Vec::new(),
        };
        // The syntax decides presence, UTF-8 checks and whether an enum is open. Within one file, the file has the note.
        if old.file.name() != new.file.name() {
            breaks.extend(sentences(&old.title(), changed("syntax", syntax(old.file), syntax(new.file))));
        }
        breaks
    }

    fn field(&self, owners: Owners<'a>, old: &'a FieldDescriptorProto, new: &'a FieldDescriptorProto) -> Vec<String> {
        Field::new(old, owners.0, self.before).changes(&Field::new(new, owners.1, self.after))
    }

    fn type_change(&self, owners: Owners, what: &str, old: &str, new: &str) -> Option<String> {
        let (old, new) = (self.before.resolve(owners.0, old), self.after.resolve(owners.1, new));
        (!old.is_same_as(&new)).then(|| change(what, &old.shown, &new.shown))
    }

    fn fields(&self, owners: Owners<'a>, old: &'a DescriptorProto, new: &'a DescriptorProto) -> Vec<String> {
        let subject =
            |field: &FieldDescriptorProto| format!("Field {} ({})", owners.0.member(field.name()), field.number());
        let mut unmatched: BTreeMap<_, _> = new.field.iter().map(|field| (field.number(), field)).collect();
        let mut breaks = Vec::new();
        for field in &old.field {
            let changes = match unmatched.remove(&field.number()) {
                Some(successor) => self.field(owners, field, successor),
                None => vec!["was removed".to_owned()],
            };
            breaks.extend(sentences(&subject(field), changes));
        }
        let required = unmatched.into_values().filter(|field| field.label() == Label::Required);
        breaks.extend(required.map(|field| format!("{} is new and required.", subject(field))));
        breaks
    }

    fn extension(
        &self,
        owners: Owners<'a>,
        old: &'a FieldDescriptorProto,
        new: &'a FieldDescriptorProto,
    ) -> Vec<String> {
        let mut changes = self.field(owners, old, new);
        changes.extend(changed("number", &old.number().to_string(), &new.number().to_string()));
        changes.extend(self.type_change(owners, "extended message", old.extendee(), new.extendee()));
        sentences(&owners.0.title(), changes)
    }

    fn service(&self, owners: Owners, old: &ServiceDescriptorProto, new: &ServiceDescriptorProto) -> Vec<String> {
        let successors: BTreeMap<_, _> = new.method.iter().map(|method| (method.name(), method)).collect();
        let breaks = old.method.iter().flat_map(|method| {
            let changes = match successors.get(method.name()) {
                Some(successor) => self.method(owners, method, successor),
                None => vec!["was removed".to_owned()],
            };
            sentences(&format!("RPC {}", owners.0.member(method.name())), changes)
        });
        breaks.collect()
    }

    fn method(&self, owners: Owners, old: &MethodDescriptorProto, new: &MethodDescriptorProto) -> Vec<String> {
        let mode = |streams| if streams { "stream" } else { "unary" };
        let [old_level, new_level] = [old, new].map(|method| {
            let options = method.options.as_ref().map(|options| &options.uninterpreted_option);
            option(options, "idempotency_level", "IDEMPOTENCY_UNKNOWN")
        });
        let changes = [
            self.type_change(owners, "request type", old.input_type(), new.input_type()),
            self.type_change(owners, "response type", old.output_type(), new.output_type()),
            changed("request", mode(old.client_streaming()), mode(new.client_streaming())),
            changed("response", mode(old.server_streaming()), mode(new.server_streaming())),
            changed("idempotency level", &old_level, &new_level),
        ];
        changes.into_iter().flatten().collect()
    }
}

/// A removed oneof needs no rule: each of its fields was removed or left it.
fn message(owner: &Definition, old: &DescriptorProto, new: &DescriptorProto) -> Vec<String> {
    let both = [old, new];
    let reserved = both.map(|m| m.reserved_range.iter().map(|range| (range.start(), range.end() - 1)).collect());
    let extensible = both.map(|m| m.extension_range.iter().map(|range| (range.start(), range.end() - 1)).collect());
    let mut changes = lost_reservations(reserved, &old.reserved_name, &new.reserved_name);
    changes.extend(lost_ranges(extensible).map(|range| format!("no longer lets extensions use {range}")));
    let accessor = "no_standard_descriptor_accessor";
    let [was_hidden, is_hidden] =
        both.map(|m| option(m.options.as_ref().map(|options| &options.uninterpreted_option), accessor, "false"));
    changes.extend(changed(accessor, &was_hidden, &is_hidden).filter(|_| is_hidden == "true"));
    sentences(&owner.title(), changes)
}

fn enumeration(owner: &Definition, old: &EnumDescriptorProto, new: &EnumDescriptorProto) -> Vec<String> {
    let mut names: BTreeMap<i32, BTreeSet<&str>> = BTreeMap::new();
    for value in &new.value {
        names.entry(value.number()).or_default().insert(value.name());
    }
    let values = old.value.iter().filter_map(|value| {
        let change = match names.get(&value.number()) {
            None => "was removed".to_owned(),
            Some(names) if names.contains(value.name()) => return None,
            Some(names) => change("name", value.name(), names.first()?),
        };
        Some(format!("Enum value {} ({}) {change}.", owner.member(value.name()), value.number()))
    });
    let reserved =
        [old, new].map(|item| item.reserved_range.iter().map(|range| (range.start(), range.end())).collect());
    values
        .chain(sentences(&owner.title(), lost_reservations(reserved, &old.reserved_name, &new.reserved_name)))
        .collect()
}

fn lost_reservations(ranges: [Vec<(i32, i32)>; 2], old_names: &[String], new_names: &[String]) -> Vec<String> {
    let kept: BTreeSet<_> = new_names.iter().collect();
    let names = old_names.iter().filter(|name| !kept.contains(name)).map(|name| quote(name));
    lost_ranges(ranges).chain(names).map(|lost| format!("no longer reserves {lost}")).collect()
}

/// Names the old inclusive ranges that the new ones, however they are split, do not cover.
fn lost_ranges([old, mut new]: [Vec<(i32, i32)>; 2]) -> impl Iterator<Item = String> {
    new.sort_unstable();
    new.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    let is_covered = move |&(first, last): &(i32, i32)| {
        new.get(new.partition_point(|range| range.1 < last)).is_some_and(|range| range.0 <= first)
    };
    old.into_iter().filter(move |range| !is_covered(range)).map(|(first, last)| {
        if first == last { format!("the number {first}") } else { format!("all of {first} to {last}") }
    })
}
