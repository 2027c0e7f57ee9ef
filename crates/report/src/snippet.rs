//! A finding's code, made ready to be shown.

use reviewfleet_domain::report::ReportedFinding;

/// The replacement as the lines of a diff, each with its sign.
pub fn suggestion(finding: &ReportedFinding) -> Option<Vec<(&'static str, String)>> {
    let (replacement, first) = (finding.replacement.as_ref()?, finding.line?);
    let range = first..=finding.end_line.unwrap_or(first);
    let old = finding.excerpt.iter().filter(|line| line.sign != "-" && range.contains(&line.number));
    let lines = dedented(old.clone().map(|line| line.text.as_str()).chain(replacement.lines()));
    let (old, new) = lines.split_at(old.count());

    let same = |(old, new): &(&String, &String)| old == new;
    let head = old.iter().zip(new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let parts = [
        (" ", &old[..head]),
        ("-", &old[head..old.len() - tail]),
        ("+", &new[head..new.len() - tail]),
        (" ", &old[old.len() - tail..]),
    ];
    Some(parts.into_iter().flat_map(|(sign, lines)| lines.iter().map(move |line| (sign, line.clone()))).collect())
}

/// Removes shared indentation and carriage returns, and turns tabs into spaces, since their width is unknown.
pub fn dedented<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let lines: Vec<String> = lines.map(|line| line.trim_end_matches('\r').replace('\t', "    ")).collect();
    let indents = lines.iter().filter_map(|line| line.find(|c| c != ' '));
    let shared = indents.min().unwrap_or(0);
    lines.iter().map(|line| line.get(shared..).unwrap_or_default().to_owned()).collect()
}
