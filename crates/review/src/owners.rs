//! CODEOWNERS, as GitHub and GitLab read it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use globset::{GlobBuilder, GlobSet};

use crate::globs::fixed_start;
use crate::{kinds, text};

/// The first of these that exists is the one in force.
pub const OWNERS_FILES: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

#[derive(Default)]
pub struct Owners {
    rules: Vec<Rule>,
    /// The positions of the rules that start with each file or folder. A monorepo has too many to compile them all.
    by_start: HashMap<String, Vec<usize>>,
}

struct Rule {
    glob: String,
    matcher: OnceCell<Option<GlobSet>>,
    section: String,
    owners: Vec<String>,
}

impl Rule {
    fn matches(&self, path: &str) -> bool {
        // A set of one, since `compile_matcher` panics on a pattern that is too large.
        let compile = || GlobSet::new([GlobBuilder::new(&self.glob).literal_separator(true).build().ok()?]).ok();
        self.matcher.get_or_init(compile).as_ref().is_some_and(|matcher| matcher.is_match(path))
    }
}

impl Owners {
    /// Like the forges, this passes over a line that it cannot read.
    pub fn of_base(base_files: &BTreeMap<String, String>) -> Self {
        let Some(file) = OWNERS_FILES.iter().find_map(|path| base_files.get(*path)) else { return Self::default() };
        let Self { mut rules, mut by_start } = Self::default();
        let (mut section, mut section_owners) = (String::new(), Vec::new());
        for line in text::as_typed(file).lines().map(str::trim).filter(|line| !line.starts_with(['#', '!'])) {
            if let Some((name, rest)) =
                line.trim_start_matches('^').strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                (section, section_owners) = (name.to_lowercase(), owners_in(rest));
                continue;
            }
            let (pattern, rest) = split_pattern(line);
            let owners =
                Some(owners_in(rest)).filter(|owners| !owners.is_empty()).unwrap_or_else(|| section_owners.clone());
            for glob in globs(&pattern.replace("\\ ", " ")) {
                by_start.entry(fixed_start(&glob).to_owned()).or_default().push(rules.len());
                rules.push(Rule { glob, matcher: OnceCell::new(), section: section.clone(), owners: owners.clone() });
            }
        }
        Self { rules, by_start }
    }

    /// The last rule that matches decides, in each section.
    pub fn of(&self, path: &str) -> Vec<String> {
        let starts = kinds::folders_above(path).chain([path]).filter_map(|start| self.by_start.get(start));
        let mut candidates: Vec<usize> = starts.flatten().copied().collect();
        candidates.sort_unstable();
        let matching = candidates.into_iter().map(|at| &self.rules[at]).filter(|rule| rule.matches(path));
        let by_section: BTreeMap<&String, &Vec<String>> = matching.map(|rule| (&rule.section, &rule.owners)).collect();
        let mut owners: Vec<String> = Vec::new();
        for owner in by_section.into_values().flatten() {
            if !owners.contains(owner) {
                owners.push(owner.clone());
            }
        }
        owners
    }
}

/// A pattern ends at the first space that has no backslash before it.
fn split_pattern(line: &str) -> (&str, &str) {
    let end = line.match_indices(char::is_whitespace).find(|&(at, gap)| gap != " " || !line[..at].ends_with('\\'));
    line.split_at(end.map_or(line.len(), |(at, _)| at))
}

fn owners_in(rest: &str) -> Vec<String> {
    let words = rest.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.filter(|word| word.contains('@')).map(|word| text::one_line(word, 200)).collect()
}

/// Unlike in `.gitignore`, `docs/*` does not reach into subfolders, and brackets and braces are plain text.
fn globs(pattern: &str) -> Vec<String> {
    let trimmed = pattern.trim_end_matches('/');
    let depth = if trimmed.contains('/') { "" } else { "**/" };
    let plain = |c: char| if "[]{}".contains(c) { format!("\\{c}") } else { c.to_string() };
    let stem: String =
        trimmed.trim_start_matches('/').replace("\\[", "[").replace("\\]", "]").chars().map(plain).collect();
    match pattern {
        "" => Vec::new(),
        "/" => vec!["**".into()],
        _ if pattern.ends_with("/*") => vec![stem],
        _ if pattern.ends_with('/') => vec![format!("{depth}{stem}/**")],
        _ => vec![format!("{depth}{stem}"), format!("{depth}{stem}/**")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_matching_rule_of_each_section_decides() {
        let file = "\u{feff}# Everyone\r\n* @org/all\r\n*.js @web # inline\r\n/docs/* docs@example.com\r\napps/ @apps @lead\r\n\
            /apps/free\r\n/my\\ files/ @spaces\r\n/web/[id]/ @routes\r\n^[Database][2] @dba\r\n*.sql\r\n";
        let owners = Owners::of_base(&[("CODEOWNERS".to_owned(), file.to_owned())].into());
        let cases = [
            ("main.c", "@org/all"),
            ("lib/a.js", "@web"),
            ("docs/a.md", "docs@example.com"),
            ("docs/deep/a.md", "@org/all"),
            ("x/apps/a.js", "@apps @lead"),
            ("apps/free/a.js", ""),
            ("my files/a", "@spaces"),
            ("web/[id]/page.js", "@routes"),
            ("apps/a.sql", "@apps @lead @dba"),
        ];
        for (path, expected) in cases {
            assert_eq!(owners.of(path).join(" "), expected, "{path}");
        }
    }

    #[test]
    fn only_a_pattern_has_escaped_spaces() {
        let owners = Owners::of_base(&[("CODEOWNERS".to_owned(), "* @one\\ @two".to_owned())].into());
        assert_eq!(owners.of("a"), ["@one\\", "@two"]);
    }

    #[test]
    fn a_pattern_too_large_to_compile_is_passed_over() {
        let file = format!("* @all\n/{} @huge\n", "*b?".repeat(60_000));
        assert_eq!(Owners::of_base(&[("CODEOWNERS".to_owned(), file)].into()).of("a"), ["@all"]);
    }
}
