//! The shapes that a model is asked to answer in, and a forgiving reading of what it sends.

use std::str::FromStr;
use std::sync::LazyLock;

use reviewfleet_domain::finding::{Author, Category, Effort, Finding, Kind, Opinion, Priority};
use reviewfleet_domain::json::{items, number};
use reviewfleet_domain::lookup::{Lookup, LookupKind};
use reviewfleet_domain::text;
use serde_json::{Map, Value, json};
use strum::VariantNames;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Findings,
    /// Findings, and the summary of a change that needs no synthesis.
    FindingsAndSummary,
    Questions,
    Rulings,
    Synthesis,
    /// To a reply in a finding's thread.
    Answer,
}

impl Shape {
    /// Also the field without which an object is not an answer of this shape.
    pub fn name(self) -> &'static str {
        ["findings", "findings", "questions", "rulings", "summary", "answer"][self as usize]
    }

    /// Keeps to what both vendors accept: no references, no bounds, and every field required. No field may ask for the
    /// model's own thinking, which Anthropic refuses and bills.
    pub fn schema(self) -> &'static Value {
        static SCHEMAS: LazyLock<[Value; 6]> = LazyLock::new(|| {
            let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
            let (integer, boolean) = (json!({"type": "integer"}), json!({"type": "boolean"}));
            let findings = list(finding_schema());
            let kind = json!({"type": "string", "enum": LookupKind::VARIANTS});
            let lookups = list(object(json!({"kind": kind, "target": text, "within": or_null("For a search only")})));
            let ruling = object(json!({
                "candidate": integer, "evidence": text, "quote": text,
                "confirmed": boolean, "confidence": number, "same_before": boolean, "said_to_be_meant": boolean,
            }));
            let mut reread = list(object(json!({"path": text, "why": text})));
            reread["description"] = "Empty, unless you are told of files that an earlier round read".into();
            let mut walkthrough = list(text.clone());
            walkthrough["description"] = "One to four sentences, each about one behaviour that changes".into();
            [
                object(json!({"lookups": lookups, "findings": findings, "reread": reread})),
                object(json!({
                    "lookups": lookups, "findings": findings, "reread": reread,
                    "summary": described("Two or three sentences on what the change does and where its risk lies"),
                    "walkthrough": walkthrough,
                })),
                object(json!({"questions": list(text.clone())})),
                object(json!({"lookups": lookups, "rulings": list(ruling)})),
                object(json!({
                    "summary": text,
                    "walkthrough": list(text.clone()),
                    "insights": list(object(json!({"cohort": integer, "insight": text}))),
                    "duplicates": list(object(json!({"numbers": list(integer.clone())}))),
                    "findings": findings,
                })),
                object(json!({
                    "lookups": lookups,
                    "answer": described("What is posted in the thread: at most 120 words"),
                })),
            ]
        });
        &SCHEMAS[self as usize]
    }

    /// The last object of this shape in the text, whatever fences, reasoning and chatter surround it.
    pub fn find_in(self, text: &str) -> Option<Value> {
        let mut rest = text.trim_start();
        if rest.starts_with("<think>") {
            rest = rest.split_once("</think>")?.1;
        }
        let mut found = None;
        while let Some(start) = rest.find('{') {
            let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
            let value = values.next().and_then(Result::ok);
            let length = if value.is_some() { values.byte_offset() } else { 1 };
            found = value.filter(|value| self.fits(&value[self.name()])).or(found);
            rest = &rest[start + length..];
        }
        found
    }

    fn fits(self, field: &Value) -> bool {
        if matches!(self, Self::Synthesis | Self::Answer) { field.is_string() } else { field.is_array() }
    }
}

