//! Turns picks into redacted passages, within a budget that the changed files share.

use std::collections::{BTreeMap, HashMap};

use reviewfleet_domain::change::{Passage, Related, Relation};
use reviewfleet_git::{Error, Repository};
use reviewfleet_redact::redact_text;

use super::picks::Pick;
use crate::index::Source;
use crate::syntax::MAX_SOURCE_BYTES;
use crate::tree::{self, Text};

/// A change gets this much, and a third of the bytes of its diff.
const BASE_BYTES: usize = 14_000;
const FILE_BYTES: usize = 16_000;
const PASSAGE_BYTES: usize = 8_000;
/// The rest of a changed file is shown if it has at most this size, in a change whose diff has at most that.
const REST_OF_FILE_BYTES: usize = 3_000;
const SMALL_DIFF_BYTES: usize = 30_000;
const MAX_PICKS: usize = 30;
const SMALL_PICK_BYTES: usize = 150;

pub struct Budget {
    bytes: usize,
    files: usize,
    pub allows_whole_files: bool,
}

impl Budget {
    pub fn new(diff_bytes: usize, files: usize) -> Self {
        Self {
            bytes: BASE_BYTES + diff_bytes / 3,
            files: files.max(1),
            allows_whole_files: diff_bytes <= SMALL_DIFF_BYTES,
        }
    }

    /// How many picks of one relation a file could have room for.
    pub fn picks(&self) -> usize {
        (self.bytes / self.files / SMALL_PICK_BYTES).clamp(3, MAX_PICKS)
    }

    /// The context for each list of picks.
    pub fn spend(
        self,
        repository: &Repository,
        sources: &[Source],
        picks: &[Vec<Pick>],
    ) -> Result<Vec<Vec<Related>>, Error> {
        let mut passages = read(repository, sources, picks)?;
        let size = |passages: &[Passage]| passages.iter().map(|passage| passage.text.len()).sum::<usize>();

        // Each relation of each file is a queue, and the queue that has had the fewest bytes goes next. That way
        // neither one file nor a long enclosing function crowds out the others. Tests get what is left, and whole
        // files come last.
        let mut offers = Vec::new();
        for (file, picks) in picks.iter().enumerate() {
            let mut had = HashMap::new();
            for (index, pick) in picks.iter().enumerate() {
                let (had, bytes) = (had.entry(pick.relation).or_insert(0), size(&passages[file][index]));
                let (tier, weight) = match pick.relation {
                    _ if pick.is_urgent && pick.relation != Relation::Test => (0, 1),
                    Relation::Enclosing | Relation::Override => (0, 1),
                    Relation::Caller | Relation::Callee | Relation::Overridden => (0, 2),
                    Relation::Test => (1, 1),
                    Relation::RestOfFile => (2, 1),
                };
                *had += bytes * weight;
                offers.push((tier, *had - bytes * weight / 2, file, index));
            }
        }
        offers.sort_unstable();
        let (mut room, mut file_room) = (self.bytes, vec![FILE_BYTES; picks.len()]);
        for (_, _, file, index) in offers {
            let bytes = size(&passages[file][index]);
            let is_too_long = picks[file][index].relation == Relation::RestOfFile && bytes > REST_OF_FILE_BYTES;
            if bytes <= room.min(file_room[file]) && !is_too_long {
                room -= bytes;
                file_room[file] -= bytes;
            } else {
                passages[file][index].clear();
            }
        }

        let related = |(pick, passages): (&Pick, Vec<Passage>)| {
            let symbol = if passages.is_empty() { String::new() } else { redact_text(&pick.symbol) };
            let (relation, near) = (pick.relation, pick.near);
            passages.into_iter().map(move |passage| Related { relation, symbol: symbol.clone(), near, passage })
        };
        Ok(picks.iter().zip(passages).map(|(picks, all)| picks.iter().zip(all).flat_map(related).collect()).collect())
    }
}

/// The passages of each pick. Every file is read and redacted once, and not kept.
fn read(repository: &Repository, sources: &[Source], picks: &[Vec<Pick>]) -> Result<Vec<Vec<Vec<Passage>>>, Error> {
    let mut passages: Vec<_> = picks.iter().map(|picks| vec![Vec::new(); picks.len()]).collect();
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for (file, picks) in picks.iter().enumerate() {
        for (index, pick) in picks.iter().enumerate() {
            by_source.entry(pick.source).or_default().push((file, index));
        }
    }
    let (files, wanted): (Vec<_>, Vec<_>) =
        by_source.into_iter().map(|(it, wanted)| (sources[it as usize].file, wanted)).unzip();
    let mut take = |at: usize, bytes: &[u8]| {
        let Ok(text) = Text::new(&files[at].path, bytes) else { return };
        for &(file, index) in &wanted[at] {
            let all = picks[file][index].lines.iter().filter_map(|lines| text.passage(lines.clone(), PASSAGE_BYTES));
            // A closing brace by itself tells nothing.
            passages[file][index] = all.filter(|passage| passage.text.contains(char::is_alphanumeric)).collect();
        }
    };
    // The cache can know a file that this clone lacks. If it cannot be fetched, the others are still worth showing.
    if tree::read(&mut repository.blobs(true)?, &files, MAX_SOURCE_BYTES, &mut take).is_err() {
        tree::read(&mut repository.blobs(false)?, &files, MAX_SOURCE_BYTES, &mut take)?;
    }
    Ok(passages)
}
