//! The groups of files that are best read together.

use reviewfleet_domain::report::Cohort;

use super::card::{short, short_code};
use super::document::{Document, collapsed, dotted, joined};
use super::inert::{code, fenced};
use crate::units::counted;

/// Sizes in bytes.
const FILES: usize = 600;
const MAX_DIAGRAM: usize = 2_500;

pub fn cohort(cohort: &Cohort) -> String {
    let impact = (cohort.impact > 0).then(|| format!("{} elsewhere", counted(cohort.impact.into(), "use")));
    let facts = [format!("**{}**", short_code(&cohort.name)), counted(cohort.files.len() as u64, "file")];
    let mut part = Document::default();
    part.push(dotted(facts.into_iter().chain(impact).chain(cohort.insight.as_deref().map(short))));
    part.push(joined(FILES, ", ", cohort.files.iter().map(|path| code(path))));
    if let Some(diagram) = cohort.diagram.as_deref().filter(|diagram| is_plain_flowchart(diagram)) {
        part.push(collapsed("Which file uses which", &fenced("mermaid", diagram)));
    }
    part.finish()
}

/// Mermaid also has links, images, HTML and settings, and a report may come from another machine.
fn is_plain_flowchart(diagram: &str) -> bool {
    let is_node = |name: &str| name == "more" || name.strip_prefix('n').is_some_and(is_number);
    let is_statement = |line: &str| match line.strip_suffix("\"]").and_then(|line| line.split_once("[\"")) {
        Some((node, label)) => is_node(node) && is_plain_label(label),
        None => line.split_once(" --> ").is_some_and(|(from, to)| is_node(from) && is_node(to)),
    };
    let statements = diagram.strip_prefix("flowchart LR\n").filter(|_| diagram.len() <= MAX_DIAGRAM);
    statements.is_some_and(|lines| lines.lines().all(|line| is_statement(line.trim_start_matches(' '))))
}

/// Plain characters, and codes such as `#43;`.
fn is_plain_label(label: &str) -> bool {
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "./-_ ".contains(c));
    let mut parts = label.split('#');
    parts.next().is_some_and(is_plain)
        && parts.all(|part| part.split_once(';').is_some_and(|(code, rest)| is_number(code) && is_plain(rest)))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
