//! GitLab's syntax: sections, exclusions, and patterns that match at any depth unless they start with a slash.

use super::{Pattern, Rule, escaped, owners_among, split_pattern};

pub(super) fn rules(lines: &[&str]) -> Vec<Rule> {
    let (mut rules, mut name, mut default_owners) = (Vec::new(), String::new(), Vec::new());
    for line in lines {
        if let Some((new_name, rest)) = section(line) {
            (name, default_owners) = (new_name.to_lowercase(), owners_among(rest.split_whitespace()));
            continue;
        }
        let (pattern, rest) = split_pattern(line.strip_prefix('!').unwrap_or(line));
        // GitLab has no comments at the end of a line, and takes the owners that one names.
        let owners = if rest.is_empty() { default_owners.clone() } else { owners_among(rest.split_whitespace()) };
        let owners = (!line.starts_with('!')).then_some(owners);
        if !pattern.is_empty() {
            rules.push(Rule { pattern: Pattern::glob(glob(&pattern)), section: name.clone(), owners });
        }
    }
    rules
}

/// The name in a heading such as `^[Docs][2] @writers`, and what follows its brackets.
pub(super) fn section(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix('^').unwrap_or(line).strip_prefix('[')?.split_once(']')?;
    let rest = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(rest, |(_, rest)| rest);
    rest.chars().next().is_none_or(char::is_whitespace).then_some((name, rest))
}

/// Only a final slash takes in what a folder holds. Even a final `**` stays on one level, as in Ruby's `fnmatch`.
fn glob(pattern: &str) -> String {
    let (depth, path) = pattern.strip_prefix('/').map_or(("**/", pattern), |path| ("", path));
    let inside = if pattern.ends_with('/') { "**" } else { "" };
    let path = path.strip_suffix('*').filter(|shorter| shorter.ends_with('*')).unwrap_or(path);
    format!("{depth}{}{inside}", escaped(&path.replace("\\#", "#"), &['{', '}']))
}
