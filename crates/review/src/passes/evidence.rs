//! Picks from a chunk what a verifier is shown: the code that its claims are about, and no other.

use reviewfleet_diff::{FileDiff, LineKind};
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::job::{Chunk, ContextCode, RuleFile};
use reviewfleet_domain::paths::file_name;
use reviewfleet_domain::text;

use super::seen::Seen;

/// A file's diff is shown whole up to this size, and beyond it in the parts that are near a claim.
const PART_BYTES: usize = 6_000;
const NEAR_LINES: u32 = 60;
const MIN_NAME_BYTES: usize = 5;
const MAX_LOOKED_UP_BYTES: usize = 32_000;

pub struct Evidence<'a> {
    pub code: Vec<FileDiff>,
    pub related: Vec<&'a FileDiff>,
    pub looked_up: Vec<FileDiff>,
    pub rules: Vec<&'a RuleFile>,
}

impl<'a> Evidence<'a> {
    pub fn whole(code: &[&FileDiff], chunk: &'a Chunk) -> Self {
        let related = chunk.context.iter().filter(|context| goes_with(context, chunk, code.iter().copied()));
        Self {
            code: code.iter().copied().cloned().collect(),
            related: related.map(|context| &context.code).collect(),
            looked_up: Vec::new(),
            rules: chunk.rules.iter().collect(),
        }
    }

    /// `room` is what the whole prompt has for texts whose size varies.
    pub fn for_claims(
        claims: &[&Finding],
        code: &[&FileDiff],
        chunk: &'a Chunk,
        looked_up: &'a [FileDiff],
        room: usize,
    ) -> Self {
        let said = |claim: &&Finding| {
            [&claim.title, &claim.quote, &claim.body, &claim.reasoning, &claim.failure_scenario]
                .map(String::as_str)
                .join("\n")
        };
        let said = claims.iter().map(said).collect::<Vec<_>>().join("\n");
        let is_named = |path: &str| said.contains(file_name(path));
        let is_near = |part: &FileDiff| claims.iter().any(|claim| is_near(claim, part));

        // A claim on a caller may not say which changed file it calls, but its quote names what it calls.
        let outside = claims.iter().filter(|claim| code.iter().all(|file| file.path != claim.path));
        let words = outside.flat_map(|claim| claim.quote.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let names: Vec<&str> = words.filter(|word| word.len() >= MIN_NAME_BYTES).collect();
        let has_a_name = |part: &FileDiff| {
            let headings = part.hunks.iter().map(|hunk| hunk.heading.as_str());
            let lines = part.hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| line.text.as_str());
            headings.chain(lines).any(|text| names.iter().any(|name| text.contains(name)))
        };

        let mut shown = Vec::new();
        for file in code {
            let mut parts = file.split(PART_BYTES);
            let is_cause = |claim: &&Finding| {
                claim.cause.as_ref() == Some(&file.path) || (claim.path == file.path && claim.anchor.is_none())
            };
            if parts.iter().any(is_near) {
                parts.retain(is_near);
            } else if !claims.iter().any(is_cause) && !is_named(&file.path) {
                parts.retain(has_a_name);
            }
            shown.append(&mut parts);
        }
        let related = chunk.context.iter().filter(|context| {
            let names_symbol = !context.symbol.is_empty() && said.contains(&context.symbol);
            let is_about_claim = names_symbol && goes_with(context, chunk, &shown);
            is_near(&context.code) || is_named(&context.code.path) || is_about_claim
        });
        let related: Vec<&FileDiff> = related.map(|context| &context.code).collect();
        let cites_a_rule = said.to_lowercase().contains("rule");
        let rules: Vec<&RuleFile> = chunk.rules.iter().filter(|rule| cites_a_rule || is_named(&rule.path)).collect();

        let used: usize = shown.iter().chain(related.iter().copied()).map(FileDiff::size).sum();
        let used = used + rules.iter().map(|rule| rule.text.len()).sum::<usize>();
        let mut room = (room.saturating_sub(used) / 2).min(MAX_LOOKED_UP_BYTES);
        let mut by_relevance: Vec<&FileDiff> = looked_up.iter().collect();
        by_relevance.sort_by_key(|file| (!is_near(file), !is_named(&file.path)));
        let (mut kept, mut seen) = (Vec::new(), Seen::of(shown.iter().chain(related.iter().copied())));
        for file in by_relevance {
            let unseen = seen.subtract_from(file).code;
            if !unseen.hunks.is_empty() && !kept.contains(&unseen) && text::take_room(&mut room, unseen.size()) {
                seen.add(&unseen);
                kept.push(unseen);
            }
        }
        Self { code: shown, related, looked_up: kept, rules }
    }

    pub fn all_code(&self) -> Vec<&FileDiff> {
        self.code.iter().chain(self.related.iter().copied()).chain(&self.looked_up).collect()
    }
}

/// Whether related code was chosen for one of these files.
fn goes_with<'f>(context: &ContextCode, chunk: &Chunk, files: impl IntoIterator<Item = &'f FileDiff>) -> bool {
    chunk.pieces.get(context.piece).is_some_and(|piece| files.into_iter().any(|file| file.path == piece.diff.path))
}

fn is_near(claim: &Finding, part: &FileDiff) -> bool {
    claim.places().any(|(path, anchor, _)| {
        let mut numbers =
            part.numbered().map(|line| if anchor.kind == LineKind::Removed { line.old } else { line.new });
        path == part.path && numbers.any(|number| number.abs_diff(anchor.line) <= NEAR_LINES)
    })
}
