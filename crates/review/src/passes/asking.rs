//! Turns a reply into an answer. If it cannot be parsed, the model is reminded once, and then the failure is reported.

use minijinja::context;
use reviewfleet_domain::finding::Author;
use reviewfleet_domain::json;
use reviewfleet_domain::reply::Reply;
use serde_json::Value;

use super::{Ask, Begun, NoReply};
use crate::answer::{self, Shape};
use crate::prompt::{self, Prompt};

pub struct Answer {
    pub value: Value,
    /// The one that was answered, which may carry a reminder.
    pub prompt: Prompt,
}

pub enum NoAnswer {
    /// The caller may try something smaller.
    TooBig {
        prompt: Box<Prompt>,
        cut_off: bool,
        why: String,
    },
    Unreadable {
        prose: String,
    },
    Failed(String),
    Halted,
}

impl From<NoReply> for NoAnswer {
    fn from(none: NoReply) -> Self {
        match none {
            NoReply::Failed(why) => Self::Failed(why),
            NoReply::Halted => Self::Halted,
        }
    }
}

impl NoAnswer {
    /// Says why, and makes sure that the next run does not meet the same reply.
    pub fn give_up(self, ask: &dyn Ask) -> String {
        match self {
            Self::TooBig { prompt, why, .. } => {
                ask.discard(&prompt);
                why
            }
            Self::Unreadable { prose } if prose.trim().is_empty() => "the model's answer was empty, twice".into(),
            Self::Unreadable { .. } => "the model's answer was not in the required form, twice".into(),
            Self::Failed(why) => why,
            Self::Halted => "the review stopped first".into(),
        }
    }
}

pub async fn ask_for_answer(ask: &dyn Ask, prompt: &Prompt, begun: Option<Begun>) -> Result<Answer, NoAnswer> {
    let first = match once(ask, prompt, begun).await {
        Err(NoAnswer::Unreadable { prose }) => prose,
        settled => return settled,
    };
    let reminded = with_reminder(prompt, false);
    match once(ask, &reminded, None).await {
        Err(NoAnswer::Unreadable { prose }) => {
            ask.discard(&reminded);
            Err(NoAnswer::Unreadable { prose: if prose.trim().is_empty() { first } else { prose } })
        }
        settled => settled,
    }
}

/// For a prompt that cannot be split: an answer that is cut off is asked for once more, in fewer words.
pub async fn ask_unsplittable(ask: &dyn Ask, prompt: &Prompt) -> Result<Answer, NoAnswer> {
    match ask_for_answer(ask, prompt, None).await {
        Err(NoAnswer::TooBig { cut_off: true, prompt: cut_off, .. }) => {
            let brief = ask_for_answer(ask, &with_reminder(prompt, true), None).await;
            // The next run may have more room, and should then not start by asking for fewer words.
            if matches!(brief, Err(NoAnswer::TooBig { .. })) {
                ask.discard(&cut_off);
            }
            brief
        }
        settled => settled,
    }
}

pub fn with_reminder(prompt: &Prompt, cut_off: bool) -> Prompt {
    Prompt { own: format!("{}{}", prompt.own, prompt::render("reminder", context! { cut_off })), ..prompt.clone() }
}

async fn once(ask: &dyn Ask, prompt: &Prompt, begun: Option<Begun>) -> Result<Answer, NoAnswer> {
    let too_big = |cut_off, why| NoAnswer::TooBig { prompt: Box::new(prompt.clone()), cut_off, why };
    match ask.ask(prompt, begun).await {
        Ok(Reply::Text(text)) => {
            let answer = prompt.shape.find_in(&text).filter(|answer| is_usable(prompt.shape, answer));
            answer.map(|value| Answer { value, prompt: prompt.clone() }).ok_or(NoAnswer::Unreadable { prose: text })
        }
        Ok(Reply::CutOff) => Err(too_big(true, "the model's answer was cut off at `model.max_output_tokens`".into())),
        Ok(Reply::TooLong(why)) => Err(too_big(false, why)),
        Ok(refusal @ (Reply::Refused | Reply::RefusedFor(_))) => {
            ask.discard(prompt);
            Err(NoAnswer::Failed(refusal.as_refusal().unwrap_or_default()))
        }
        Err(none) => Err(none.into()),
    }
}

/// A list of findings of which none can be read must not pass for a clean bill.
fn is_usable(shape: Shape, answer: &Value) -> bool {
    let mut findings = json::items(&answer["findings"]).peekable();
    !matches!(shape, Shape::Findings | Shape::FindingsAndSummary)
        || findings.peek().is_none()
        || findings.any(|item| answer::claim(item, &Author::default()).is_some())
}
