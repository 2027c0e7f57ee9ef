//! A model provider that keeps the bill.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use reviewfleet_domain::cost::{Spend, Tokens};
use reviewfleet_domain::models::{ModelSpec, Prices};
use reviewfleet_model::{Begun, Charge, Completion, Failure, FailureKind, Finish, Model, Request, Usage};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::connection::Connection;
use crate::fleet::Sim;

#[derive(Clone, Debug)]
pub struct Call {
    /// `questions`, `findings`, `sweep`, `rulings`, `summary` or `answer`.
    pub pass: String,
    pub prompt: String,
    pub paths: Vec<String>,
    pub model: String,
    pub max_output_tokens: u32,
    pub worker: String,
    pub started: Instant,
    /// Counting this one.
    pub in_flight: usize,
    pub failed: bool,
    pub billed: Spend,
}

/// What the provider does with a call.
#[derive(Clone)]
pub enum Act {
    Answer,
    /// Answers, and bills as many tokens as the request can possibly take.
    Splurge,
    /// Answers, and bills ten times that.
    Overrun,
    Say(&'static str),
    End(Finish),
    Fail(Failure),
    KillWorker,
}

pub fn fail(kind: FailureKind, charge: Charge, retry_after: Option<Duration>) -> Act {
    Act::Fail(Failure { kind, charge, message: format!("the provider says {kind:?}"), retry_after })
}

pub fn model() -> ModelSpec {
    let prices = Some(Prices { input: 10.0, output: 50.0, cache_read: 1.0, cache_write: 10.0, ..Prices::default() });
    ModelSpec {
        provider: "openai".into(),
        name: "m".into(),
        context_window: 100_000,
        max_output_tokens: 1_000,
        prices,
        ..ModelSpec::default()
    }
}

pub fn other_model() -> ModelSpec {
    ModelSpec { name: "other".into(), ..model() }
}

impl Call {
    pub fn reads(&self, path: &str) -> bool {
        self.pass == "findings" && self.paths.iter().any(|shown| shown == path)
    }

    fn answer(&self) -> Value {
        let defect = |path: &String| {
            json!({"path": path, "line": 1, "quote": "mean = total / count", "title": "Division by zero on an empty cart",
                "body": "An empty cart has a count of zero.", "kind": "bug", "priority": "P1", "confidence": 0.8,
                "failure_scenario": "average([]) raises."})
        };
        let defects: Vec<Value> = self.paths.iter().filter(|path| path.contains("bug")).map(defect).collect();
        match self.pass.as_str() {
            "questions" => json!({"questions": ["Can the count be zero?"]}),
            "findings" => json!({"findings": defects}),
            "sweep" => json!({"findings": []}),
            "answer" => json!({"answer": "An empty cart has no count."}),
            "rulings" => {
                json!({"rulings": [{"candidate": 1, "evidence": "Traced.", "confirmed": true, "confidence": 0.95}]})
            }
            _ => json!({"summary": "It averages the prices."}),
        }
    }
}

impl Sim {
    pub fn script(&self, script: impl FnMut(&Call) -> Act + Send + 'static) {
        self.world().script = Box::new(script);
    }

    pub fn calls(&self) -> Vec<Call> {
        self.world().calls.clone()
    }

    pub fn count(&self, which: impl Fn(&Call) -> bool) -> usize {
        self.world().calls.iter().filter(|call| which(call)).count()
    }

    pub fn bill(&self) -> Spend {
        self.world().calls.iter().map(|call| call.billed).sum()
    }

    /// How many answers were bought beyond the first for each prompt.
    pub fn repeats(&self) -> usize {
        let world = self.world();
        let answered = || world.calls.iter().filter(|call| !call.failed);
        answered().count() - answered().map(|call| &call.prompt).collect::<BTreeSet<_>>().len()
    }

    pub async fn until_called(&self, times: usize, which: impl Fn(&Call) -> bool) {
        let called = async {
            while self.count(&which) < times {
                self.called.notified().await;
            }
        };
        tokio::time::timeout(Duration::from_secs(3600), called).await.expect("the call is made");
    }
}

struct InFlight<'a>(&'a Sim);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.world().in_flight -= 1;
    }
}

pub struct Provider {
    pub connection: Connection,
    pub model: String,
}

#[async_trait]
impl Model for Provider {
    /// A call is billed in full as it starts, whether or not its worker lives to see the answer.
    async fn complete(&self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure> {
        let Connection { sim, process } = &self.connection;
        self.connection.fence().await;
        let paths = request.shared.lines().filter_map(|line| line.strip_prefix("=== ")?.split(' ').next());
        let is_sweep = request.own.contains("Others have reviewed this code");
        let (act, text, usage, latency) = {
            let mut world = sim.world();
            world.in_flight += 1;
            let mut call = Call {
                pass: if is_sweep { "sweep" } else { request.schema_name }.to_owned(),
                prompt: [request.system, request.shared, request.own].concat(),
                paths: paths.map(String::from).collect(),
                model: self.model.clone(),
                max_output_tokens: request.max_output_tokens,
                worker: process.name.clone(),
                started: Instant::now(),
                in_flight: world.in_flight,
                failed: false,
                billed: Spend::default(),
            };
            let act = world.provider_faults.pop().unwrap_or_else(|| (world.script)(&call));
            let bytes = call.prompt.len() as u64;
            let (input, output) = match act {
                Act::Splurge => (bytes + 1_000, 1_000),
                Act::Overrun => (10 * bytes, 10_000),
                _ => (bytes / 3, 400),
            };
            call.failed = matches!(act, Act::Fail(_) | Act::End(_));
            if !matches!(act, Act::Fail(Failure { charge: Charge::Nothing, .. })) {
                call.billed = model().spend(Tokens { input, output, ..Tokens::default() });
            }
            let text = if let Act::Say(text) = act { text.to_owned() } else { call.answer().to_string() };
            world.calls.push(call);
            let latency = world.latency.mul_f64(0.75 + world.rng.f64() / 2.0);
            (act, text, Usage { input, output, ..Usage::default() }, latency)
        };
        let _in_flight = InFlight(sim);
        sim.called.notify_waiters();
        let mut finish = Finish::Complete;
        match act {
            Act::Fail(failure) => return Err(failure),
            Act::KillWorker => sim.kill(process),
            Act::End(other) => finish = other,
            _ => {}
        }
        sleep(latency / 4).await;
        begun();
        sleep(latency * 3 / 4).await;
        Ok(Completion { text, finish, usage: Some(usage) })
    }
}
