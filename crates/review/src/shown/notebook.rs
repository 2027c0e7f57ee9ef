//! A Jupyter notebook without what running it has produced.
//!
//! The outputs are found by parsing the whole file, so no layout can pass code off as one of them.

use std::sync::LazyLock;

use regex::Regex;
use reviewfleet_diff::{Change, FileDiff, LineKind};
use reviewfleet_domain::change::{FileFacts, LineRange};
use reviewfleet_domain::paths;
use reviewfleet_domain::text::counted;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Shortened, changed_lines, keeping};

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: Vec<Cell<'a>>,
    #[serde(borrow)]
    metadata: Option<Metadata<'a>>,
}

#[derive(Deserialize)]
struct Cell<'a> {
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(borrow)]
    widgets: Option<&'a RawValue>,
}

static RUN_COUNTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^\s*"execution_count": (\d+|null),?\s*$"#).expect("the pattern is valid"));

pub fn is_notebook(path: &str) -> bool {
    paths::extension(path) == "ipynb"
}

/// The lines that hold nothing but outputs, in order. There are none in a text that is no notebook.
pub fn output_lines(text: &str) -> Vec<LineRange> {
    let Ok(Notebook { cells, metadata }) = serde_json::from_str(text) else { return Vec::new() };
    let values = cells.iter().filter_map(|cell| cell.outputs).chain(metadata.and_then(|metadata| metadata.widgets));
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let range = |value: &RawValue| {
        // The value is borrowed from the text, so its address gives its place.
        let start = value.get().as_ptr().addr().checked_sub(text.as_ptr().addr())?;
        let end = start + value.get().len();
        let [first, last] = [start, end].map(|at| breaks.partition_point(|&line_end| line_end < at));
        let before = text.get(first.checked_sub(1).map_or(0, |line| breaks[line] + 1)..start)?;
        let after = text.get(end..breaks.get(last).copied().unwrap_or(text.len()))?;
        let first = first + 1 + usize::from(!matches!(before.trim(), "\"outputs\":" | "\"widgets\":"));
        let last = last + usize::from(matches!(after.trim(), "" | ","));
        (first <= last).then_some(LineRange { first: u32::try_from(first).ok()?, last: u32::try_from(last).ok()? })
    };
    let mut ranges: Vec<LineRange> = values.filter_map(range).collect();
    ranges.sort_by_key(|range| range.first);
    ranges
}

pub fn without_outputs(file: &FileDiff, facts: &FileFacts) -> Option<Shortened> {
    if !is_notebook(&file.path) {
        return None;
    }
    // The diff of a new file is all of it, so this also works without a repository.
    let whole = || file.numbered().flat_map(|line| [line.text, "\n"]).collect::<String>();
    let of_new_file = (file.change == Change::Added && facts.new_outputs.is_empty()).then(|| output_lines(&whole()));
    let new_outputs = of_new_file.as_ref().unwrap_or(&facts.new_outputs);
    let shorter = keeping(file, |line| {
        let outputs = if line.kind == LineKind::Removed { &facts.old_outputs } else { new_outputs };
        let next = outputs.get(outputs.partition_point(|range| range.last < line.number()));
        next.is_none_or(|range| range.first > line.number()) && !RUN_COUNTER.is_match(line.text)
    });
    let left_out = changed_lines(file) - changed_lines(&shorter);
    (left_out > 0).then(|| (shorter, format!("its outputs are left out ({})", counted(left_out, "changed line"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_an_output_only_if_it_holds_nothing_else() {
        let cases = [
            ("{\"cells\": [{\n\"outputs\": [\n1\n],\n\"source\": []}]}", vec![(2, 4)]),
            ("{\"cells\": [{\r\n\"outputs\": [],\r\n\"source\": []}]}", vec![(2, 2)]),
            ("{\"cells\": [{\"source\": [], \"outputs\": [\n1\n], \"id\": 1}]}", vec![(2, 2)]),
            ("{\"cells\": [{\"source\": [\"run()\"], \"outputs\": [1]}]}", vec![]),
            ("{\"cells\": [],\n\"metadata\": {\n\"widgets\": {\n}\n}}", vec![(3, 4)]),
            ("<<<<<<< ours\n\"outputs\": [\n]\n", vec![]),
        ];
        for (text, expected) in cases {
            assert_eq!(output_lines(text).iter().map(|it| (it.first, it.last)).collect::<Vec<_>>(), expected, "{text}");
        }
    }
}
