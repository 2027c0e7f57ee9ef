//! What all tools share: their schemas, the reading of their arguments, and the shape of their errors.

use std::sync::Arc;

use reviewfleet_domain::{Error, text};
use rmcp::RoleServer;
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, InputRequiredResult, JsonObject, ToolAnnotations,
};
use rmcp::service::RequestContext;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::runtime::Handle;

use super::Server;

const MAX_ERROR_BYTES: usize = 2_000;

/// A tool is the type of its arguments, whose doc comment is what the agent reads of it.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const TITLE: &str;
    type Output: Serialize + JsonSchema;

    fn annotations() -> ToolAnnotations {
        ToolAnnotations::new().read_only(true).open_world(false)
    }

    async fn run(self, call: &Call) -> Outcome<Self::Output>;
}

pub struct Call {
    pub(super) server: Arc<Server>,
    pub request: CallToolRequestParams,
    pub context: RequestContext<RoleServer>,
}

pub type Outcome<T> = Result<T, NoOutput>;

/// Why a call ends without its output.
pub enum NoOutput {
    Failed(Error),
    /// The client is to ask the user, and to call again with the answer.
    Question(Box<InputRequiredResult>),
}

impl From<Error> for NoOutput {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Some clients check an error against the output schema too, so the schema allows both.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("type" = "object"))]
enum Reply<T> {
    Output(T),
    Failed { error: Error },
}

pub struct ToolEntry {
    pub name: &'static str,
    pub describe: fn() -> model::Tool,
    /// It blocks. The SDK wants `Send` futures, and the compiler cannot prove that of `Client::call`.
    pub call: fn(Call) -> CallToolResponse,
}

impl ToolEntry {
    pub const fn of<T: Tool>() -> Self {
        Self { name: T::NAME, describe: describe::<T>, call: call::<T> }
    }
}

fn describe<T: Tool>() -> model::Tool {
    let (description, input) = schema::<T>(SchemaSettings::draft2020_12());
    let (_, output) = schema::<Reply<T::Output>>(SchemaSettings::draft2020_12().for_serialize());
    model::Tool::new(T::NAME, description, input)
        .with_title(T::TITLE)
        .with_raw_output_schema(output)
        .with_annotations(T::annotations())
}

/// A type's description, and its schema without references or Rust's own formats, which not every client knows.
fn schema<T: JsonSchema>(settings: SchemaSettings) -> (String, Arc<JsonObject>) {
    let settings = settings.with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.with_transform(RestrictFormats::default()).into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    let description = schema.remove("description").unwrap_or_default();
    (description.as_str().unwrap_or_default().replace('\n', " "), Arc::new(std::mem::take(schema.ensure_object())))
}

fn call<T: Tool>(mut call: Call) -> CallToolResponse {
    let outcome = match serde_json::from_value::<T>(call.request.arguments.take().unwrap_or_default().into()) {
        Ok(arguments) => Handle::current().block_on(arguments.run(&call)),
        Err(error) => Err(Error::input(format!("the arguments of `{}` are invalid: {error}", T::NAME)).into()),
    };
    match outcome {
        Ok(output) => CallToolResult::structured(json!(Reply::Output(output))).into(),
        Err(NoOutput::Question(question)) => (*question).into(),
        Err(NoOutput::Failed(error)) => failure(error),
    }
}

pub fn failure(error: Error) -> CallToolResponse {
    let error = Error { message: text::clip(&error.message, MAX_ERROR_BYTES), ..error };
    CallToolResult::structured_error(json!(Reply::<()>::Failed { error })).into()
}

impl Call {
    /// Resolves when nobody waits for this call any more.
    pub async fn abandoned(&self) {
        tokio::select! {
            () = self.context.ct.cancelled() => {}
            () = self.server.stop.cancelled() => {}
        }
    }
}
