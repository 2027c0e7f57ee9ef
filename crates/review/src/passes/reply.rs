//! Answers a person's reply to a finding.

use std::sync::Arc;

use minijinja::context;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::job::Briefing;
use reviewfleet_domain::lookup::Lookup;
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::partial::Partial;
use reviewfleet_domain::text;
use reviewfleet_domain::thread::Question;

use super::asking::NoAnswer;
use super::{Ask, lookups};
use crate::answer::{self, Shape};
use crate::prompt::{self, Prompt};

const LINES_AROUND: u32 = 50;
const MAX_MESSAGE_BYTES: usize = 4_000;
/// The heading and the fence around one message.
const MESSAGE_FRAME_BYTES: usize = 72;
const MAX_ANSWER_BYTES: usize = 2_500;

pub async fn answer(ask: &dyn Ask, briefing: &Briefing, model: &ModelSpec, question: &Question) -> Partial {
    let asked = async {
        let code = if briefing.lacks_repository { Vec::new() } else { code_around(ask, model, question).await? };
        let prompt = prompt(briefing, model, question, &code);
        lookups::ask_with_lookups(ask, &prompt, &code.iter().collect::<Vec<_>>(), None, true).await
    };
    let mut partial = Partial::default();
    match asked.await {
        Ok((answer, _)) => partial.answer = Some(answer::prose(&answer.value["answer"], MAX_ANSWER_BYTES)),
        Err(NoAnswer::Halted) => partial.halted = true,
        Err(no_answer) => partial.note("answer", format!("The reply was not answered: {}.", no_answer.give_up(ask))),
    }
    partial
}

async fn code_around(
    ask: &dyn Ask,
    model: &ModelSpec,
    Question { finding, .. }: &Question,
) -> Result<Vec<FileDiff>, NoAnswer> {
    let line = finding.line.unwrap_or(1);
    let target =
        format!("{}:{}-{}", finding.path, line.saturating_sub(LINES_AROUND), line.saturating_add(LINES_AROUND));
    let found = ask.look_up(&Lookup { target, ..Lookup::default() }).await?;
    let mut room = prompt::free_room(model) / 3;
    let code = found.passages.iter().map(|passage| passage.as_diff("", |_| true));
    Ok(code.filter(|code| text::take_room(&mut room, code.size())).collect())
}

pub fn prompt(
    briefing: &Briefing,
    model: &ModelSpec,
    Question { finding, thread }: &Question,
    code: &[FileDiff],
) -> Prompt {
    let mut room = prompt::free_room(model) / 3;
    let (share, most) = (room / 4, MAX_MESSAGE_BYTES.min(room.saturating_sub(MESSAGE_FRAME_BYTES)));
    let excerpt: String =
        finding.excerpt.iter().map(|line| format!("{} {}{}\n", line.number, line.sign, line.text)).collect();
    let shared = context! {
        intent => briefing.intent,
        commits => Vec::<String>::new(),
        finding,
        place => finding.line.map_or_else(|| finding.path.clone(), |line| format!("{}:{line}", finding.path)),
        body => text::whole_sentences(&finding.body, share),
        failure_scenario => text::whole_sentences(&finding.failure_scenario, share),
        excerpt => text::clip(&excerpt, share),
        code => prompt::code(code),
    };
    // The newest messages matter most, and the last always fits.
    let newest =
        thread.iter().rev().map(|message| (message.is_ours, text::whole_sentences(&message.text, most * 7 / 8)));
    let kept = newest.take_while(|(_, said)| text::take_room(&mut room, said.len() + MESSAGE_FRAME_BYTES));
    let mut messages: Vec<_> = kept.map(|(is_ours, text)| context! { is_ours, text }).collect();
    messages.reverse();
    Prompt {
        model: model.clone(),
        shape: Shape::Answer,
        system: prompt::system("answer", model, briefing),
        shared: Arc::from(prompt::render("answer.shared", shared)),
        own: prompt::render("answer.own", context! { thread => messages }),
        reuse_shared: true,
        reuse_own_up_to: Vec::new(),
    }
}
