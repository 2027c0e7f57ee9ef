//! A wire type and its twin in the review crate have the same serde form, so one function converts them all.

use std::marker::PhantomData;

use reviewfleet_domain::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn to_wire<Wire: DeserializeOwned>(value: &impl Serialize) -> Wire {
    transcode(value).expect("the proto has every field and word of the review crate's types")
}

pub fn from_wire<T: DeserializeOwned>(wire: &impl Serialize) -> Result<T> {
    transcode(wire).map_err(|error| {
        Error::new(
            ErrorKind::Input,
            format!("a message cannot be read ({error}); upgrade the older of client and server"),
        )
    })
}

pub fn word_to_wire<Wire: DeserializeOwned + Into<i32>>(word: impl Serialize) -> i32 {
    to_wire::<Wire>(&word).into()
}

/// `None` for a value that is unspecified or unknown.
pub fn word_from_wire<Wire: Serialize + TryFrom<i32>, T: DeserializeOwned>(number: i32) -> Option<T> {
    transcode(&Wire::try_from(number).ok()?).ok()
}

fn transcode<T: DeserializeOwned>(value: &impl Serialize) -> serde_json::Result<T> {
    serde_json::from_slice(&serde_json::to_vec(value)?)
}

/// Gives an enum field the serde form of its enum.
pub struct Word<E>(PhantomData<E>);

impl<E: Serialize + DeserializeOwned + TryFrom<i32> + Into<i32>> Word<E> {
    pub fn serialize<S: Serializer>(number: &i32, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        E::try_from(*number).map_err(|_| serde::ser::Error::custom("unknown enum value"))?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<i32, D::Error> {
        <E as Deserialize>::deserialize(deserializer).map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use prost::Message;
    use reviewfleet_domain::report::Report;
    use serde_json::Value;

    /// The names of a schema's fields, or its words.
    fn names(schema: &Value) -> BTreeSet<String> {
        let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned());
        let words = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]).filter_map(Value::as_str);
        let nested = schema["oneOf"].as_array().into_iter().flatten().flat_map(names);
        fields.chain(words.map(str::to_lowercase)).chain(nested).collect()
    }

    #[test]
    fn the_proto_has_exactly_the_fields_and_words_of_the_report() {
        let files = prost_types::FileDescriptorSet::decode(crate::DESCRIPTORS).unwrap().file;
        let schema = schemars::schema_for!(Report).to_value();
        let definitions = schema["$defs"].as_object().unwrap().iter().map(|(name, schema)| (name.as_str(), schema));
        for (name, schema) in definitions.chain([("Report", &schema)]).filter(|(name, _)| *name != "ErrorKind") {
            let name = match name {
                "ReportedFinding" => "Finding",
                "Status" => "FindingStatus",
                name => name,
            };
            let messages = files.iter().flat_map(|file| &file.message_type).filter(|message| message.name() == name);
            let fields = messages.flat_map(|message| &message.field).map(|field| field.name().to_owned());
            let enums = files.iter().flat_map(|file| &file.enum_type).filter(|words| words.name() == name);
            let words = enums.flat_map(|words| {
                let prefix = words.value[0].name().len() - "UNSPECIFIED".len();
                words.value[1..].iter().map(move |word| word.name()[prefix..].to_lowercase())
            });
            assert_eq!(fields.chain(words).collect::<BTreeSet<_>>(), names(schema), "{name}");
        }
    }
}
