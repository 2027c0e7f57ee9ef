//! The passes over one chunk: its reviewers, the sweep, and verification.

use futures::channel::oneshot;
use futures::future::{join, join_all};
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::finding::{Finding, Role};
use reviewfleet_domain::job::{Briefing, Chunk, Lane, Reviewer};
use reviewfleet_domain::partial::{Partial, Reading, Synthesis};
use reviewfleet_domain::text;

use super::Ask;
use super::find::{Finder, Portion, Read};
use super::verify::Verifier;
use crate::plan::{built_in_reviewer, room_for_code};
use crate::prompt::Prompt;
use crate::{judge, wording};

pub async fn review(ask: &dyn Ask, briefing: &Briefing, lane: &Lane, chunk: &Chunk) -> Partial {
    let portions = portions(chunk);
    let readings = chunk.pieces.iter().map(|piece| Reading { key: piece.key.clone(), ..Reading::default() });
    let mut partial = Partial { readings: readings.collect(), ..Partial::default() };

    let (readers, mut looked_up) = (readers(briefing, lane, chunk), Vec::new());
    for ((finder, _), mut read) in readers.iter().zip(read_together(ask, &readers).await) {
        looked_up.append(&mut read.looked_up);
        if let Some(overview) = read.overview.take().filter(|_| chunk.summary_so_far.is_some()) {
            partial.synthesis.get_or_insert(Synthesis { overview, ..Synthesis::default() });
        }
        for (piece, why) in add_reading(&mut partial, &finder.reviewer.author.name, read) {
            partial.readings[piece].gap.get_or_insert(why);
        }
    }
    for reading in &mut partial.readings {
        reading.findings = judge::merge_equal(std::mem::take(&mut reading.findings));
    }
    // A piece that was read will be covered, so a gap beside it must not cost it the later passes.
    let (read, unread): (Vec<Portion>, Vec<Portion>) =
        portions.iter().cloned().partition(|(piece, _)| partial.readings[*piece].gap.is_none());
    let goes_on = !read.is_empty() && !partial.halted;
    if lane.is_ultra() && !partial.halted {
        if let Some(why) = partial.readings.iter().find_map(|reading| reading.gap.clone()) {
            partial.note("ultra", format!("The chunk at {} was not read in full: {why}.", portions[0].1.path));
        }
    } else if lane.sweep && goes_on {
        looked_up.extend(sweep(ask, briefing, lane, chunk, &read, &mut partial).await);
    }

    let code: Vec<&FileDiff> = chunk.pieces.iter().map(|piece| &piece.diff).collect();
    let verifier = Verifier {
        model: briefing.verifier.as_ref().unwrap_or(&lane.model),
        briefing,
        code: &code,
        chunk,
        looked_up: &looked_up,
        earlier: false,
    };
    let mut readings = std::mem::take(&mut partial.readings);
    let findings = readings.iter_mut().flat_map(|reading| &mut reading.findings);
    let doubted =
        findings.filter(|finding| (lane.is_ultra() || finding.priority().is_serious()) && !finding.unstructured);
    verifier.verify(ask, doubted.collect(), &mut partial).await;
    if goes_on {
        let found = || readings.iter().flat_map(|reading| &reading.findings);
        let is_unread = |old: &Finding| unread.iter().any(|(_, diff)| diff.path == old.path);
        let silent: Vec<_> =
            chunk.rechecks.iter().filter(|(_, old)| !is_unread(old) && !wording::repeats(old, found())).collect();
        Verifier { earlier: true, ..verifier }.recheck(ask, &silent, &mut partial).await;
    }
    Partial { readings, ..partial }
}

pub fn opening_prompts(briefing: &Briefing, lane: &Lane, chunk: &Chunk) -> Vec<Prompt> {
    let sweeper = lane.sweep.then(sweeper);
    let sweep =
        sweeper.iter().map(|reviewer| (Finder { briefing, lane, chunk, reviewer, known: &[] }, portions(chunk)));
    readers(briefing, lane, chunk).into_iter().chain(sweep).map(|(finder, portions)| finder.prompt(&portions)).collect()
}

/// Those who read the chunk without seeing each other's findings, each with what it reads.
fn readers<'a>(briefing: &'a Briefing, lane: &'a Lane, chunk: &'a Chunk) -> Vec<(Finder<'a>, Vec<Portion>)> {
    let finder = |reviewer| Finder { briefing, lane, chunk, reviewer, known: &[] };
    let mut risky = portions(chunk);
    risky.retain(|(piece, _)| !chunk.pieces[*piece].concerns.is_empty());
    let second = lane.second_reader.as_ref().filter(|_| !risky.is_empty()).map(|reviewer| (finder(reviewer), risky));
    lane.reviewers.iter().map(|reviewer| (finder(reviewer), portions(chunk))).chain(second).collect()
}

fn portions(chunk: &Chunk) -> Vec<Portion> {
    chunk.pieces.iter().map(|piece| piece.diff.clone()).enumerate().collect()
}

fn sweeper() -> Reviewer {
    built_in_reviewer("sweep", Role::Informed)
}

/// The others wait for the first answer to begin: until then the provider's cache cannot serve them the chunk.
async fn read_together(ask: &dyn Ask, readers: &[(Finder<'_>, Vec<Portion>)]) -> Vec<Read> {
    let Some(((first, portions), others)) = readers.split_first() else { return Vec::new() };
    let (begun, has_begun) = oneshot::channel();
    let others = async {
        let _ = has_begun.await;
        join_all(others.iter().map(|(finder, portions)| finder.read(ask, portions, None))).await
    };
    let (first, others) = join(first.read(ask, portions, Some(begun)), others).await;
    std::iter::once(first).chain(others).collect()
}

/// Adds a reading to the partial, and returns its gaps.
fn add_reading(partial: &mut Partial, reviewer: &str, read: Read) -> Vec<(usize, String)> {
    for (piece, finding) in read.findings {
        partial.readings[piece].findings.push(finding);
    }
    for note in read.notes {
        partial.note(reviewer, note);
    }
    partial.flagged.extend(read.flagged);
    partial.halted |= read.halted;
    read.gaps
}

/// Returns the code that it looked up.
async fn sweep(
    ask: &dyn Ask,
    briefing: &Briefing,
    lane: &Lane,
    chunk: &Chunk,
    portions: &[Portion],
    partial: &mut Partial,
) -> Vec<FileDiff> {
    let found: Vec<&Finding> = partial.readings.iter().flat_map(|reading| &reading.findings).collect();
    let known = text::fitting(found.iter().map(|finding| finding.headline()), &mut (room_for_code(lane) / 12));
    let finder = Finder { briefing, lane, chunk, reviewer: &sweeper(), known: &known };
    let mut read = finder.read(ask, portions, None).await;
    read.findings.retain(|(_, finding)| !wording::repeats(finding, found.iter().copied()));
    let looked_up = std::mem::take(&mut read.looked_up);
    if let Some((_, why)) = add_reading(partial, "sweep", read).first().filter(|_| !partial.halted) {
        partial.note("sweep", format!("The chunk at {} was not swept: {why}.", portions[0].1.path));
        partial.degraded = true;
    }
    looked_up
}
