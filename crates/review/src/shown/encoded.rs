//! Base64, hex and lists of bytes, which no reviewer can read.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use reviewfleet_diff::{FileDiff, LineKind, NumberedLine};
use reviewfleet_domain::digest;
use reviewfleet_domain::text::counted;

use super::{Shortened, changed_lines, keeping};

/// Ends what stands for a run, so that no fix is offered over one.
pub const LEFT_OUT: &str = "encoded characters left out]";
const MIN_RUN_BYTES: usize = 400;
const MIN_BLOCK_LINES: usize = 16;
/// Enough of a run's start to show what kind of thing it holds.
const KEPT_BYTES: usize = 24;

static RUN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[A-Za-z0-9+/_-]{64,}={0,2}|(?:\\x[0-9a-fA-F]{2}){16,}|(?:0x[0-9a-fA-F]{2}, ?){16,}")
        .expect("the pattern is valid")
});
static WRAPPED_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let body = r"[A-Za-z0-9+/]{60,}={0,2}|(?:\\x[0-9a-fA-F]{2}){12,}|(?:0x[0-9a-fA-F]{2}, ?){8,}";
    Regex::new(&format!(r#"^[ \t]*\+? ?b?["']?(?:{body})(?:\\n)?["']?[ ,+\\]*$"#)).expect("the pattern is valid")
});

/// Shortens each long run within a line. Its hash tells one run from another.
pub fn without_runs(file: &FileDiff) -> Option<Shortened> {
    let is_long = |text: &str| text.len() >= MIN_RUN_BYTES;
    let has_run = |text: &str| is_long(text) && RUN.find_iter(text).any(|run| is_long(run.as_str()));
    if !file.numbered().any(|line| has_run(line.text)) {
        return None;
    }
    let (mut shorter, mut runs) = (file.clone(), 0);
    for line in shorter.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines).filter(|line| is_long(&line.text)) {
        let stand_in = |found: &Captures| match &found[0] {
            run if is_long(run) => {
                runs += 1;
                format!("{}[hash {:.6}, {} {LEFT_OUT}", &run[..KEPT_BYTES], digest([run]), run.len() - KEPT_BYTES)
            }
            run => run.to_owned(),
        };
        line.text = RUN.replace_all(&line.text, stand_in).into_owned();
    }
    Some((shorter, format!("encoded text is cut short in {}", counted(runs, "place"))))
}

/// Keeps only the first and the last line of encoded text that is wrapped over many.
pub fn without_blocks(file: &FileDiff) -> Option<Shortened> {
    let is_wrapped = |line: &NumberedLine| line.kind != LineKind::Context && WRAPPED_LINE.is_match(line.text);
    let lines: Vec<Option<LineKind>> = file.numbered().map(|line| is_wrapped(&line).then_some(line.kind)).collect();
    let is_block = |run: &[Option<LineKind>]| run[0].is_some() && run.len() >= MIN_BLOCK_LINES;
    if !lines.chunk_by(|a, b| a == b).any(is_block) {
        return None;
    }
    let mut kept = lines
        .chunk_by(|a, b| a == b)
        .flat_map(|run| (0..run.len()).map(move |at| !is_block(run) || at == 0 || at + 1 == run.len()));
    let shorter = keeping(file, |_| kept.next().unwrap_or(true));
    let note = format!("{} changed lines of encoded text are left out", changed_lines(file) - changed_lines(&shorter));
    Some((shorter, note))
}
