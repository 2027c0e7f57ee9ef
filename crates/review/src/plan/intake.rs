//! Decides for each changed file whether it is read, how much of it, and how early.

use std::borrow::Cow;

use reviewfleet_diff::{Change, Content, FileDiff};
use reviewfleet_domain::change::FileFacts;
use reviewfleet_domain::paths::Risk;
use reviewfleet_domain::policy::Policy;
use reviewfleet_domain::report::SetAside;
use reviewfleet_domain::{data, generated, text};

use crate::selection::{Selection, Skip};
use crate::shown::{self, Shown};

pub enum Intake<'a> {
    Skip(Skip),
    Read(Reading<'a>),
}

pub struct Reading<'a> {
    pub diff: Cow<'a, FileDiff>,
    pub risk: Risk,
    pub notes: Vec<String>,
}

/// One for each file, in their order. `has_reader` says whether any chosen reviewer includes a path.
pub fn decide<'a, 'f>(
    files: impl Iterator<Item = (&'a FileDiff, Option<&'f FileFacts>)>,
    (selection, policy): (&Selection, &Policy),
    has_reader: impl Fn(&str) -> bool,
) -> Vec<Intake<'a>> {
    let no_facts = FileFacts::default();
    let one = |(file, facts): (&'a FileDiff, Option<&FileFacts>)| match of_file(
        file,
        facts.unwrap_or(&no_facts),
        selection,
    ) {
        Intake::Read(_) if !has_reader(&file.path) => Intake::Skip(Skip::plain("no chosen reviewer includes it")),
        intake => intake,
    };
    let mut intakes: Vec<Intake> = files.map(one).collect();
    keep_data_within(&mut intakes, policy.data_tokens);
    intakes
}

fn of_file<'a>(file: &'a FileDiff, facts: &FileFacts, selection: &Selection) -> Intake<'a> {
    if let Some(skip) = selection.skip(file, facts) {
        return Intake::Skip(skip);
    }
    let is_whole = selection.is_always_read(file);
    let hides_old_lines = file.old_path.as_ref().is_some_and(|old| selection.excludes(old));
    let hides_old_lines = hides_old_lines && !selection.excludes(&file.path);
    let shown = Shown::of(file, facts, shown::Options { is_whole, hides_old_lines });
    if shown.diff.hunks.is_empty() && shown.notes.is_empty() {
        return Intake::Skip(Skip::plain(why_nothing_to_read(file)));
    }

    let is_small_and_critical = selection.is_critical(file) && file.size() <= data::MAX_DIFF_BYTES;
    // A broken reference to a data file is a defect in the code that has it.
    let is_referred_to = facts.referrers > 0 && shown.diff.size() <= data::MAX_DIFF_BYTES;
    let is_like_code = is_whole || is_small_and_critical || is_referred_to || shown::becomes_link(file);
    let is_data = !is_like_code && data::is_data(file, &shown.diff) && !data::is_always_read(file);
    let has_only_outputs = shown::notebook::is_notebook(&file.path) && shown.diff.hunks.is_empty();
    if has_only_outputs && !file.hunks.is_empty() && !is_like_code && file.change != Change::Deleted {
        return Intake::Skip(Skip::plain("only a notebook's outputs have changed"));
    }
    if is_data && file.change != Change::Deleted && file.size() > data::MAX_DIFF_BYTES {
        let (size, limit) = (text::size(file.size()), text::size(data::MAX_DIFF_BYTES));
        return Intake::Skip(Skip::by_default(SetAside::Data, format!("data with {size} of diff, more than {limit}")));
    }
    let risk = match () {
        () if is_data => Risk::Data,
        () if selection.is_critical(file) => Risk::Critical,
        () if !is_whole && generated::looks_generated(file) => Risk::LooksGenerated,
        () => super::risk::of_edit(file, facts),
    };
    Intake::Read(Reading { notes: shown.notes.clone(), diff: shown.into_diff(), risk })
}

fn why_nothing_to_read(file: &FileDiff) -> &'static str {
    match (file.content, file.change) {
        (Content::Binary, _) => "binary file",
        (Content::Submodule, _) => "submodule pointer",
        (Content::Text, Change::Renamed) => "renamed without changes",
        (Content::Text, Change::Copied) => "copied without changes",
        (Content::Text, Change::Added | Change::Deleted) => "empty file",
        (Content::Text, Change::Modified) if file.mode_change.is_some() => "mode change only",
        (Content::Text, Change::Modified) => "no changed lines",
    }
}

/// The smallest go first, since a small edit to data is the likeliest to be a person's.
fn keep_data_within(intakes: &mut [Intake], allowed_tokens: u32) {
    let size = |intake: &Intake| match intake {
        Intake::Read(Reading { diff, risk: Risk::Data, .. }) => Some(diff.size()),
        _ => None,
    };
    let mut data: Vec<(usize, usize)> =
        intakes.iter().enumerate().filter_map(|(at, it)| Some((size(it)?, at))).collect();
    data.sort_unstable();
    let mut total = 0;
    for (bytes, at) in data {
        total += bytes;
        if total > text::bytes_in(allowed_tokens) {
            let reason =
                format!("data with {} of diff, past the allowance of {allowed_tokens} tokens", text::size(bytes));
            intakes[at] = Intake::Skip(Skip::by_default(SetAside::Data, reason));
        }
    }
}
