//! A finding's code, and the change that it suggests.

use anstyle::Style;
use reviewfleet_review::report::{CodeLine, ReportedFinding};

use super::{View, and_more};
use crate::page::{Lead, Page, span};
use crate::style::{self, BAD, GOOD, PLAIN, QUIET, STRONG};

const MAX_EXCERPT_LINES: usize = 16;

pub fn excerpt(page: &mut Page, view: &View, finding: &ReportedFinding) {
    if finding.excerpt.is_empty() {
        return unplaced_quote(page, view, &finding.quote);
    }
    let (lines, left_out) = view.bounded(&finding.excerpt, MAX_EXCERPT_LINES);
    let digits = lines.iter().map(|line| line.number.to_string().len()).max().unwrap_or(0);
    page.pause();
    for (line, text) in lines.iter().zip(dedented(lines.iter().map(|line| line.text.as_str()))) {
        let (sign, sign_style) = sign(line);
        let lead = Lead::bar()
            .then(span(style::of_priority(finding.priority), if line.quoted { ">" } else { " " }))
            .then(span(QUIET, format!("{:>digits$}", line.number)))
            .signed(sign_style, sign);
        // Context may be cut short. What the finding is about may not.
        let code = if line.quoted { span(PLAIN, text) } else { span(QUIET, text).clipped(page.room(&lead)) };
        page.block(&lead, &[code]);
    }
    and_more(page, &Lead::bar(), left_out.len());
}

/// The reviewer's own quote is all there is when the code was not found, or has changed since.
fn unplaced_quote(page: &mut Page, view: &View, quote: &str) {
    if quote.trim().is_empty() {
        return;
    }
    let lines = dedented(quote.lines());
    let (lines, left_out) = view.bounded(&lines, MAX_EXCERPT_LINES);
    page.pause();
    for line in lines {
        page.block(&Lead::bar().signed(QUIET, ">"), &[span(PLAIN, line)]);
    }
    and_more(page, &Lead::bar(), left_out.len());
}

pub fn suggestion(page: &mut Page, finding: &ReportedFinding) {
    let (Some(replacement), Some(first)) = (&finding.replacement, finding.line) else { return };
    let range = first..=finding.end_line.unwrap_or(first);
    let old = finding.excerpt.iter().filter(|line| line.sign != "-" && range.contains(&line.number));
    let lines = dedented(old.clone().map(|line| line.text.as_str()).chain(replacement.lines()));
    let (old, new) = lines.split_at(old.count());

    let same = |(old, new): &(&String, &String)| old == new;
    let head = old.iter().zip(new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let parts = [
        (" ", QUIET, &old[..head]),
        ("-", BAD, &old[head..old.len() - tail]),
        ("+", GOOD, &new[head..new.len() - tail]),
        (" ", QUIET, &old[old.len() - tail..]),
    ];
    page.pause();
    page.line(&Lead::bar(), &[span(STRONG, "Suggested change:")]);
    for (sign, style, lines) in parts {
        for line in lines {
            page.block(&Lead::bar().signed(style, sign), &[span(style, line)]);
        }
    }
}

fn sign(line: &CodeLine) -> (&'static str, Style) {
    match line.sign.as_str() {
        "+" => ("+", GOOD),
        "-" => ("-", BAD),
        _ => (" ", PLAIN),
    }
}

/// Without the indentation that all share, the carriage returns of a CRLF file, and tabs, whose width is unknown.
fn dedented<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let lines: Vec<String> = lines.map(|line| line.trim_end_matches('\r').replace('\t', "    ")).collect();
    let indents = lines.iter().filter_map(|line| line.find(|c| c != ' '));
    let shared = indents.min().unwrap_or(0);
    lines.iter().map(|line| line.get(shared..).unwrap_or_default().to_owned()).collect()
}
