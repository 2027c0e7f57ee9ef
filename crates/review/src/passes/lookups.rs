//! Asks again, with the results appended, for as long as an answer lists lookups that are new.

use futures::future::try_join_all;
use minijinja::context;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::lookup::{Found, Lookup, LookupKind};
use reviewfleet_domain::{json, text};

use super::asking::{self, Answer, NoAnswer};
use super::seen::{Seen, Unseen};
use super::{Ask, Begun};
use crate::answer;
use crate::prompt::{self, MAX_LOOKUP_TURNS, MAX_LOOKUPS_A_TURN, Prompt};

const MAX_BYTES: usize = 120_000;
const MAX_NOTE_BYTES: usize = 4_000;
/// The text around the results, and a reminder.
const FRAME_BYTES: usize = 1_200;
/// The heading of one result, and the notice that it was cut.
const RESULT_BYTES: usize = 400;

/// Returns the final answer, and the present code that was looked up on the way. If the prompt `is_unsplittable`, an
/// answer that is cut off is asked for once more. `shown` is the code that the prompt holds.
pub async fn ask_with_lookups(
    ask: &dyn Ask,
    opening: &Prompt,
    shown: &[&FileDiff],
    mut begun: Option<Begun>,
    is_unsplittable: bool,
) -> Result<(Answer, Vec<FileDiff>), NoAnswer> {
    let mut room = prompt::room(&opening.model).saturating_sub(opening.bytes() + FRAME_BYTES).min(MAX_BYTES);
    let (mut asked, mut code) = (Vec::<Lookup>::new(), Vec::new());
    // Each turn only adds to this text, so that the provider's cache can serve the turns before it.
    let (mut prompt, mut so_far) = (opening.clone(), opening.own.clone());
    let (mut turns_left, mut seen) = (MAX_LOOKUP_TURNS, None);
    loop {
        let answer = if is_unsplittable {
            asking::ask_unsplittable(ask, &prompt).await
        } else {
            asking::ask_for_answer(ask, &prompt, begun.take()).await
        }?;
        let mut wanted: Vec<Lookup> = Vec::new();
        for lookup in json::items(&answer.value["lookups"]).filter_map(answer::lookup) {
            if !asked.contains(&lookup) && !wanted.contains(&lookup) {
                wanted.push(lookup);
            }
        }
        let dropped = wanted.split_off(wanted.len().min(MAX_LOOKUPS_A_TURN).min(room / RESULT_BYTES)).len();
        if turns_left == 0 || wanted.is_empty() {
            return Ok((answer, code));
        }

        room -= wanted.len() * RESULT_BYTES;
        let found = try_join_all(wanted.iter().map(|lookup| ask.look_up(lookup))).await?;
        let mut results = Vec::new();
        for (lookup, found) in wanted.iter().zip(found) {
            // The base's lines are not there any more, so no finding can sit on them and none is refuted by them.
            if lookup.kind == LookupKind::Base {
                results.push(describe(lookup, &found, &mut Seen::default(), &mut room).0);
                continue;
            }
            let seen = seen.get_or_insert_with(|| Seen::of(shown.iter().copied()));
            let (result, passages) = describe(lookup, &found, seen, &mut room);
            results.push(result);
            code.extend(passages);
        }
        asked.extend(wanted);
        turns_left = if room < RESULT_BYTES { 0 } else { turns_left - 1 };
        so_far += &prompt::render("looked-up", context! { results });
        prompt.reuse_own_up_to.extend((turns_left > 0).then_some(so_far.len()));
        prompt.own = format!("{so_far}{}", prompt::render("answer-again", context! { turns_left, dropped }));
    }
}

/// The text of one result, as far as it fits in `room`, and the passages that the prompt then shows.
fn describe(lookup: &Lookup, found: &Found, seen: &mut Seen, room: &mut usize) -> (String, Vec<FileDiff>) {
    let heading = if lookup.kind == LookupKind::Base { "before the change" } else { "" };
    let (mut shown, mut code) = (Vec::new(), String::new());
    for passage in found.passages.iter().map(|passage| passage.as_diff(heading, |_| true)) {
        let Unseen { code: unseen, left_out } = seen.subtract_from(&passage);
        let ranges: Vec<String> = left_out.iter().map(|lines| format!("{}-{}", lines.start(), lines.end())).collect();
        let notice =
            if ranges.is_empty() { String::new() } else { format!("Shown above: lines {}.\n", ranges.join(", ")) };
        if !text::take_room(room, unseen.size() + notice.len()) {
            break;
        }
        code += &prompt::code_after(shown.last(), [&unseen]);
        code += &notice;
        seen.add(&passage);
        shown.push(passage);
    }
    let note = text::whole_sentences(&found.note, MAX_NOTE_BYTES);
    let is_whole =
        shown.len() == found.passages.len() && text::take_room(room, note.len().saturating_sub(RESULT_BYTES / 2));
    let note = if is_whole { &note } else { "The rest does not fit in this prompt. A narrower lookup may." };
    let within = if lookup.within.is_empty() { String::new() } else { format!(" within {}", lookup.within) };
    let request = text::one_line(&format!("{} {}{within}", lookup.kind, lookup.target), 180);
    (format!("{request}\n{code}{note}"), shown)
}
