//! Asks a prompt's model, and then each of its fallbacks, until one of them answers.

use parking_lot::Mutex;
use reviewfleet_domain::digest;
use reviewfleet_review::passes::Begun;
use reviewfleet_review::prompt::Prompt;
use reviewfleet_state::JournalEntry;

use crate::call::{Call, CallContext, CallResult, OnFailure};

pub struct Asked {
    /// The result of the last model that was asked.
    pub result: CallResult,
    /// The name of that model.
    pub model: String,
    /// Why it was asked, if it is a fallback.
    pub handover: Option<String>,
    /// Every answer on the way, refusals included.
    pub entries: Vec<JournalEntry>,
}

/// `request` is the prompt's name in the journal.
pub async fn ask(
    context: CallContext,
    prompt: Prompt,
    request: String,
    mut begun: Option<Begun>,
    on_failure: OnFailure,
) -> Asked {
    let is_offered = |identity: String| context.worker.options.models.contains_key(&identity);
    let fallbacks = prompt.model.with_fallbacks().skip(1);
    let (fallbacks, lacking): (Vec<_>, Vec<_>) = fallbacks.partition(|model| is_offered(model.identity()));
    let mut calls = vec![Call::new(context.clone(), prompt.clone(), request.clone())];
    for model in fallbacks {
        // Under a name of its own, so that it stands in for this model only, and no other review takes it for the fallback's.
        let request = digest([&request, &model.identity()]);
        calls.push(Call::new(context.clone(), Prompt { model: model.clone(), ..prompt.clone() }, request));
    }
    let (mut entries, mut handover) = (Vec::new(), None);
    let mut remaining = &mut calls[..];
    while let [call, later @ ..] = remaining {
        call.on_failure = if later.is_empty() { on_failure } else { OnFailure::UseFallback };
        // A failure leaves nothing in the journal, so a job that runs again must not buy what a fallback has answered.
        let is_answered_later = futures::future::join_all(later.iter().map(Call::is_answered)).await.contains(&true);
        let result = if is_answered_later && !call.is_answered().await {
            CallResult::Failed("it had failed before".into())
        } else {
            call.begun = Mutex::new(begun.take());
            call.make().await
        };
        if let CallResult::Answered { entry, .. } = &result {
            entries.push(entry.clone());
        }
        let model = call.prompt.model.name.clone();
        match result.why_unserved() {
            Some(why) if !later.is_empty() => handover = Some(format!("`{model}` gave no answer: {why}")),
            Some(why) if !lacking.is_empty() => {
                let result =
                    CallResult::Failed(format!("{why}, and this worker lacks the fallback {}", lacking[0].identity()));
                return Asked { result, model, handover, entries };
            }
            _ => return Asked { result, model, handover, entries },
        }
        remaining = later;
    }
    Asked { result: CallResult::Postponed, model: prompt.model.name.clone(), handover, entries }
}
