//! Puts a finding on its lines in the forge's present diff, if they are still there.

use reviewfleet_diff::{Anchor, ExcerptLine, FileDiff, LineKind, Lines, NumberedLine};
use reviewfleet_domain::publication::{Comment, Side};
use reviewfleet_domain::report::{CodeLine, ReportedFinding};
use reviewfleet_redact::REDACTED;
use reviewfleet_report::{inert, markdown};

use crate::Kind;
use crate::marker::Marker;

/// Advice belongs in the summary, and what the level folds away should not interrupt the code.
pub(super) fn belongs_inline(finding: &ReportedFinding) -> bool {
    finding.line.is_some() && !finding.advice && !finding.folded
}

pub(super) fn comment(finding: &ReportedFinding, file: &FileDiff, kind: Kind, marker: &Marker) -> Option<Comment> {
    let then = anchor(finding)?;
    let now = Lines::of(file).follow(&then).filter(|now| is_same_place(&then, now))?;
    let (side, lines): (_, Vec<NumberedLine>) = if now.kind == LineKind::Removed {
        // A range of old lines may end on an unchanged one, which the forges count on the other side.
        (Side::Old, file.numbered().filter(|line| line.kind == LineKind::Removed && line.old == now.line).collect())
    } else {
        (Side::New, file.numbered().filter(|line| covers(&now, line.kind, line.new)).collect())
    };
    let (first, last) = (lines.first()?, lines.last()?);

    let change = finding.replacement.as_deref().map(|replacement| {
        let was = then.excerpt.iter().filter(|line| covers(&then, line.kind, line.number)).map(|line| &line.text);
        // The lines were matched ignoring whitespace, so a replacement could undo a later change to it.
        let is_exact = side == Side::New && was.eq(lines.iter().map(|line| line.text));
        let hides_text = replacement.contains(REDACTED) || lines.iter().any(|line| line.text.contains(REDACTED));
        let one_click = suggestion(replacement, lines.len(), kind).filter(|_| is_exact && !hides_text);
        one_click.unwrap_or_else(|| listing(replacement))
    });
    let blocks: Vec<_> =
        [markdown::finding(finding)].into_iter().chain(change).chain([super::SIGNATURE.to_owned()]).collect();
    let body = marker.above(&blocks.join("\n\n"));
    (body.len() + super::threads::MAX_CLOSING_BYTES <= kind.profile().max_body_bytes).then(|| Comment {
        finding: finding.id.clone(),
        path: file.path.clone(),
        old_path: file.path_before().clone(),
        side,
        start_line: first.number(),
        line: last.number(),
        old_line: if last.kind == LineKind::Added { 0 } else { last.old },
        body,
    })
}

fn anchor(finding: &ReportedFinding) -> Option<Anchor> {
    let excerpt_line = |line: &CodeLine| {
        let kind = match line.sign.as_str() {
            "+" => LineKind::Added,
            "-" => LineKind::Removed,
            _ => LineKind::Context,
        };
        ExcerptLine { number: line.number, kind, text: line.text.clone(), quoted: line.quoted }
    };
    let (line, excerpt) = (finding.line?, finding.excerpt.iter().map(excerpt_line).collect::<Vec<_>>());
    let kind = excerpt.iter().find(|line| line.quoted)?.kind;
    Some(Anchor { line, end_line: finding.end_line.unwrap_or(line), kind, excerpt, has_crlf: false })
}

/// Whether a line is one of the anchor's in the new file.
fn covers(anchor: &Anchor, kind: LineKind, number: u32) -> bool {
    kind != LineKind::Removed && (anchor.line..=anchor.end_line).contains(&number)
}

/// Equal code on another line is the same code only if half of its neighbours came along. Otherwise it may be a copy.
fn is_same_place(then: &Anchor, now: &Anchor) -> bool {
    fn neighbours(anchor: &Anchor) -> Vec<&str> {
        let lines = anchor.excerpt.iter().filter(|line| !line.quoted).map(|line| line.text.trim());
        lines.filter(|text| text.contains(char::is_alphanumeric)).collect()
    }
    let (before, after) = (neighbours(then), neighbours(now));
    now.line == then.line || before.iter().filter(|text| after.contains(text)).count() * 2 >= before.len()
}

/// A block that one click commits, if the forge has those and would commit exactly what a reader sees.
fn suggestion(replacement: &str, lines: usize, kind: Kind) -> Option<String> {
    let info = (kind.profile().suggestion)(lines)?;
    let verbatim: String = replacement.lines().map(|line| format!("{line}\n")).collect();
    let is_plain = replacement.lines().map(|line| line.replace('\t', " ")).all(|line| inert(&line) == line);
    Some(markdown::fenced(&info, replacement)).filter(|block| is_plain && *block == format!("```{info}\n{verbatim}```"))
}

fn listing(replacement: &str) -> String {
    if replacement.is_empty() {
        return "**Suggested change:** remove these lines.".to_owned();
    }
    let lines: String = replacement.lines().map(|line| inert(&line.replace('\t', "    ")) + "\n").collect();
    format!("**Suggested change:**\n\n{}", markdown::fenced("text", &lines))
}
