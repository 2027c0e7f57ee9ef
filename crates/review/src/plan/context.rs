//! The related code that goes with a chunk. No line of it is in the chunk's diff, and none comes twice.

use std::collections::{HashMap, HashSet};

use reviewfleet_diff::{FileDiff, LineKind};
use reviewfleet_domain::change::{FileFacts, Related, Relation};
use reviewfleet_domain::job::{ContextCode, Piece};
use reviewfleet_domain::text;

/// The pieces take turns, each offering its most useful passage next, until `room` is used. `is_wanted` is asked
/// with the position of the piece.
pub fn choose(
    pieces: &[Piece],
    facts: &HashMap<&str, &FileFacts>,
    is_wanted: impl Fn(usize, &Related) -> bool,
    was_read: impl Fn(&str) -> bool,
    room: &mut usize,
) -> Vec<ContextCode> {
    let mut offers: Vec<(usize, usize, &Related)> = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        let related = facts.get(piece.diff.path.as_str()).into_iter().flat_map(|facts| &facts.context);
        offers.extend(
            related
                .filter(|related| is_about(related, &piece.diff) && is_wanted(at, related))
                .enumerate()
                .map(|(turn, related)| (turn, at, related)),
        );
    }
    if offers.is_empty() {
        return Vec::new();
    }
    offers.sort_by_key(|&(turn, at, _)| (turn, at));

    let mut sent: HashSet<(&str, u32)> = HashSet::new();
    for Piece { diff, .. } in pieces {
        sent.extend(
            diff.numbered().filter(|line| line.kind != LineKind::Removed).map(|line| (diff.path.as_str(), line.new)),
        );
    }
    let mut context_code = Vec::new();
    for (_, piece, Related { relation, symbol, passage, .. }) in offers {
        let symbol = if *relation == Relation::RestOfFile { String::new() } else { text::one_line(symbol, 100) };
        let what = match relation {
            Relation::Enclosing => format!("more of {symbol}"),
            Relation::Callee => format!("defines {symbol}"),
            Relation::Caller => format!("uses {symbol}"),
            Relation::Override => format!("overrides or implements {symbol}"),
            Relation::Overridden => format!("what {symbol} overrides or implements"),
            Relation::Test => format!("a test that uses {symbol}"),
            Relation::RestOfFile => "more of this file".to_owned(),
        };
        let covered = was_read(&passage.path);
        let heading = if covered { format!("{what}; read in an earlier round") } else { what };
        let code = passage.as_diff(&heading, |line| !sent.contains(&(passage.path.as_str(), line)));
        if let Some(left) = room.checked_sub(code.size()).filter(|_| !code.hunks.is_empty()) {
            *room = left;
            sent.extend(code.numbered().map(|line| (passage.path.as_str(), line.new)));
            context_code.push(ContextCode { piece, code, symbol, covered });
        }
    }
    context_code.sort_by_cached_key(|context| (context.code.path.clone(), context.code.hunks[0].new_start));
    context_code
}

fn is_about(related: &Related, diff: &FileDiff) -> bool {
    // A hunk that only removes lines, or a deleted file, has no line of its own to name.
    diff.hunks.iter().any(|hunk| {
        let length = hunk.lines.iter().filter(|line| line.kind != LineKind::Removed).count() as u32;
        (hunk.new_start.saturating_sub(1)..=hunk.new_start.saturating_add(length)).contains(&related.near)
    })
}
