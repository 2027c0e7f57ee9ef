//! Asks the user through elicitation. Anything but an explicit yes is a no.
//!
//! Before protocol 2026-07-28 the server sends the client a request. Since then it ends the call with the question,
//! and the client calls again with the answer beside the arguments, where an agent cannot write.

use std::collections::VecDeque;

use reviewfleet_domain::{Error, ErrorKind, Result};
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, InputRequest,
    InputRequiredResult,
};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::tool::{Call, NoOutput, Outcome};

/// The name of the question, and of its one field.
const POST: &str = "post";
const MAX_OPEN_QUESTIONS: usize = 32;

/// The handle and the subject of each question that a client has yet to answer.
#[derive(Default)]
pub struct Questions(Mutex<VecDeque<(String, String)>>);

pub fn can_ask(call: &Call) -> bool {
    call.context.client_capabilities().and_then(|client| client.elicitation).is_some_and(|modes| modes.supports_form())
}

/// Returns the subject that the user accepted. It comes from the call that asked, which may be an earlier one.
pub async fn ask(call: &Call, message: String, subject: String) -> Outcome<String> {
    let form = form(message)?;
    let (answer, subject) = if call.context.protocol_version().is_none_or(|version| version.has_initialize()) {
        let answer = tokio::select! {
            answer = call.context.peer.create_elicitation(form) => answer.map_err(|error| unanswered(&error))?,
            () = call.abandoned() => return Err(unanswered(&"the request ended").into()),
        };
        (answer, subject)
    } else if let Some(handle) = &call.request.request_state {
        let subject =
            call.server.questions.take(handle).await.ok_or_else(|| unanswered(&"the question is not open"))?;
        let answer = call.request.input_responses.as_ref().and_then(|answers| answers.get(POST));
        let answer = answer.and_then(|answer| ElicitResult::deserialize(answer).ok());
        (answer.ok_or_else(|| unanswered(&"the client sent none"))?, subject)
    } else {
        let question = [(POST.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        let handle = call.server.questions.open(subject).await;
        return Err(NoOutput::Question(Box::new(InputRequiredResult::new(Some(question.into()), Some(handle)))));
    };
    if answer.action == ElicitationAction::Accept && answer.content.is_some_and(|fields| fields[POST] == true) {
        return Ok(subject);
    }
    Err(Error::input("nothing was posted: the user did not accept. Do not ask again unless they say so").into())
}

/// The form has a box to tick, since a client may accept a form without fields by itself.
fn form(message: String) -> Result<ElicitRequestParams> {
    let schema =
        ElicitationSchema::builder().required_bool_with(POST, |field| field.title("Post it").with_default(false));
    let requested_schema = schema.build().map_err(|bug| Error::new(ErrorKind::Internal, bug))?;
    Ok(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

fn unanswered(why: &dyn std::fmt::Display) -> Error {
    Error::input(format!(
        "nothing was posted: there is no answer from the user ({why}). They can run `reviewfleet publish` in a terminal"
    ))
}

impl Questions {
    async fn open(&self, subject: String) -> String {
        let (handle, mut open) = (uuid::Uuid::new_v4().to_string(), self.0.lock().await);
        open.truncate(MAX_OPEN_QUESTIONS - 1);
        open.push_front((handle.clone(), subject));
        handle
    }

    /// A handle can be used only once.
    async fn take(&self, handle: &str) -> Option<String> {
        let mut open = self.0.lock().await;
        let index = open.iter().position(|(known, _)| known == handle)?;
        open.remove(index).map(|(_, subject)| subject)
    }
}
