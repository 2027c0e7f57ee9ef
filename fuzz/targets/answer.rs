//! A whole review in which every pass gets the same answer. Whatever it says, the report is sound.

#![no_main]

use std::collections::BTreeMap;

use futures::executor::block_on;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::job::Job;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::models::{ModelSpec, Models};
use reviewfleet_domain::partial::Partial;
use reviewfleet_domain::plan::{Earlier, Planned};
use reviewfleet_domain::policy::{Level, Policy};
use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::report::Report;
use reviewfleet_review::judge;
use reviewfleet_review::passes::{self, Ask, Begun, NoReply};
use reviewfleet_review::plan::Draft;
use reviewfleet_review::prompt::{Prompt, Shape};
use serde_json::json;

const PATCH: &str = "--- a/cart.py\n+++ b/cart.py\n@@ -1,3 +1,3 @@\n def average(prices):\n\
    -    count = max(len(prices), 1)\n+    count = len(prices)\n     return sum(prices) / count\n";

libfuzzer_sys::fuzz_target!(|answer: &str| {
    let after_chatter = Shape::Findings.find_in(&format!("Well, {answer}\n{{\"findings\": [7]}}"));
    assert_eq!(after_chatter, Some(json!({"findings": [7]})), "chatter hid the answer");

    let (partials, report) = review(answer);
    assert_eq!(report.files.len(), 1);
    let is_read = partials.values().any(Partial::read_something);
    assert!(!is_read || Shape::Findings.find_in(answer).is_some(), "no answer counted as a reading");

    let synthesised = partials.values().flat_map(|partial| &partial.synthesis).flat_map(|it| &it.findings);
    let read = partials.values().flat_map(|partial| &partial.readings).flat_map(|it| &it.findings);
    for finding in read.chain(synthesised) {
        assert!((0.0..=1.0).contains(&finding.opinion.confidence));
        assert!(!finding.title.trim().is_empty() && !finding.title.contains('\n'), "a title is not one line of text");
        assert!(finding.anchor.iter().flat_map(|anchor| anchor.quoted()).all(|line| PATCH.contains(line)));
        let texts = [&finding.path, &finding.title, &finding.body, &finding.quote, &finding.failure_scenario];
        for text in texts.into_iter().chain(&finding.replacement) {
            assert!(!text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')), "a control got through");
        }
    }
    let stored = serde_json::to_string(&partials).unwrap();
    assert_eq!(serde_json::from_str::<BTreeMap<u32, Partial>>(&stored).unwrap(), partials, "storing changed them");
});

fn review(answer: &str) -> (BTreeMap<u32, Partial>, Report) {
    let change = Gathered { files: reviewfleet_diff::parse(PATCH.as_bytes()).unwrap(), ..Gathered::default() };
    let policy = Policy { level: Level::Light, depth: Some(3), ..Policy::default() };
    let (provider, name) = ("openai".into(), "main".into());
    let model = ModelSpec { provider, name, context_window: 200_000, max_output_tokens: 8_192, ..ModelSpec::default() };
    let models = Models { main: Some(model), ..Models::default() };
    let Planned { plan, mut briefing, jobs, .. } =
        Draft::new(&change, &policy, &models).unwrap().plan("change", 0, Earlier::default());

    let mut partials = BTreeMap::new();
    for (number, mut job) in (0..).zip(jobs) {
        if let Job::Synthesis(task) = &mut job {
            task.known = judge::merge_partials(plan.clone(), partials.clone()).known();
        }
        let partial = block_on(passes::run(&Always(answer), &briefing, &job));
        if let Job::Questions(_) = job {
            briefing.questions = Some(partial.questions.clone().unwrap_or_default());
        }
        partials.insert(number, partial);
    }
    let report =
        judge::report(Report::default(), judge::merge_partials(plan, partials.clone()), &policy, &Default::default());
    (partials, report)
}

struct Always<'a>(&'a str);

#[async_trait::async_trait]
impl Ask for Always<'_> {
    async fn ask(&self, _: &Prompt, _: Option<Begun>) -> Result<Reply, NoReply> {
        Ok(Reply::Text(self.0.to_owned()))
    }

    async fn look_up(&self, _: &Lookup) -> Result<Found, NoReply> {
        Ok(Found::default())
    }

    fn discard(&self, _: &Prompt) {}
}
