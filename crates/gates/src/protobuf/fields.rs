//! The rules for a field or extension that exists on both sides.

use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{EnumValueDescriptorProto, FieldDescriptorProto};

use super::definitions::{Definition, Definitions, Item, TypeName};
use super::parse::option;
use super::rules::{change, changed};

pub struct Field<'a> {
    descriptor: &'a FieldDescriptorProto,
    owner: &'a Definition<'a>,
    /// For a map, the type of its keys.
    key: Option<Type>,
    /// For a map, the type of its values.
    value: ValueType<'a>,
}

enum ValueType<'a> {
    Scalar(Type),
    Named(TypeName<'a>),
    Group(TypeName<'a>),
}

impl<'a> Field<'a> {
    pub fn new(descriptor: &'a FieldDescriptorProto, owner: &'a Definition<'a>, side: &Definitions<'a>) -> Self {
        let type_of = |field: &FieldDescriptorProto| match &field.type_name {
            Some(name) if field.r#type() == Type::Group => ValueType::Group(side.resolve(owner, name)),
            Some(name) => ValueType::Named(side.resolve(owner, name)),
            None => ValueType::Scalar(field.r#type()),
        };
        let value = type_of(descriptor);
        if let ValueType::Named(TypeName { item: Some(Item::MapEntry(entry)), .. }) = value
            && let [key, value] = entry.field.as_slice()
        {
            return Self { descriptor, owner, key: Some(key.r#type()), value: type_of(value) };
        }
        Self { descriptor, owner, key: None, value }
    }

    /// What became of this field, as the ends of sentences. A change that only follows from another is left out.
    pub fn changes(&self, new: &Self) -> Vec<String> {
        let renamed = changed("name", self.descriptor.name(), new.descriptor.name());
        let moved = changed("oneof", self.oneof(), new.oneof());
        let same_syntax = self.owner.is_proto3() == new.owner.is_proto3();
        let label_changed = self.descriptor.label() != new.descriptor.label();
        let mut changes = vec![renamed.or_else(|| changed("JSON name", &self.json_name(), &new.json_name()))];
        if self.has_type_of(new) {
            if label_changed || (moved.is_none() && same_syntax) {
                changes.push(changed("cardinality", self.cardinality(), new.cardinality()));
            }
            changes.push(self.changed_default(new));
        } else {
            changes.push(Some(change("type", &self.type_text(), &new.type_text())));
        }
        for (name, default) in [("jstype", "JS_NORMAL"), ("ctype", "STRING")] {
            changes.push(changed(name, &self.option(name, default), &new.option(name, default)));
        }
        changes.into_iter().chain([moved]).flatten().collect()
    }

    fn has_type_of(&self, other: &Self) -> bool {
        use ValueType::{Group, Named, Scalar};
        self.key == other.key
            && match (&self.value, &other.value) {
                (Scalar(ours), Scalar(theirs)) => ours == theirs,
                (Named(ours), Named(theirs)) | (Group(ours), Group(theirs)) => ours.is_same_as(theirs),
                _ => false,
            }
    }

    fn type_text(&self) -> String {
        let scalar = |scalar: Type| scalar.as_str_name().trim_start_matches("TYPE_").to_ascii_lowercase();
        let value = match &self.value {
            ValueType::Scalar(value) => scalar(*value),
            ValueType::Named(name) => name.shown.clone(),
            ValueType::Group(name) => format!("group {}", name.shown),
        };
        self.key.map_or_else(|| value.clone(), |key| format!("map<{}, {value}>", scalar(key)))
    }

    fn cardinality(&self) -> &'static str {
        // A type from an unchanged file is taken for a message, which has presence with or without `optional`.
        let is_plain = matches!(self.value, ValueType::Scalar(_)) || self.enum_values().is_some();
        let is_marked = self.descriptor.proto3_optional() || self.descriptor.oneof_index.is_some();
        let is_extension = self.descriptor.extendee.is_some();
        match self.descriptor.label() {
            Label::Repeated => "repeated",
            Label::Required => "required",
            Label::Optional if self.owner.is_proto3() && is_plain && !is_marked && !is_extension => "implicit",
            Label::Optional => "optional",
        }
    }

    /// Empty outside a oneof, and for the one that the parser makes up for a proto3 `optional`.
    fn oneof(&self) -> &str {
        let index = self.descriptor.oneof_index.filter(|_| !self.descriptor.proto3_optional());
        match (self.owner.item, index.and_then(|index| usize::try_from(index).ok())) {
            (Item::Message(message), Some(index)) => message.oneof_decl.get(index).map_or("", |oneof| oneof.name()),
            _ => "",
        }
    }

    fn json_name(&self) -> String {
        self.descriptor.json_name.clone().unwrap_or_else(|| {
            let mut words = self.descriptor.name().split('_');
            let first = words.next().unwrap_or_default().to_owned();
            words
                .filter_map(|word| word.split_at_checked(1))
                .fold(first, |name, (initial, rest)| name + &initial.to_ascii_uppercase() + rest)
        })
    }

    fn enum_values(&self) -> Option<&'a [EnumValueDescriptorProto]> {
        match self.value {
            ValueType::Named(TypeName { item: Some(Item::Enum(item)), .. }) => Some(&item.value),
            _ => None,
        }
    }

    fn changed_default(&self, new: &Self) -> Option<String> {
        if [self, new].iter().any(|field| field.descriptor.label() == Label::Repeated) {
            return None;
        }
        match (self.enum_default(), new.enum_default()) {
            (Some(old), Some(new)) if old.number == new.number => None,
            (Some(old), Some(new)) => changed("default", old.name(), new.name()),
            _ => changed("default", self.written_default(), new.written_default()),
        }
    }

    /// An enum field without a default takes the enum's first value.
    fn enum_default(&self) -> Option<&EnumValueDescriptorProto> {
        let written = self.descriptor.default_value.as_deref();
        self.enum_values()?.iter().find(|value| written.is_none_or(|name| name == value.name()))
    }

    /// Empty for a zero value, which is the same as no default.
    fn written_default(&self) -> &str {
        match (&self.value, self.descriptor.default_value()) {
            (ValueType::Scalar(Type::String | Type::Bytes), text) => text,
            (_, "0" | "false") => "",
            (_, value) => value,
        }
    }

    fn option(&self, name: &str, default: &str) -> String {
        option(self.descriptor.options.as_ref().map(|options| &options.uninterpreted_option), name, default)
    }
}
