//! Where teams keep rules for their tools, and how each kind of file says what it applies to.

use reviewfleet_domain::Result;
use reviewfleet_domain::globs::Globs;

/// Files that hold for their folder and all below it, by their path from that folder. The longer paths come first.
const WHOLE_FOLDER: [&str; 7] = [
    ".github/copilot-instructions.md",
    ".cursor/BUGBOT.md",
    ".cursorrules",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "REVIEW.md",
];
const COPILOT_FOLDER: &str = ".github/instructions";
const CURSOR_FOLDER: &str = ".cursor/rules";

/// A rule file's kind, and the folder that it belongs to.
#[derive(Clone, Copy)]
pub struct RuleSource<'a> {
    pub(super) folder: &'a str,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    WholeFolder,
    Copilot,
    Cursor,
}

/// Which of the files below its folder a rule applies to.
pub enum Reach {
    All,
    Matching {
        wanted: Globs,
        unwanted: Globs,
    },
    /// Its tool uses it only when someone asks for it.
    Nothing,
}

impl<'a> RuleSource<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let whole = || WHOLE_FOLDER.iter().find_map(|name| before(path, name));
        let copilot = || above(path, COPILOT_FOLDER).filter(|_| path.ends_with(".instructions.md"));
        let cursor = || above(path, CURSOR_FOLDER).filter(|_| path.ends_with(".mdc") || path.ends_with(".md"));
        (whole().map(|folder| Self { folder, kind: Kind::WholeFolder }))
            .or_else(|| copilot().map(|folder| Self { folder, kind: Kind::Copilot }))
            .or_else(|| cursor().map(|folder| Self { folder, kind: Kind::Cursor }))
    }

    /// The reach of a file with this text, and the rules without the header that gives it.
    pub(super) fn read<'t>(&self, path: &str, text: &'t str) -> Result<(Reach, &'t str)> {
        let (header, body) = split_header(text);
        let says = |key, word: &str| values(header, key).iter().any(|value| value.eq_ignore_ascii_case(word));
        let patterns = match self.kind {
            Kind::WholeFolder => return Ok((Reach::All, text)),
            Kind::Copilot if says("excludeAgent", "code-review") => Vec::new(),
            Kind::Copilot => values(header, "applyTo"),
            Kind::Cursor if says("alwaysApply", "true") => return Ok((Reach::All, body)),
            Kind::Cursor => values(header, "globs"),
        };
        if patterns.is_empty() {
            return Ok((Reach::Nothing, body));
        }
        let unwanted: Vec<&str> = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).collect();
        let wanted: Vec<&str> = patterns.into_iter().filter(|pattern| !pattern.starts_with('!')).collect();
        Ok((Reach::Matching { wanted: Globs::new(path, &wanted)?, unwanted: Globs::new(path, &unwanted)? }, body))
    }
}

impl Reach {
    /// In a subfolder's rules, teams write patterns from that folder or from the root, so either counts.
    pub fn includes(&self, folder: &str, path: &str) -> bool {
        let within = path.strip_prefix(folder).map_or(path, |rest| rest.trim_start_matches('/'));
        let matches = |globs: &Globs| globs.matches(within) || globs.matches(path);
        match self {
            Self::All => true,
            Self::Matching { wanted, unwanted } => matches(wanted) && !matches(unwanted),
            Self::Nothing => false,
        }
    }
}

/// Whether this path, if it is a folder, is one that a tool keeps its rules in or under.
pub fn may_hold_rules(path: &str) -> bool {
    let folders = [COPILOT_FOLDER, CURSOR_FOLDER];
    [".github", ".cursor"].iter().chain(&folders).any(|name| before(path, name).is_some())
        || folders.iter().any(|name| above(path, name).is_some())
}

/// Whether a text does no more than name another rule file, as a CLAUDE.md with `@AGENTS.md` does.
pub fn is_pointer(text: &str) -> bool {
    WHOLE_FOLDER.contains(&text.trim_start_matches('@').trim_start_matches("../").trim_start_matches("./"))
}

/// The folder from which `name` leads to `path`.
fn before<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let start = path.strip_suffix(name)?;
    if start.is_empty() { Some(start) } else { start.strip_suffix('/') }
}

/// The folder from which `name` leads to a folder that `path` is in.
fn above<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    path.match_indices('/').find_map(|(at, _)| before(&path[..at], name))
}

/// The lines between two of `---` at the top, and what follows.
fn split_header(text: &str) -> (&str, &str) {
    let split = || {
        let (_, rest) = text.split_once('\n').filter(|(first, _)| first.trim() == "---")?;
        let header = rest.split_inclusive('\n').take_while(|line| line.trim_end() != "---").map(str::len).sum();
        let (header, body) = rest.split_at(header);
        Some((header, body.strip_prefix("---")?.trim()))
    };
    split().unwrap_or(("", text))
}

/// The items of a key, separated by commas or given as a list. The header is not parsed as YAML, because what Cursor
/// writes, such as `globs: *.ts,*.tsx`, is not YAML.
fn values<'a>(header: &'a str, key: &str) -> Vec<&'a str> {
    let value_in = |line: &'a str| line.strip_prefix(key)?.trim_start().strip_prefix(':');
    let mut lines = header.lines().skip_while(|line| value_in(line).is_none());
    let first = lines.next().and_then(value_in);
    let more = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', ']', '#']));
    let texts = first.into_iter().chain(more).filter(|line| !line.starts_with('#'));
    let texts = texts.map(|line| line.split(" #").next().unwrap_or(line).trim());
    let is_list = first.into_iter().chain(texts.clone()).find(|text| !text.trim().is_empty());
    let is_list = is_list.is_some_and(|text| text.trim_start().starts_with('['));
    let items = texts.flat_map(|text| {
        let text = text.strip_prefix("- ").unwrap_or(text);
        let text = if is_list { text.strip_prefix('[').unwrap_or(text) } else { text };
        split_outside_braces(if is_list { text.strip_suffix(']').unwrap_or(text) } else { text })
    });
    let items = items.map(|item| item.trim_matches([' ', '\t', '"', '\'']));
    items.filter(|item| !matches!(*item, "" | "null" | "|" | "|-" | ">" | ">-")).collect()
}

/// The commas of `*.{ts,tsx}` belong to the pattern.
fn split_outside_braces(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |character| {
        depth = (depth + usize::from(character == '{')).saturating_sub(usize::from(character == '}'));
        character == ',' && depth == 0
    })
}
