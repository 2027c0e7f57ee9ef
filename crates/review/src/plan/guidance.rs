//! What goes with a chunk's code: rules, related code, checklists, lint notes, history and the memory of dismissals.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use reviewfleet_domain::change::{CommitMessage, FileFacts, Gathered, Related};
use reviewfleet_domain::globs::Globs;
use reviewfleet_domain::job::{Chunk, Piece};
use reviewfleet_domain::lint::LintNote;
use reviewfleet_domain::policy::{Checklist, Policy};
use reviewfleet_domain::report::Degradation;
use reviewfleet_domain::triage::Dismissal;
use reviewfleet_domain::{Result, digest, paths, text};
use serde::Deserialize;

use super::context;
use super::lanes::PlannedLane;
use super::rules::Rules;
use crate::plan::room_for_code;
use crate::selection::Selection;

const MAX_RULE_BYTES: usize = 24_000;
const MAX_COMMIT_BYTES: usize = 5_000;
/// With less than this for each commit, some are left out.
const MIN_BYTES_A_COMMIT: usize = 200;
const MAX_RULE_GAPS: usize = 20;
const MAX_MEMORIES: usize = 8;
const MAX_LINT_NOTES: usize = 40;
/// Lint notes this close to a hunk are about its code.
const LINT_MARGIN: u32 = 3;

static BUILT_IN: LazyLock<Vec<(Globs, Vec<String>)>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        checklists: Vec<Checklist>,
    }
    let file: File = toml::from_str(include_str!("../../prompts/checklists.toml")).expect("the checklists parse");
    compile(&file.checklists).expect("the checklists have valid patterns")
});

fn compile(lists: &[Checklist]) -> Result<Vec<(Globs, Vec<String>)>> {
    lists.iter().map(|list| Ok((Globs::new("checklists.include", &list.include)?, list.items.clone()))).collect()
}

/// Lets `fill` use at most half of the room, and at most `most` bytes.
fn within<T>(room: &mut usize, most: usize, fill: impl FnOnce(&mut usize) -> T) -> T {
    let mut share = (*room / 2).min(most);
    *room -= share;
    let filled = fill(&mut share);
    *room += share;
    filled
}

