//! Turns a review's progress into MCP notifications.

use std::time::Duration;

use reviewfleet_api::v1::WatchReviewResponse;
use reviewfleet_client::{Observer, progress_line, say};
use reviewfleet_report::inert;
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// Clients give up on a request that is silent for a minute, and one model call can take longer.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
struct Progress {
    jobs: u32,
    jobs_done: u32,
    message: String,
}

/// Keeps only the latest progress, so that a slow client never holds up a review.
pub struct ProgressSender {
    latest: watch::Sender<Progress>,
    notes: Vec<String>,
}

/// The notifications have a task of their own, since planning blocks. It ends after the sender is dropped.
pub fn start(context: &RequestContext<RoleServer>) -> (ProgressSender, JoinHandle<()>) {
    let (latest, mut updates) = watch::channel(Progress { message: "preparing".into(), ..Progress::default() });
    let (peer, token) = (context.peer.clone(), context.meta.get_progress_token());
    let notify = async move {
        let (mut done, mut repeats) = (0, 0.0);
        loop {
            let Progress { jobs, jobs_done, message } = updates.borrow_and_update().clone();
            if jobs_done > done {
                (done, repeats) = (jobs_done, 0.0);
            }
            if let Some(token) = token.clone() {
                // The protocol wants every value above the one before, so each repeat moves a little towards the next job.
                let mut progress = ProgressNotificationParam::new(token, f64::from(done) + repeats / (repeats + 10.0));
                // The last step is the report.
                progress.total = (jobs > 0).then(|| f64::from(jobs.max(done)) + 1.0);
                let _ = peer.notify_progress(progress.with_message(message)).await;
            }
            repeats += 1.0;
            if let Ok(Err(_)) = tokio::time::timeout(HEARTBEAT, updates.changed()).await {
                return;
            }
        }
    };
    (ProgressSender { latest, notes: Vec::new() }, tokio::spawn(notify))
}

impl ProgressSender {
    pub fn into_notes(self) -> Vec<String> {
        self.notes
    }
}

impl Observer for ProgressSender {
    fn show(&mut self, event: &WatchReviewResponse) {
        let message = inert(&progress_line(&event.activity, event));
        self.latest.send_replace(Progress { jobs: event.jobs, jobs_done: event.jobs_done, message });
    }

    /// A cancelled request gets no result, so the client's log of stderr has the note too.
    fn note(&mut self, line: &str) {
        say(line);
        self.notes.push(line.to_owned());
    }
}
