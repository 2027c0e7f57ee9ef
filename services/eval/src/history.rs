//! Draws labels from history: the lines that a fix changed were wrong in the commit that wrote them.
//!
//! This is the SZZ method (Śliwerski, Zimmermann and Zeller, 2005). The caller asks git, and this module decides.

use std::collections::{BTreeSet, HashSet};

use reviewfleet_diff::{FileDiff, LineKind};
use reviewfleet_domain::{Error, ErrorKind, Result, paths};

use crate::LineSpan;
use crate::file::{CaseEntry, LabelEntry, SetFile};

/// A larger fix does more than mend one defect.
const MAX_FIX_LINES: usize = 40;
/// So does a fix whose lines come from more commits than this.
pub const MAX_BLAMED_COMMITS: usize = 2;
/// A larger commit is costly to review, and is often an import or a rewrite.
const MAX_CASE_LINES: usize = 600;
const MAX_CASE_FILES: usize = 20;

const FIX_WORDS: &str = "fix fixes fixed fixing bug bugfix hotfix regression crash";
const CHORE_WORDS: &str = "typo typos spelling grammar wording doc docs docstring docstrings documentation comment \
    comments readme changelog example examples test tests testsuite ci lint linter linting flake8 pyflakes pep8 clippy \
    eslint mypy pyright typing annotation annotations hint hints style formatting whitespace indentation warning \
    warnings deprecation deprecationwarning revert merge chore refactor cleanup rename";
/// A commit that only restyles code did not write its defects.
const RESTYLING_WORDS: &str =
    "style cleanup reformat formatting whitespace pep8 modernize pyupgrade prettier rustfmt gofmt";
const CODE_EXTENSIONS: &str = "c cc cjs cpp cs cxx dart erl ex exs go h hpp hs java js jsx kt kts lua m mjs ml mm php \
    pl py rb rs scala sh sql svelte swift ts tsx vue zig";
const HASH_COMMENTS: &str = "ex exs pl py rb sh";
const SIDE_FOLDERS: &str = "doc docs example examples vendor third_party node_modules testsuite";
const IMPORTS: [&str; 6] = ["import ", "from ", "use ", "using ", "#include", "package "];

const HEADER: &str = "\
# Read each label beside its fix (`git show COMMIT`), and delete those that are no defect of their case.
# A case without a label counts as clean, so delete the case with its last label.
# With `words`, such as [\"overflow\", \"too large\"], a finding must use one of them. Otherwise any finding counts.
";
const LABELLED: &str = "By `git blame`, and checked by nobody: each label is on lines that a later fix changed.";

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

fn mentions(subject: &str, words: &str) -> bool {
    subject.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| is_among(words, word))
}

pub fn is_fix(subject: &str) -> bool {
    mentions(subject, FIX_WORDS) && !mentions(subject, CHORE_WORDS)
}

fn changed_lines(file: &FileDiff) -> usize {
    file.count(LineKind::Added) + file.count(LineKind::Removed)
}

/// The files of the product that a fix changes. None if it is too large.
pub fn fixed_files(files: &[FileDiff]) -> Vec<&FileDiff> {
    let is_product = |file: &&FileDiff| {
        is_among(CODE_EXTENSIONS, paths::extension(&file.path))
            && !paths::is_test(&file.path)
            && file.path != "setup.py"
            && !paths::folder(&file.path).split('/').any(|folder| is_among(SIDE_FOLDERS, folder))
    };
    let product: Vec<&FileDiff> = files.iter().filter(is_product).collect();
    if product.iter().map(|file| changed_lines(file)).sum::<usize>() > MAX_FIX_LINES { Vec::new() } else { product }
}

/// The lines of code in `before` that the fix replaces or removes, and does not merely move or reformat.
pub fn fixed_lines(file: &FileDiff, before: &str) -> Vec<u32> {
    let (prose, kept) = (prose_lines(&file.path, before), normalized_lines([file], LineKind::Added));
    let is_code = |text: &str| {
        let normalized = normalized(&file.path, text);
        normalized.contains(char::is_alphanumeric)
            && !kept.contains(&normalized)
            && !IMPORTS.iter().any(|start| text.trim_start().starts_with(start))
    };
    let removed = file.numbered().filter(|line| line.kind == LineKind::Removed);
    removed.filter(|line| !prose.contains(&line.old) && is_code(line.text)).map(|line| line.old).collect()
}

/// A line without what a formatter changes, and without its comment.
fn normalized(path: &str, line: &str) -> String {
    let mark = match paths::extension(path) {
        "sql" | "lua" | "hs" => " --",
        extension if is_among(HASH_COMMENTS, extension) => " #",
        _ => " //",
    };
    let line = format!(" {}", line.replace('\t', " "));
    let code = line.split(mark).next().unwrap_or_default().trim_end().trim_end_matches([',', ';']);
    code.replace('\'', "\"").split_whitespace().collect()
}

fn normalized_lines<'a>(files: impl IntoIterator<Item = &'a FileDiff>, kind: LineKind) -> HashSet<String> {
    let of_file = |file: &'a FileDiff| {
        file.numbered().filter(move |line| line.kind == kind).map(|line| normalized(&file.path, line.text))
    };
    files.into_iter().flat_map(of_file).collect()
}