pub struct Guidance<'a> {
    checklists: Vec<(Globs, Vec<String>)>,
    folder_checklists: HashMap<String, Vec<(Globs, Vec<String>)>>,
    lint: HashMap<&'a str, Vec<&'a LintNote>>,
    pub facts: HashMap<&'a str, &'a FileFacts>,
    pub rules: Rules<'a>,
    unread_rules: &'a [String],
    commits: &'a [CommitMessage],
    /// The positions of the commits that touch each file.
    commits_by_path: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Guidance<'a> {
    pub fn new(change: &'a Gathered, policy: &Policy, selection: &Selection) -> Result<Self> {
        let mut lint: HashMap<&str, Vec<&LintNote>> = HashMap::new();
        for note in &change.lint {
            lint.entry(&note.path).or_default().push(note);
        }
        let facts = change.facts.iter().map(|facts| (facts.path.as_str(), facts)).collect();
        let mut commits_by_path: HashMap<&str, Vec<usize>> = HashMap::new();
        // A message that only repeats the title adds nothing.
        for (at, commit) in
            change.commits.iter().enumerate().filter(|(_, commit)| commit.message.trim() != change.title)
        {
            commit.paths.iter().for_each(|path| commits_by_path.entry(path).or_default().push(at));
        }
        let mut folder_checklists = HashMap::new();
        for (folder, own) in policy.folders.iter().filter(|(_, own)| !own.checklists.is_empty()) {
            let lists = compile(&own.checklists)?.into_iter().map(|(globs, items)| (globs.within(folder), items));
            folder_checklists.insert(folder.clone(), lists.collect());
        }
        Ok(Self {
            checklists: compile(&policy.checklists)?,
            folder_checklists,
            lint,
            facts,
            rules: Rules::of_base(&change.base_files, |path| selection.excludes(path)),
            unread_rules: &change.unread_rules,
            commits: &change.commits,
            commits_by_path,
        })
    }

    /// Equal for files under the same rules and the same checklists of folders. The root's are part of a recipe.
    pub fn hash_for(&self, path: &str) -> String {
        let lists = self.folder_checklists_for(path).map(|(_, items)| digest(items));
        [self.rules.hash_for(path)].into_iter().chain(lists).collect()
    }

    fn folder_checklists_for<'s>(&'s self, path: &'s str) -> impl Iterator<Item = &'s (Globs, Vec<String>)> {
        let lists = paths::folders_above(path).filter_map(|folder| self.folder_checklists.get(folder)).flatten();
        lists.filter(|(globs, _)| globs.matches(path))
    }

    /// The rules that the reviewers of these chunks do not get in full.
    pub fn rule_gaps(&self, chunks: &[Chunk]) -> Vec<Degradation> {
        let mut gaps = [self.unread_rules, &self.rules.gaps(chunks)].concat();
        if gaps.len() > MAX_RULE_GAPS {
            let more = gaps.split_off(MAX_RULE_GAPS).len();
            gaps.push(format!("Reviewers also lacked all or part of {}.", text::counted(more, "other rule file")));
        }
        gaps.iter().map(|gap| Degradation::new("rules", text::one_line(gap, 500))).collect()
    }

    /// `covered` has the changed files that this round does not read.
    pub fn chunk(
        &self,
        planned_lane: &PlannedLane,
        pieces: Vec<Piece>,
        memory: &[Dismissal],
        covered: &HashSet<&str>,
        is_wanted: impl Fn(usize, &Related) -> bool,
    ) -> Chunk {
        let lane = &planned_lane.lane;
        let paths = || pieces.iter().map(|piece| piece.diff.path.as_str());
        // The other half is for the intent, the questions, lookups and the findings that a sweep is shown.
        let mut room = room_for_code(lane).saturating_sub(pieces.iter().map(|piece| piece.diff.size()).sum()) / 2;

        let rules = within(&mut room, MAX_RULE_BYTES, |room| self.rules.for_paths(paths(), room));
        let commits = within(&mut room, MAX_COMMIT_BYTES, |room| self.commits_of(paths(), room));
        let mut seen = HashSet::new();
        let of_folders =
            paths().flat_map(|path| self.folder_checklists_for(path)).filter(|(_, items)| seen.insert(items));
        let lists = self.checklists.iter().chain(of_folders).chain(&*BUILT_IN);
        let lists = lists.filter(|(globs, _)| paths().any(|path| globs.matches(path)));
        let checklist = text::fitting(lists.flat_map(|(_, items)| items.clone()), &mut room);
        let lint = text::fitting(pieces.iter().flat_map(|piece| self.lint_of(piece)).take(MAX_LINT_NOTES), &mut room);
        let history = paths().filter_map(|path| self.facts.get(path)).filter(|_| lane.is_ultra()).flat_map(|facts| {
            facts.history.iter().map(|commit| text::one_line(&format!("{}: {commit}", facts.path), 300))
        });
        let history = text::fitting(history, &mut room);
        let alike =
            memory.iter().filter(|old| paths().any(|path| paths::extension(path) == paths::extension(&old.path)));
        let memory = alike.map(|old| text::one_line(&format!("{} (dismissed: {})", old.title, old.reason), 300));
        let memory = text::fitting(memory.take(MAX_MEMORIES), &mut room);
        let mut room = room.min(planned_lane.chunk_bytes * 3 / 4);
        let context = context::choose(&pieces, &self.facts, is_wanted, |path| covered.contains(path), &mut room);
        Chunk { pieces, context, rules, checklist, memory, lint, history, commits, ..Chunk::default() }
    }

    /// The commits share the room evenly.
    fn commits_of<'p>(&self, paths: impl Iterator<Item = &'p str>, room: &mut usize) -> Vec<String> {
        let touching: BTreeSet<usize> =
            paths.filter_map(|path| self.commits_by_path.get(path)).flatten().copied().collect();
        let share = (*room / touching.len().max(1)).max(MIN_BYTES_A_COMMIT) * 7 / 8;
        let mut shown =
            text::fitting(touching.iter().map(|&at| text::whole_sentences(&self.commits[at].message, share)), room);
        let left_out = touching.len() - shown.len();
        shown.extend((left_out > 0).then(|| format!("[Left out: {}.]", text::counted(left_out, "later commit"))));
        shown
    }

    fn lint_of(&self, piece: &Piece) -> impl Iterator<Item = String> {
        let shown = |line: u32| {
            piece.diff.hunks.iter().any(|hunk| {
                let end = hunk.new_start.saturating_add(hunk.lines.len() as u32);
                (hunk.new_start.saturating_sub(LINT_MARGIN)..=end.saturating_add(LINT_MARGIN)).contains(&line)
            })
        };
        let notes = self.lint.get(piece.diff.path.as_str()).into_iter().flatten();
        notes.filter(move |note| note.line == 0 || shown(note.line)).map(|LintNote { path, line, rule, message }| {
            text::one_line(&format!("{path}:{line} {rule}: {message}"), 300)
        })
    }
}
