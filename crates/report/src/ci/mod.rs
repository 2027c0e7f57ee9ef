//! The formats that CI systems read. All of them render the same list of annotations.

mod annotations;
mod gitlab;
mod location;
mod rdjson;
mod sarif;

pub use gitlab::gitlab;
pub use rdjson::rdjson;
pub use sarif::sarif;

const TOOL: &str = "reviewfleet";
