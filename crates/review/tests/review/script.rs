//! A model that answers from a script, and the answers that tests give it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use async_trait::async_trait;
use reviewfleet_domain::change::Passage;
use reviewfleet_domain::job::Lane;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::reply::Reply;
use reviewfleet_review::passes::{Ask, Begun, NoReply};
use reviewfleet_review::prompt::{Prompt, Shape};
use serde_json::{Value, json};

/// `None` leaves the call to a model that finds nothing, confirms every claim and sees no fix.
pub type ScriptedReply = Option<Result<Reply, NoReply>>;

#[derive(Clone, Debug)]
pub struct Call {
    /// A reviewer's name, or `sweep`, `verify`, `recheck`, `questions` or `synthesis`.
    pub pass: String,
    pub prompt: Prompt,
}

impl Call {
    pub fn shows(&self, text: &str) -> bool {
        self.prompt.shared.contains(text) || self.prompt.own.contains(text)
    }

    pub fn is_reminder(&self) -> bool {
        self.prompt.own.contains("Your last answer")
    }

    pub fn candidates(&self) -> usize {
        self.prompt.own.lines().filter(|line| line.starts_with("candidate-")).count()
    }

    /// The same ruling on every candidate.
    pub fn rules(&self, confirmed: bool, quote: &str, confidence: Option<f64>) -> ScriptedReply {
        let ruling = |candidate| {
            json!({"candidate": candidate, "evidence": "Traced it.", "quote": quote, "confirmed": confirmed,
                "confidence": confidence})
        };
        says(json!({"rulings": (1..=self.candidates()).map(ruling).collect::<Vec<_>>()}))
    }
}

pub struct Scripted<'a> {
    pub script: &'a (dyn Fn(&Call) -> ScriptedReply + Sync),
    pub lanes: Vec<Lane>,
    pub repository: BTreeMap<String, String>,
    pub calls: Mutex<Vec<Call>>,
    pub discarded: Mutex<Vec<Call>>,
}

impl Scripted<'_> {
    fn call(&self, prompt: &Prompt) -> Call {
        let mut reviewers = self.lanes.iter().flat_map(|lane| lane.reviewers.iter().chain(&lane.second_reader));
        let pass = match prompt.shape {
            Shape::Questions => "questions",
            Shape::Synthesis => "synthesis",
            Shape::Answer => "answer",
            Shape::Rulings if prompt.own.contains("earlier version") => "recheck",
            Shape::Rulings => "verify",
            Shape::Findings | Shape::FindingsAndSummary => {
                reviewers.find(|one| prompt.own.contains(&one.brief)).map_or("sweep", |one| &one.author.name)
            }
        };
        Call { pass: pass.to_owned(), prompt: prompt.clone() }
    }
}

#[async_trait]
impl Ask for Scripted<'_> {
    async fn ask(&self, prompt: &Prompt, _begun: Option<Begun>) -> Result<Reply, NoReply> {
        let call = self.call(prompt);
        self.calls.lock().unwrap().push(call.clone());
        let by_default = || match prompt.shape {
            Shape::Findings => finds([]),
            Shape::FindingsAndSummary => says(json!({"findings": [], "summary": "Its reader sums it up."})),
            Shape::Questions => says(json!({"questions": ["Can the count be zero?"]})),
            Shape::Rulings => call.rules(call.pass == "verify", "", None),
            Shape::Synthesis => says(json!({"summary": "It averages the prices."})),
            Shape::Answer => says(json!({"answer": "An empty cart has no count."})),
        };
        (self.script)(&call).or_else(by_default).unwrap()
    }

    /// Reads the repository's files, and finds nothing else.
    async fn look_up(&self, lookup: &Lookup) -> Result<Found, NoReply> {
        let path = lookup.range().0.to_owned();
        Ok(match self.repository.get(&path) {
            Some(text) => {
                Found { passages: vec![Passage { path, first_line: 1, text: text.clone() }], ..Found::default() }
            }
            None => Found::nothing("There is no such file."),
        })
    }

    fn discard(&self, prompt: &Prompt) {
        self.discarded.lock().unwrap().push(self.call(prompt));
    }
}

pub fn text(text: &str) -> ScriptedReply {
    Some(Ok(Reply::Text(text.to_owned())))
}

pub fn says(answer: Value) -> ScriptedReply {
    text(&answer.to_string())
}

pub fn finds(findings: impl IntoIterator<Item = Value>) -> ScriptedReply {
    says(json!({"findings": findings.into_iter().collect::<Vec<_>>()}))
}

pub fn fails() -> ScriptedReply {
    Some(Err(NoReply::Failed("the provider is down".into())))
}

pub fn silence(_: &Call) -> ScriptedReply {
    None
}

/// A script in which each named pass always gives its answer.
pub fn by_pass<const N: usize>(answers: [(&'static str, ScriptedReply); N]) -> impl Fn(&Call) -> ScriptedReply + Sync {
    move |call| answers.iter().find(|(pass, _)| *pass == call.pass)?.1.clone()
}

/// The object with the given fields set.
pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// A defect on line 4 of the cart.
pub fn division(priority: &str) -> Value {
    json!({"path": "shop/cart.py", "line": 4, "quote": "mean = total / count", "title": "Division by zero on an empty cart",
        "body": "An empty cart has a count of zero, and the division raises.", "kind": "bug", "priority": priority,
        "confidence": 0.9, "failure_scenario": "average([]) raises ZeroDivisionError."})
}

/// The same defect in other words.
pub fn reworded(priority: &str) -> Value {
    let words = json!({"title": "Empty cart crashes the average", "body": "The division raises when count is zero."});
    with(division(priority), words)
}

/// Another defect on the same line.
pub fn rounding(priority: &str) -> Value {
    with(division(priority), json!({"title": "Money becomes a float", "body": "Cents lose precision; keep integers."}))
}
