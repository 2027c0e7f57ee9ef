//! GitHub's syntax: patterns much as in `.gitignore`, with no sections and no `!`.

use super::{Pattern, Rule, escaped, owners_among, split_pattern};

pub(super) fn rules(lines: &[&str]) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (pattern, rest) in lines.iter().filter(|line| !line.starts_with('!')).map(|line| split_pattern(line)) {
        let owners = Some(owners_among(rest.split_whitespace().take_while(|word| !word.starts_with('#'))));
        let rule = |glob| Rule { pattern: Pattern::glob(glob), section: String::new(), owners: owners.clone() };
        rules.extend(globs(&pattern).into_iter().map(rule));
    }
    rules
}

/// Unlike in `.gitignore`, `docs/*` does not reach into subfolders, and brackets are plain text.
fn globs(pattern: &str) -> Vec<String> {
    let trimmed = pattern.trim_end_matches('/');
    let depth = if trimmed.contains('/') { "" } else { "**/" };
    let stem = escaped(trimmed.trim_start_matches('/'), &['[', ']', '{', '}']);
    match pattern {
        "/" => vec!["**".into()],
        _ if pattern.ends_with("/*") => vec![stem],
        _ if pattern.ends_with('/') => vec![format!("{depth}{stem}/**")],
        _ => vec![format!("{depth}{stem}"), format!("{depth}{stem}/**")],
    }
}
