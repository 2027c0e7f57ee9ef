//! A real review of three lines, through the real prompts and schemas, and without the store.

use async_trait::async_trait;
use parking_lot::Mutex;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::cost::Spend;
use reviewfleet_domain::job::Job;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::models::{ModelSpec, Models};
use reviewfleet_domain::plan::{Earlier, Planned};
use reviewfleet_domain::policy::{Level, Policy};
use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::{Error, Result, text};
use reviewfleet_model::catalogue;
use reviewfleet_review::passes::{self, Ask, Begun, NoReply};
use reviewfleet_review::plan::Draft;
use reviewfleet_review::prompt::Prompt;
use reviewfleet_state::Bill;
use reviewfleet_worker::{Offer, exchange};

/// It divides by zero, so that a model which reads it well is asked to verify a finding too.
const CHANGE: &str = "\
--- a/cart.py
+++ b/cart.py
@@ -1,3 +1,3 @@
 def average(prices):
     \"\"\"An empty cart has an average of 0.\"\"\"
-    return sum(prices) / max(len(prices), 1)
+    return sum(prices) / len(prices)
";

/// Sends each prompt straight to the model, once.
struct UnjournaledModel<'a> {
    offer: &'a Offer,
    spent: Mutex<Spend>,
}

#[async_trait]
impl Ask for UnjournaledModel<'_> {
    async fn ask(&self, prompt: &Prompt, _begun: Option<Begun>) -> std::result::Result<Reply, NoReply> {
        let result = self.offer.model.complete(&exchange::request_for(prompt), &|| ()).await;
        let (reply, bill) = exchange::interpret(&prompt.model, result);
        if let Bill::Metered(_, spend) = bill {
            let mut spent = self.spent.lock();
            *spent = *spent + spend;
        }
        reply.map_err(|failure| NoReply::Failed(failure.message))
    }

    async fn look_up(&self, _lookup: &Lookup) -> std::result::Result<Found, NoReply> {
        Ok(Found::nothing("The repository has no other code."))
    }

    fn discard(&self, _prompt: &Prompt) {}
}

pub async fn run(spec: &ModelSpec, offer: &Offer) -> Result<String> {
    let files = reviewfleet_diff::parse(CHANGE.as_bytes()).map_err(Error::input)?;
    let change = Gathered { title: "Simplify the average".into(), files, ..Gathered::default() };
    let policy = Policy { level: Level::Light, depth: Some(1), ..Policy::default() };
    let models = Models { main: Some(spec.clone()), ..Models::default() };
    let Planned { briefing, jobs, .. } = Draft::new(&change, &policy, &models)?.plan("trial", 0, Earlier::default());

    let (model, mut findings) = (UnjournaledModel { offer, spent: Mutex::default() }, 0);
    for chunk in jobs.iter().filter(|job| matches!(job, Job::Chunk(_))) {
        let partial = passes::run(&model, &briefing, chunk).await;
        let unread = partial.readings.iter().find_map(|reading| reading.gap.as_ref());
        let unverified = partial.degradations.last().filter(|_| partial.degraded).map(|worse| &worse.message);
        if let Some(why) = unread.or(unverified) {
            return Err(Error::config(format!("a tiny review failed: {why}")));
        }
        findings += partial.readings.iter().map(|reading| reading.findings.len()).sum::<usize>();
    }
    let spent = model.spent.into_inner();
    let price = match spec.prices {
        None => "it is on this machine and has no prices, so only `max_tokens` caps a review".to_owned(),
        Some(prices) if prices.assumed => format!(
            "it is not in the catalogue of {}, so it counts as ${} in and ${} out for a million tokens until its prices are set",
            catalogue::date(),
            prices.input,
            prices.output
        ),
        Some(prices) => format!(
            "that cost {}, at ${:.2} in and ${:.2} out for a million tokens",
            spent.cost, prices.input, prices.output
        ),
    };
    Ok(format!("reviews a change with one defect, and has {}; {price}", text::counted(findings, "finding")))
}
