//! A small repository written out in full, with the change marked in it.

use std::collections::{BTreeMap, HashSet};

use reviewfleet_diff::{FileDiff, Hunk, Line, LineKind};

use crate::LineSpan;

/// Each file is one hunk, which holds all of its lines.
#[derive(Clone, Debug, PartialEq)]
pub struct InlineFiles(Vec<FileDiff>);

impl InlineFiles {
    /// `=== PATH` starts a file. Its lines start with `+`, `-` or a space, as in a diff.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut files: Vec<(&str, Vec<Line>)> = Vec::new();
        for line in text.trim().lines() {
            if let Some(path) = line.strip_prefix("=== ") {
                files.push((path.trim(), Vec::new()));
                continue;
            }
            let kind = match line.chars().next() {
                Some('+') => Some(LineKind::Added),
                Some('-') => Some(LineKind::Removed),
                Some(' ') | None => Some(LineKind::Context),
                Some(_) => None,
            };
            let (kind, (_, lines)) = kind.zip(files.last_mut()).ok_or_else(|| {
                format!("in `files`, `{line}` must start with `+`, `-` or a space, and come after a `=== PATH`")
            })?;
            lines.push(Line { kind, text: line.get(1..).unwrap_or_default().to_owned() });
        }
        let mut seen = HashSet::new();
        let is_odd = |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
        if let Some((path, _)) = files.iter().find(|(path, _)| path.split('/').any(is_odd) || !seen.insert(*path)) {
            return Err(format!("in `files`, `{path}` must be a plain path within the repository, and come once"));
        }
        if files.iter().flat_map(|(_, lines)| lines).all(|line| line.kind == LineKind::Context) {
            return Err("`files` changes nothing; start a line with `+` or `-`".into());
        }
        let file = |(path, lines): (&str, _)| FileDiff {
            path: path.to_owned(),
            hunks: vec![Hunk { old_start: 1, new_start: 1, heading: String::new(), lines }],
            ..FileDiff::default()
        };
        Ok(Self(files.into_iter().map(file).collect()))
    }

    /// The files before and after the change, by path. A file with no line on a side is absent there.
    pub fn versions(&self) -> [BTreeMap<String, String>; 2] {
        [LineKind::Added, LineKind::Removed].map(|absent| {
            let text = |file: &FileDiff| -> String {
                file.numbered().filter(|line| line.kind != absent).flat_map(|line| [line.text, "\n"]).collect()
            };
            self.0.iter().map(|file| (file.path.clone(), text(file))).filter(|(_, text)| !text.is_empty()).collect()
        })
    }

    pub(crate) fn file(&self, path: &str) -> Option<&FileDiff> {
        self.0.iter().find(|file| file.path == path)
    }

    /// The one line that holds the quote.
    pub(crate) fn find(&self, path: &str, quote: &str) -> Result<LineSpan, String> {
        let file = self.file(path).ok_or_else(|| format!("`files` has no `{path}`"))?;
        match file.numbered().filter(|line| line.text.contains(quote)).collect::<Vec<_>>()[..] {
            [line] => Ok(LineSpan {
                path: path.to_owned(),
                first: line.number(),
                last: line.number(),
                removed: line.kind == LineKind::Removed,
            }),
            ref lines => Err(format!("`{quote}` is on {} lines of {path}; quote exactly one", lines.len())),
        }
    }
}
