//! Asks again, with the results appended, for as long as an answer lists lookups that are new.

use futures::future::try_join_all;
use minijinja::context;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::lookup::Lookup;
use reviewfleet_domain::{json, text};

use super::asking::{self, Answer, NoAnswer};
use super::{Ask, Begun};
use crate::answer;
use crate::prompt::{self, Prompt};

const MAX_TURNS: usize = 4;
const MAX_LOOKUPS_A_TURN: usize = 6;
const MAX_BYTES: usize = 48_000;
/// The text around the results, and a reminder.
const FRAME_BYTES: usize = 1_050;
/// The heading and the fence of one result.
const RESULT_BYTES: usize = 400;

/// The final answer, and the code that was looked up on the way. With `whole`, a cut-off answer is asked for once more.
pub async fn ask_with_lookups(
    ask: &dyn Ask,
    opening: &Prompt,
    mut begun: Option<Begun>,
    whole: bool,
) -> Result<(Answer, Vec<FileDiff>), NoAnswer> {
    let mut room = prompt::room(&opening.model).saturating_sub(opening.bytes() + FRAME_BYTES).min(MAX_BYTES);
    let (mut asked, mut code) = (Vec::<Lookup>::new(), Vec::new());
    // Each turn only adds to this text, so that the provider's cache can serve the turns before it.
    let (mut prompt, mut so_far) = (opening.clone(), opening.own.clone());
    let (mut turn, mut is_last) = (1, false);
    loop {
        let answer = if whole {
            asking::ask_unsplittable(ask, &prompt).await
        } else {
            asking::ask_for_answer(ask, &prompt, begun.take()).await
        }?;
        let before = asked.len();
        for lookup in json::items(&answer.value["lookups"]).filter_map(answer::lookup) {
            if !is_last && !asked.contains(&lookup) && asked.len() - before < MAX_LOOKUPS_A_TURN && room >= RESULT_BYTES
            {
                room -= RESULT_BYTES;
                asked.push(lookup);
            }
        }
        if asked.len() == before {
            return Ok((answer, code));
        }

        let found = try_join_all(asked[before..].iter().map(|lookup| ask.look_up(lookup))).await?;
        let mut results = Vec::new();
        for (lookup, found) in asked[before..].iter().zip(found) {
            let passages = found.passages.iter().map(|passage| passage.as_diff("", |_| true));
            let shown: Vec<FileDiff> =
                passages.take_while(|diff| room.checked_sub(diff.size()).map(|left| room = left).is_some()).collect();
            let note =
                if shown.len() < found.passages.len() { "There is no room for more of this." } else { &found.note };
            let heading = format!("{} {}", lookup.kind, text::one_line(&lookup.target, 200));
            results.push(format!("{heading}\n{}{}", prompt::code(&shown), text::one_line(note, 160)));
            code.extend(shown);
        }
        turn += 1;
        is_last = turn == MAX_TURNS || room < RESULT_BYTES;
        so_far += &prompt::render("looked-up", context! { results });
        prompt.reuse_own_up_to.extend((!is_last).then_some(so_far.len()));
        prompt.own = format!("{so_far}{}", prompt::render("answer-again", context! { is_last }));
    }
}
