//! This project's own format for a set, in TOML.

use serde::{Deserialize, Serialize};

use crate::subject::spaced;
use crate::{Case, Change, InlineFiles, Label, LineSpan, Set, Subject};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetFile {
    pub labelled: String,
    #[serde(default)]
    pub exhaustive: bool,
    #[serde(default)]
    pub cases: Vec<CaseEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseEntry {
    pub id: String,
    #[serde(default)]
    pub title: String,
    pub repository: Option<String>,
    pub base: Option<String>,
    pub head: Option<String>,
    pub files: Option<String>,
    #[serde(default)]
    pub labels: Vec<LabelEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelEntry {
    pub at: Vec<String>,
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub words: Vec<String>,
}

pub fn parse(name: &str, content: &str) -> Result<Set, String> {
    let file: SetFile = toml::from_str(content).map_err(|error| {
        let line = reviewfleet_domain::text::line_of(content, error.span());
        format!("line {line}: {}; docs/repository/eval.md describes the format", error.message())
    })?;
    let cases = file.cases.iter().map(|entry| case(entry).map_err(|why| format!("case `{}`: {why}", entry.id)));
    let cases = cases.collect::<Result<_, _>>()?;
    Ok(Set { name: name.to_owned(), labelled: file.labelled, exhaustive: file.exhaustive, cases })
}

fn case(entry: &CaseEntry) -> Result<Case, String> {
    let change = match (&entry.files, &entry.repository, &entry.base, &entry.head) {
        (Some(files), None, None, None) => Change::Inline(InlineFiles::parse(files)?),
        (None, Some(repository), Some(base), Some(head)) => Change::between(repository, base, head)?,
        _ => return Err("give either `files`, or `repository`, `base` and `head`".into()),
    };
    let label = |label: &LabelEntry| {
        if label.at.is_empty() || label.words.iter().any(|word| spaced(word).is_empty()) {
            return Err(
                "a label needs a place in `at`, and none of its `words` may be blank or mere punctuation".to_owned()
            );
        }
        let places = label.at.iter().map(|at| place(at, &change)).collect::<Result<_, _>>()?;
        let subject = if label.words.is_empty() { Subject::Unknown } else { Subject::Words(label.words.clone()) };
        Ok(Label { places, note: label.note.clone(), subject })
    };
    let labels = entry.labels.iter().map(label).collect::<Result<_, _>>()?;
    Ok(Case { id: entry.id.clone(), title: entry.title.clone(), change, labels })
}

/// `PATH:LINE` or `PATH:FIRST-LAST`, with ` (old)` for removed lines. For inline files, also `PATH: QUOTE`.
fn place(at: &str, change: &Change) -> Result<LineSpan, String> {
    if let (Change::Inline(inline), Some((path, quote))) = (change, at.split_once(": ")) {
        return inline.find(path, quote.trim());
    }
    let numbered = || {
        let (at, removed) = at.trim().strip_suffix(" (old)").map_or((at.trim(), false), |at| (at, true));
        let (path, lines) = at.rsplit_once(':')?;
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        let (first, last) = (first.parse().ok()?, last.parse().ok()?);
        (!path.is_empty() && (1..=last).contains(&first)).then(|| LineSpan { path: path.into(), first, last, removed })
    };
    numbered().ok_or_else(|| format!("`{at}` is no place; write it like src/pay.py:12 or src/pay.py:12-15"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SET: &str = "labelled = 'by a test'
[[cases]]
id = 'rate'
files = '''
=== a.py
 def rate(n):

-    return 1
+    return 1 / n
=== new.py
+x = 1
'''
[[cases.labels]]
at = ['a.py: 1 / n', 'new.py:1-2', 'a.py:3 (old)']
words = ['zero']
";

    #[test]
    fn inline_files_give_both_versions_and_place_their_quotes() {
        let set = Set::parse("set.toml", SET).unwrap();
        let Change::Inline(inline) = &set.cases[0].change else { panic!("it is listed") };
        let [before, after] = inline.versions();
        assert_eq!(before, [("a.py".into(), "def rate(n):\n\n    return 1\n".into())].into());
        assert_eq!([&after["a.py"], &after["new.py"]], ["def rate(n):\n\n    return 1 / n\n", "x = 1\n"]);
        let places: Vec<String> = set.cases[0].labels[0].places.iter().map(LineSpan::to_string).collect();
        assert_eq!(places, ["a.py:3", "new.py:1-2", "a.py:3 (old)"]);
    }

    #[test]
    fn a_file_from_windows_gives_the_same_set() {
        let set = Set::parse("set.toml", SET).unwrap();
        assert_eq!(Set::parse("set.toml", &format!("\u{feff}{}", SET.replace('\n', "\r\n"))), Ok(set));
    }

    #[test]
    fn a_mistake_is_named() {
        let cases = [
            ("cases.labels", "cases.lables", "line 13: unknown field `lables`"),
            ("labelled = 'by a test'", "", "missing field `labelled`"),
            ("a.py: 1 / n", "a.py: return 1", "case `rate`: `return 1` is on 2 lines"),
            ("a.py: 1 / n", "b.py: x", "has no `b.py`"),
            ("new.py:1-2", "new.py:2-1", "is no place"),
            ("=== new.py", "=== ../new.py", "plain path"),
            ("=== new.py", "=== a.py", "come once"),
            ("+x = 1", "é = 1", "must start with"),
            ("'zero'", "' '", "blank"),
            ("'zero'", "'../'", "punctuation"),
            ("id = 'rate'", "id = 'rate'\nhead = 'x'", "either `files`"),
        ];
        for (right, wrong, expected) in cases {
            let message = Set::parse("set.toml", &SET.replace(right, wrong)).unwrap_err().message;
            assert!(message.starts_with("set.toml: ") && message.contains(expected), "{message}");
        }
    }
}
