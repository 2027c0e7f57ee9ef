//! A model that reports the planted defects among the lines that it is shown, and confirms every claim.

use std::collections::BTreeSet;

use reviewfleet_test_support::model_double::{Call, Reply};
use serde_json::{Value, json};

pub fn answer(call: &Call) -> Reply {
    Reply::text(answer_as_json(call))
}

pub fn answer_as_json(call: &Call) -> Value {
    if call.asks_for("questions") {
        json!({"questions": ["Can the cart be empty?"]})
    } else if call.asks_for("rulings") {
        json!({"rulings": rulings(&call.prompt)})
    } else if call.asks_for("summary") {
        json!({"summary": "It changes the shop.", "findings": []})
    } else {
        json!({"findings": findings(&call.prompt)})
    }
}

/// Empty unless the call is a reviewer's.
pub fn files_to_read(call: &Call) -> Vec<String> {
    let is_reviewer = call.asks_for("findings") && !call.asks_for("summary");
    // A file's heading stands again above the code that surrounds its diff.
    let paths: BTreeSet<&str> = call.prompt.lines().filter(|_| is_reviewer).filter_map(heading).collect();
    paths.into_iter().map(String::from).collect()
}

fn heading(line: &str) -> Option<&str> {
    line.strip_prefix("=== ")?.split(" (").next()
}

fn findings(prompt: &str) -> Vec<Value> {
    let mut path = "";
    let planted = prompt.lines().filter_map(|line| {
        path = heading(line).unwrap_or(path);
        let (number, code) = line.split_once(" +")?;
        let (quote, comment) = code.split_once("  # ")?;
        let (priority, title) = comment.split_once(": ")?;
        Some(json!({
            "path": path, "line": number.trim().parse::<u32>().ok()?, "quote": quote.trim(), "title": title,
            "body": format!("{title}."), "kind": "bug", "priority": priority, "confidence": 0.9,
            "failure_scenario": "Any call fails.",
        }))
    });
    planted.collect()
}

fn rulings(prompt: &str) -> Vec<Value> {
    // About an earlier version's finding, the question is whether it has been fixed.
    let confirmed = !prompt.contains("earlier version");
    let quotes = prompt.lines().filter_map(|line| line.strip_prefix("Quote: "));
    let ruling =
        |(quote, number)| json!({"candidate": number, "confirmed": confirmed, "confidence": 0.9, "quote": quote});
    quotes.zip(1_u32..).map(ruling).collect()
}