/// The lines of block comments and docstrings, which a hunk alone cannot tell from code.
fn prose_lines(path: &str, text: &str) -> HashSet<u32> {
    let is_python = paths::extension(path) == "py";
    let (mut lines, mut is_open) = (HashSet::new(), false);
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        let is_prose = is_open || line.starts_with(if is_python { "\"\"\"" } else { "/*" });
        is_open = match is_python {
            true => is_open != (line.matches("\"\"\"").count() % 2 == 1),
            false => is_prose && !line.contains("*/"),
        };
        lines.extend(is_prose.then_some(number));
    }
    lines
}

/// A commit that git blames for lines of a fix.
pub struct BlamedCommit<'a> {
    pub id: &'a str,
    pub parent: &'a str,
    pub subject: &'a str,
    pub files: &'a [FileDiff],
    /// By path and number in that commit.
    pub lines: &'a BTreeSet<(String, u32)>,
}

/// A set that is being built.
pub struct DraftSet {
    repository: String,
    cases: Vec<CaseEntry>,
}

impl DraftSet {
    pub fn new(repository: String) -> Self {
        Self { repository, cases: Vec::new() }
    }

    pub fn cases(&self) -> usize {
        self.cases.len()
    }

    /// Adds one label for the fix, unless the commit is too large, or only moved or reformatted the lines.
    pub fn add(&mut self, blamed_commit: &BlamedCommit, fix_id: &str, fix_subject: &str) {
        let files = blamed_commit.files;
        if files.len() > MAX_CASE_FILES || files.iter().map(changed_lines).sum::<usize>() > MAX_CASE_LINES {
            return;
        }
        let at: Vec<String> = new_places(blamed_commit).iter().map(LineSpan::to_string).collect();
        if at.is_empty() || mentions(blamed_commit.subject, RESTYLING_WORDS) {
            return;
        }
        let label = LabelEntry { at, note: format!("Fixed by {fix_id:.10}: {fix_subject}"), words: Vec::new() };
        match self.cases.iter_mut().find(|case| case.head.as_deref() == Some(blamed_commit.id)) {
            // A fix that was picked onto another branch is still one defect.
            Some(case) if case.labels.iter().any(|known| known.at == label.at) => {}
            Some(case) => case.labels.push(label),
            None => self.cases.push(CaseEntry {
                id: format!("{:.10}", blamed_commit.id),
                title: blamed_commit.subject.to_owned(),
                repository: Some(self.repository.clone()),
                base: Some(blamed_commit.parent.to_owned()),
                head: Some(blamed_commit.id.to_owned()),
                files: None,
                labels: vec![label],
            }),
        }
    }

    pub fn into_toml(self) -> Result<String> {
        let file = SetFile { labelled: LABELLED.into(), exhaustive: false, cases: self.cases };
        Ok(format!("{HEADER}\n{}", toml::to_string(&file).map_err(|bug| Error::new(ErrorKind::Internal, bug))?))
    }
}

/// The runs of blamed lines that the commit's diff shows as new code.
fn new_places(blamed_commit: &BlamedCommit) -> Vec<LineSpan> {
    let old = normalized_lines(blamed_commit.files, LineKind::Removed);
    let in_file = |file: &FileDiff| {
        let added = file.numbered().filter(|line| line.kind == LineKind::Added);
        let blamed = added.filter(|line| blamed_commit.lines.contains(&(file.path.clone(), line.new)));
        let new = blamed.filter(|line| !old.contains(&normalized(&file.path, line.text)));
        let numbers: Vec<u32> = new.map(|line| line.new).collect();
        let place =
            |run: &[u32]| LineSpan { path: file.path.clone(), first: run[0], last: run[run.len() - 1], removed: false };
        numbers.chunk_by(|a, b| a + 1 == *b).map(place).collect::<Vec<_>>()
    };
    blamed_commit.files.iter().flat_map(in_file).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InlineFiles;

    #[test]
    fn a_subject_tells_a_fix_from_a_chore() {
        let cases = [
            ("fix(cart): refuse an empty order", true),
            ("Fixed a crash on start", true),
            ("Fix typo", false),
            ("docs: fix a link", false),
            ("Revert \"Fix the cart\"", false),
            ("Add a prefix to fixtures", false),
        ];
        for (subject, expected) in cases {
            assert_eq!(is_fix(subject), expected, "{subject}");
        }
    }

    #[test]
    fn only_changed_code_is_blamed() {
        let cases = [
            ("a.py", "-x = 1\n+x = 2", vec![1]),
            ("a.py", "-x = 'a'\n+    x  =  \"a\"  # now said", vec![]),
            ("a.py", "-# old\n-import os\n-)\n+y = 1", vec![]),
            ("a.py", " \"\"\"Says\n-what it does.\n \"\"\"\n-x = 1 // 2\n+x = 1 // 3", vec![4]),
            ("a.c", " /* Says\n-   what it does\n */\n-*p = 1;\n-\t// old\n-#define N 1", vec![4, 6]),
        ];
        for (path, lines, expected) in cases {
            let inline = InlineFiles::parse(&format!("=== {path}\n{lines}")).unwrap();
            assert_eq!(fixed_lines(inline.file(path).unwrap(), &inline.versions()[0][path]), expected, "{lines}");
        }
    }
}
