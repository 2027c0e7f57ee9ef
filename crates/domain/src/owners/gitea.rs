//! Gitea's syntax: regular expressions over the whole path. Every line that matches adds its owners.

use std::cell::OnceCell;

use super::{Pattern, Rule, owners_among};

pub(super) fn rules(lines: &[&str]) -> Vec<Rule> {
    let rule = |(number, line): (usize, &&str)| {
        let words = words(line);
        let (pattern, owners) = words.split_first()?;
        let (is_negated, pattern) = pattern.strip_prefix('!').map_or((false, pattern.as_str()), |rest| (true, rest));
        let regex = format!("^{}$", pattern.strip_prefix('/').unwrap_or(pattern));
        Some(Rule {
            pattern: Pattern::Regex { regex, is_negated, compiled: OnceCell::new() },
            // A section for each line, so that no line overrides another. The zeros keep them in order.
            section: format!("{number:08}"),
            owners: Some(owners_among(owners.iter().map(String::as_str))),
        })
    };
    lines.iter().enumerate().filter_map(rule).collect()
}

/// A backslash is spent on the character after it, so a literal dot is written `\\.`.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut chars) = (Vec::new(), String::new(), line.chars());
    while let Some(c) = chars.next().filter(|c| *c != '#') {
        match c {
            '\\' => word.extend(chars.next()),
            ' ' | '\t' => words.push(std::mem::take(&mut word)),
            c => word.push(c),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
