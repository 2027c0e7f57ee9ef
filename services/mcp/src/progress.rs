//! Turns a review's progress into MCP notifications.

use std::time::Duration;

use reviewfleet_api::v1::WatchReviewResponse;
use reviewfleet_domain::cost::Money;
use reviewfleet_domain::text::counted;
use reviewfleet_report::inert;
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::output;
use crate::progress::Observer;

/// Clients give up on a request that is silent for a minute, and one model call can take longer.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
struct Standing {
    jobs: u32,
    jobs_done: u32,
    message: String,
}

/// Keeps only the latest standing, so that a slow client never holds up a review.
pub struct Relay {
    latest: watch::Sender<Standing>,
    notes: Vec<String>,
}

/// The notifications have a task of their own, since planning blocks. It ends after the relay is dropped.
pub fn relay(context: &RequestContext<RoleServer>) -> (Relay, JoinHandle<()>) {
    let (latest, mut standings) = watch::channel(Standing { message: "preparing".into(), ..Standing::default() });
    let (peer, token) = (context.peer.clone(), context.meta.get_progress_token());
    let notify = async move {
        let (mut done, mut repeats) = (0, 0.0);
        loop {
            let Standing { jobs, jobs_done, message } = standings.borrow_and_update().clone();
            if jobs_done > done {
                (done, repeats) = (jobs_done, 0.0);
            }
            if let Some(token) = token.clone() {
                // The protocol wants every value above the one before, so repeats creep towards the next job.
                let mut progress = ProgressNotificationParam::new(token, f64::from(done) + repeats / (repeats + 10.0));
                // The last step is the report.
                progress.total = (jobs > 0).then(|| f64::from(jobs.max(done)) + 1.0);
                let _ = peer.notify_progress(progress.with_message(message)).await;
            }
            repeats += 1.0;
            if let Ok(Err(_)) = tokio::time::timeout(HEARTBEAT, standings.changed()).await {
                return;
            }
        }
    };
    (Relay { latest, notes: Vec::new() }, tokio::spawn(notify))
}

impl Relay {
    pub fn into_notes(self) -> Vec<String> {
        self.notes
    }
}

impl Observer for Relay {
    fn show(&mut self, event: &WatchReviewResponse) {
        let (WatchReviewResponse { jobs, jobs_done, activity, .. }, usage) = (event, event.usage.unwrap_or_default());
        let cost = usage.cost_usd.map(|cost| format!(", {}", Money::from_dollars(cost))).unwrap_or_default();
        let calls = counted(usage.calls as usize, "call");
        let message = inert(&format!("{activity}: {jobs_done} of {jobs} jobs, {calls}{cost}"));
        self.latest.send_replace(Standing { jobs: *jobs, jobs_done: *jobs_done, message });
    }

    /// A cancelled request gets no result, so the client's log of stderr has the note too.
    fn note(&mut self, line: &str) {
        output::say(line);
        self.notes.push(line.to_owned());
    }
}
