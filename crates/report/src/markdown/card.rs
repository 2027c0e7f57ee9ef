//! One finding. Each part is bounded, so that the whole fits in a comment on any forge.

use reviewfleet_domain::report::{Delta, ReportedFinding};

use super::document::{Document, bullets, collapsed, dotted, joined, within};
use super::inert::{code, listing, phrase, prose};
use crate::{facts, snippet};

/// Sizes in bytes.
const SHORT: usize = 500;
const LIST: usize = 2_000;
const LONG: usize = 6_000;

/// The body of an inline comment, beside which the forge shows the code.
pub fn finding(finding: &ReportedFinding) -> String {
    let mut card = Document::default();
    card.push(headline(finding));
    explanation(&mut card, finding);
    closing(&mut card, finding);
    card.finish()
}

/// A finding that stands by itself, with its place, its code and the change that it suggests.
pub fn finding_with_place(finding: &ReportedFinding) -> String {
    format!("{}\n\n{}", headline(finding), below_headline(finding))
}

pub fn below_headline(finding: &ReportedFinding) -> String {
    let mut card = Document::default();
    let carried = (finding.delta == Delta::Carried && finding.status.is_live()).then(|| "carried".to_owned());
    let owners = joined(SHORT, " ", finding.owners.iter().map(|owner| code(owner)));
    card.push(dotted([place(finding), owners].into_iter().chain(carried)));
    card.push(excerpt(finding));
    explanation(&mut card, finding);
    if let Some(lines) = snippet::suggestion(finding) {
        let diff: String = lines.iter().map(|(sign, line)| format!("{sign} {line}\n")).collect();
        card.push("**Suggested change:**");
        card.push(within(LONG, &diff, |diff| listing("diff", diff)));
    }
    closing(&mut card, finding);
    card.finish()
}

/// A finding as one item of a list.
pub fn one_line(finding: &ReportedFinding) -> String {
    dotted([headline(finding), place(finding), short_code(&finding.id)])
}

/// Why the reviewer thinks so, and what has happened to the finding since.
pub fn background(finding: &ReportedFinding) -> String {
    let steps = finding.history.iter().map(|step| dotted([short(&facts::step_label(step)), phrase(&step.reason)]));
    let mut background = Document::default();
    background.push(prose(&finding.reasoning));
    background.push(bullets(usize::MAX, steps));
    collapsed("Evidence and history", &background.finish())
}

pub fn short(text: &str) -> String {
    within(SHORT, text, phrase)
}

pub fn short_code(text: &str) -> String {
    within(SHORT, text, code)
}

fn headline(finding: &ReportedFinding) -> String {
    format!("**{}**", dotted([finding.priority.to_string(), short(&finding.title)]))
}

fn place(finding: &ReportedFinding) -> String {
    let removed = if finding.on_removed_line { " (removed line)" } else { "" };
    format!("{}{removed}", short_code(&facts::place(finding)))
}

fn excerpt(finding: &ReportedFinding) -> String {
    let texts = snippet::dedented(finding.excerpt.iter().map(|line| line.text.as_str()));
    let digits = finding.excerpt.iter().map(|line| line.number.to_string().len()).max().unwrap_or(0);
    let lines = finding.excerpt.iter().zip(texts).map(|(line, text)| {
        let sign = if ["+", "-"].contains(&line.sign.as_str()) { &line.sign } else { " " };
        format!("{sign} {:>digits$} {} {text}", line.number, if line.quoted { '>' } else { ' ' }).trim_end().to_owned()
    });
    let (info, lines) = if finding.excerpt.is_empty() {
        ("text", snippet::dedented(finding.quote.lines()))
    } else {
        ("diff", lines.collect())
    };
    let text = lines.join("\n");
    if text.trim().is_empty() { String::new() } else { within(LONG, &text, |text| listing(info, text)) }
}

fn explanation(card: &mut Document, finding: &ReportedFinding) {
    card.push(within(LONG, &finding.body, prose));
    let scenario = within(LONG, &finding.failure_scenario, prose);
    if !scenario.is_empty() {
        let is_one_sentence = !scenario.contains('\n');
        card.push(format!("**How it fails:**{}{scenario}", if is_one_sentence { " " } else { "\n\n" }));
    }
}

fn closing(card: &mut Document, finding: &ReportedFinding) {
    if !finding.also_at.is_empty() {
        let places = finding.also_at.iter().map(|place| code(&format!("{}:{}", place.path, place.line)));
        card.push(format!("**Also at:** {}", joined(LIST, ", ", places)));
    }
    card.push(joined(LIST, "\n\n", finding.notes.iter().map(|note| format!("**Note:** {}", short(note)))));
    let labels = facts::kind_and_effort(finding).into_iter().chain(facts::credits(finding)).map(|fact| short(&fact));
    let leader = finding.duplicate_of.iter().map(|leader| format!("duplicate of {}", short_code(leader)));
    card.push(dotted(labels.chain(leader).chain([format!("id {}", short_code(&finding.id))])));
    if !finding.agent_prompt.trim().is_empty() {
        let prompt = within(LONG, &finding.agent_prompt, |prompt| listing("text", prompt));
        card.push(collapsed("Prompt for a coding agent", &prompt));
    }
}