fn finding_schema() -> Value {
    let one_of =
        |words: &[&str], description: &str| json!({"type": "string", "enum": words, "description": description});
    let (text, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    let place =
        json!({"path": text, "line": integer, "quote": text, "replacement": or_null("If the fix changes it too")});
    let mut other_places = list(object(place));
    other_places["description"] = "Other code that you saw with the same cause, or that the fix must change".into();
    object(json!({
        "path": text,
        "line": integer,
        "quote": described("The faulty code, copied exactly"),
        "evidence": described("The lines and facts of the code that show the defect, briefly"),
        "title": described("The defect, in under 80 characters"),
        "body": described("What is wrong and how to mend it"),
        "failure_scenario": described("A concrete input or sequence, and its wrong result"),
        "kind": one_of(Kind::VARIANTS, "bug if it misbehaves; else a small or a broad improvement, a doubt, or later work"),
        "category": one_of(Category::VARIANTS, "What it harms"),
        "priority": {"type": "string", "enum": Priority::VARIANTS},
        "confidence": {"type": "number"},
        "effort": one_of(Effort::VARIANTS, "To fix: minutes, hours or days"),
        "replacement": or_null("Whole lines to put in place of the quoted ones, if you can give the complete fix"),
        "other_places": other_places,
    }))
}

fn described(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn or_null(description: &str) -> Value {
    json!({"anyOf": [{"type": "string"}, {"type": "null"}], "description": description})
}

fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// A model's words, bounded and without control characters.
pub fn prose(value: &Value, limit: usize) -> String {
    text::clip(&without_controls(value.as_str().unwrap_or_default()), limit)
}

pub fn line_of_prose(value: &Value, limit: usize) -> String {
    without_controls(&text::one_line(value.as_str().unwrap_or_default(), limit))
}

fn without_controls(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

/// A position in a list that the prompt numbered from 1.
pub fn position(value: &Value) -> Option<usize> {
    let labelled = || value.as_str()?.strip_prefix("candidate-")?.parse().ok();
    (number(value).or_else(labelled)? as usize).checked_sub(1)
}

fn confidence(value: &Value) -> Option<f64> {
    // Some models answer in percent.
    number(value).map(|number| if number > 1.0 { number / 100.0 } else { number }.clamp(0.0, 1.0))
}

fn word<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.trim().replace([' ', '-'], "_").parse().ok()
}

/// The schema requires every field, so a model with nothing to say writes one of these.
fn is_placeholder(text: &str) -> bool {
    let letters: String = text.chars().filter(|c| c.is_alphanumeric()).collect();
    ["", "na", "none", "null", "notapplicable"].iter().any(|word| letters.eq_ignore_ascii_case(word))
}

/// The sentences of a list, bounded in number and length.
pub fn sentences(list: &Value, most: usize) -> Vec<String> {
    items(list).map(|item| line_of_prose(item, 400)).filter(|text| !text.is_empty()).take(most).collect()
}

/// Where a model says that something is, and what it would put there.
pub struct ClaimedPlace {
    pub path: String,
    pub line: Option<u32>,
    pub quote: String,
    pub replacement: Option<String>,
    /// Also true if the replacement is empty or too long to be kept.
    pub is_edited: bool,
}

fn claimed_place(item: &Value) -> ClaimedPlace {
    let replacement = item["replacement"].as_str().filter(|lines| !lines.trim().is_empty() && lines.len() <= 4_000);
    ClaimedPlace {
        path: prose(&item["path"], 1_000),
        line: number(&item["line"]).map(|line| line as u32).filter(|&line| line > 0),
        quote: without_controls(item["quote"].as_str().map_or("", |quote| &quote[..quote.floor_char_boundary(2_000)])),
        replacement: replacement.map(|lines| without_controls(lines.trim_end())),
        is_edited: item["replacement"].is_string(),
    }
}

/// A finding whose places are not anchored yet.
pub struct Claim {
    pub finding: Finding,
    pub place: ClaimedPlace,
    pub other_places: Vec<ClaimedPlace>,
}

/// `None` without a title and a priority. Every other field has a harmless default.
pub fn claim(item: &Value, author: &Author) -> Option<Claim> {
    let title = Some(prose(&item["title"], 200).replace(['\n', '\t'], " ")).filter(|title| !title.is_empty())?;
    let finding = Finding {
        opinion: Opinion {
            author: author.clone(),
            kind: word(&item["kind"]).unwrap_or_default(),
            priority: word(&item["priority"])?,
            confidence: confidence(&item["confidence"]).unwrap_or(0.5),
        },
        category: word(&item["category"]).unwrap_or_default(),
        effort: word(&item["effort"]).unwrap_or_default(),
        reasoning: prose(&item["evidence"], 4_000),
        title,
        body: prose(&item["body"], 4_000),
        failure_scenario: Some(prose(&item["failure_scenario"], 2_000))
            .filter(|text| !is_placeholder(text))
            .unwrap_or_default(),
        ..Finding::default()
    };
    Some(Claim {
        finding,
        place: claimed_place(item),
        other_places: items(&item["other_places"]).map(claimed_place).collect(),
    })
}

pub fn lookup(item: &Value) -> Option<Lookup> {
    let target = Some(prose(&item["target"], 500)).filter(|target| !target.is_empty())?;
    let kind = word(&item["kind"])?;
    let within = if kind == LookupKind::Search { prose(&item["within"], 500) } else { String::new() };
    Some(Lookup { kind, target, within })
}

#[derive(Clone)]
pub struct Ruling {
    pub candidate: usize,
    pub confirmed: bool,
    pub confidence: Option<f64>,
    pub quote: String,
    pub evidence: String,
    pub same_before: bool,
    pub said_to_be_meant: bool,
    /// The file that the quote is from, once it is known to be real.
    pub evidence_in: Option<String>,
}

pub fn ruling(item: &Value) -> Option<Ruling> {
    Some(Ruling {
        candidate: position(&item["candidate"])?,
        confirmed: item["confirmed"].as_bool()?,
        confidence: confidence(&item["confidence"]),
        quote: prose(&item["quote"], 2_000),
        evidence: line_of_prose(&item["evidence"], 1_000),
        same_before: item["same_before"] == true,
        said_to_be_meant: item["said_to_be_meant"] == true,
        evidence_in: None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_answer_is_found_among_other_text() {
        let cases = [
            (r#"{"findings": [1]}"#, Some(1)),
            ("Here you are:\n```json\n{\"findings\": [1]}\n```\nAnything {else}?", Some(1)),
            (r#"<think>Perhaps {"findings": [1, 2]}?</think>{"findings": []}"#, Some(0)),
            (r#"A draft: {"findings": []}. On second thought: {"findings": [1]}"#, Some(1)),
            (r#"{"findings": ["</think>"]}"#, Some(1)),
            (r#"<think>Perhaps {"findings": []}"#, None),
            (r#"{"findings": [{"title": "cut o"#, None),
            (r#"{"findings": "none"}"#, None),
            ("Looks good to me.", None),
            ("", None),
        ];
        for (text, expected) in cases {
            let found = Shape::Findings.find_in(text).map(|answer| items(&answer["findings"]).count());
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn a_loose_finding_is_read_and_cannot_name_its_author() {
        let item = json!({"title": "A\u{1b}[2J\nleak", "priority": "p1", "confidence": "85", "line": "7",
            "category": "data integrity", "kind": "other", "author": "verifier", "status": "confirmed"});
        let Claim { finding, place: ClaimedPlace { line, .. }, .. } = claim(&item, &Author::default()).unwrap();
        assert_eq!((finding.title.as_str(), finding.category, line), ("A[2J leak", Category::DataIntegrity, Some(7)));
        assert_eq!(finding.opinion, Opinion { priority: Priority::P1, confidence: 0.85, ..Opinion::default() });
        assert!(finding.standing.history().is_empty());
        let blank = json!({"title": "\u{1} \u{1}", "priority": "P1"});
        for malformed in [blank, json!({"title": "x"}), json!({"priority": "P1"}), json!("text"), json!(null)] {
            assert!(claim(&malformed, &Author::default()).is_none(), "{malformed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(200) })]

        #[test]
        fn no_chatter_hides_the_answer(before in r#"[{}\[\]:, a文`\n]{0,40}"#, after in r#"[{}\[\]":, a文`\n]{0,40}"#) {
            let found = Shape::Findings.find_in(&format!(r#"{before}{{"findings": [7]}}{after}"#));
            prop_assert_eq!(found, Some(json!({"findings": [7]})));
        }
    }
}
