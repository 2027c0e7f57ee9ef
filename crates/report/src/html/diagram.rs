//! Draws a cohort's diagram as SVG, from the few kinds of Mermaid line that the planner writes.

use maud::{Markup, html};
use reviewfleet_domain::paths;

const CHAR_WIDTH: usize = 7;
const MAX_LABEL_CHARS: usize = 24;
const NODE_HEIGHT: usize = 26;
const ROW: usize = 36;
const GAP: usize = 44;

#[derive(Default)]
struct Graph {
    paths: Vec<String>,
    /// From a file to one that it uses.
    edges: Vec<(usize, usize)>,
    /// Says how many files are left out.
    rest: Option<String>,
}

fn parse(mermaid: &str) -> Graph {
    let (mut graph, number) = (Graph::default(), |name: &str| name.strip_prefix('n')?.parse::<usize>().ok());
    for line in mermaid.lines().map(str::trim) {
        if let Some((name, label)) = line.strip_suffix("\"]").and_then(|line| line.split_once("[\"")) {
            match number(name) {
                Some(_) => graph.paths.push(unescaped(label)),
                None => graph.rest = Some(label.to_owned()),
            }
        } else if let Some((from, to)) = line.split_once(" --> ") {
            graph.edges.extend(number(from).zip(number(to)).filter(|&(from, to)| from.max(to) < graph.paths.len()));
        }
    }
    graph
}

/// Mermaid writes a character as `#64;`.
fn unescaped(label: &str) -> String {
    let mut parts = label.split('#');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.filter_map(|part| part.split_once(';')).fold(first, |mut text, (code, rest)| {
        text.extend(code.parse().ok().and_then(char::from_u32));
        text + rest
    })
}

/// Each file stands to the right of those that use it, except where that would close a cycle.
fn columns(graph: &Graph) -> Vec<usize> {
    fn place(graph: &Graph, node: usize, columns: &mut [Option<usize>]) -> usize {
        if let Some(column) = columns[node] {
            return column;
        }
        columns[node] = Some(0);
        let users = graph.edges.iter().filter(|(_, used)| *used == node);
        let column = users.map(|&(user, _)| place(graph, user, columns) + 1).max().unwrap_or(0);
        *columns[node].insert(column)
    }
    let mut columns = vec![None; graph.paths.len()];
    let raw: Vec<usize> = (0..graph.paths.len()).map(|node| place(graph, node, &mut columns)).collect();
    let first = raw.iter().copied().min().unwrap_or(0);
    raw.into_iter().map(|column| column - first).collect()
}

/// The file's name, with its folder where the name alone would not tell it from another.
fn label(path: &str, all: &[String]) -> String {
    let is_shared = all.iter().filter(|other| paths::file_name(other) == paths::file_name(path)).count() > 1;
    let start = path.rmatch_indices('/').nth(is_shared.into()).map_or(0, |(at, _)| at + 1);
    let chars: Vec<char> = path[start..].chars().collect();
    match chars.len().checked_sub(MAX_LABEL_CHARS) {
        Some(excess @ 1..) => ['…'].iter().chain(&chars[excess + 1..]).collect(),
        _ => chars.into_iter().collect(),
    }
}

pub fn draw(mermaid: &str) -> Markup {
    let graph = parse(mermaid);
    let (columns, labels) =
        (columns(&graph), graph.paths.iter().map(|path| label(path, &graph.paths)).collect::<Vec<_>>());
    let node_width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) * CHAR_WIDTH + 20;
    let count = |column: usize, nodes: &[usize]| nodes.iter().filter(|&&other| other == column).count();
    let rows = columns.iter().map(|&column| count(column, &columns)).max().unwrap_or(1);
    let corner = |node: usize| {
        let margin = (rows - count(columns[node], &columns)) * ROW / 2;
        (columns[node] * (node_width + GAP) + 1, margin + count(columns[node], &columns[..node]) * ROW + ROW / 2)
    };
    let arrow = |&(from, to): &(usize, usize)| {
        let ((x1, y1), (x2, y2)) = (corner(from), corner(to));
        let (y1, y2) = (y1 + NODE_HEIGHT / 2, y2 + NODE_HEIGHT / 2);
        let (x1, x2, back) = if x1 < x2 { (x1 + node_width, x2, -6) } else { (x1, x2 + node_width, 6) };
        let middle = x1.midpoint(x2);
        // An arrow that passes a column arches, so that it does not seem to end at a file there.
        let lift = if x1.abs_diff(x2) > GAP { ROW as i64 } else { 0 };
        let (bend1, bend2) = (y1 as i64 - lift, y2 as i64 - lift);
        format!("M{x1} {y1}C{middle} {bend1} {middle} {bend2} {x2} {y2}m{back} -4L{x2} {y2}l{back} 4")
    };
    let width = (columns.iter().max().unwrap_or(&0) + 1) * (node_width + GAP) - GAP + 2;
    html! {
        figure.diagram {
            svg role="img" aria-label="An arrow leads from a file to one that it uses" width=(width) height=((rows + 1) * ROW - 10) {
                @for edge in &graph.edges { path d=(arrow(edge)) {} }
                @for (node, (path, label)) in graph.paths.iter().zip(&labels).enumerate() {
                    @let (x, y) = corner(node);
                    g {
                        title { (path) }
                        rect x=(x) y=(y) width=(node_width) height=(NODE_HEIGHT) rx="6" {}
                        text x=(x + node_width / 2) y=(y + 17) { (label) }
                    }
                }
            }
            @if let Some(rest) = &graph.rest { p.quiet { (rest) } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_names_are_read_and_a_cycle_is_laid_out() {
        let graph = parse(
            "flowchart LR\n  n0[\"a/mod.rs\"]\n  n1[\"b/mod.rs\"]\n  n2[\"a/x#34;#93;#35;#59;.py\"]\n  n0 --> n1\n  n1 --> n0\n  n2 --> n0\n",
        );
        let mut placed: Vec<_> =
            graph.paths.iter().map(|path| label(path, &graph.paths)).zip(columns(&graph)).collect();
        placed.sort_by_key(|(_, column)| *column);
        assert_eq!((graph.edges.len(), placed[0].0.as_str()), (3, "x\"]#;.py"));
        assert_eq!(placed.iter().map(|(_, column)| *column).collect::<Vec<_>>(), [0, 1, 2]);
        assert!(placed[1..].iter().all(|(label, _)| label.ends_with("/mod.rs")));
    }
}
