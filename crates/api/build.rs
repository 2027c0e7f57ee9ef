//! Generates the gRPC code without `protoc`, and gives its types the serde form of the review crate's.

use std::error::Error;
use std::path::PathBuf;

use prost::Message;

const PROTO: &str = "../../proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PROTO}");
    let descriptors = protox::compile(["reviewfleet/v1/service.proto"], [PROTO])?;
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;

    let derive = "#[derive(serde::Serialize, serde::Deserialize)]";
    let mut builder = tonic_prost_build::configure().message_attribute(".", format!("{derive} #[serde(default)]"));
    for file in &descriptors.file {
        for name in file.enum_type.iter().map(|words| words.name()) {
            let case = if name == "Priority" { "PascalCase" } else { "snake_case" };
            builder = builder
                .enum_attribute(format!(".reviewfleet.v1.{name}"), format!("{derive} #[serde(rename_all = {case:?})]"));
        }
        // prost holds an enum as a number, and the review crate writes it as a word.
        for (message, field) in
            file.message_type.iter().flat_map(|m| m.field.iter().map(move |field| (m.name(), field)))
        {
            if field.r#type().as_str_name() == "TYPE_ENUM" {
                let words = field.type_name().trim_start_matches(".reviewfleet.v1.");
                let with = format!("#[serde(with = \"crate::convert::Word::<{words}>\")]");
                builder = builder.field_attribute(format!(".reviewfleet.v1.{message}.{}", field.name()), with);
            }
        }
    }
    Ok(builder.compile_fds(descriptors)?)
}
