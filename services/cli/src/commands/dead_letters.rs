//! `reviewfleet dead-letters`: shows or deletes the messages that RabbitMQ has given up on.

use std::time::SystemTime;

use reviewfleet_backend::DeadLetter;
use reviewfleet_domain::Result;
use reviewfleet_domain::text::counted;
use reviewfleet_report::inert;
use reviewfleet_state::user_error;
use serde::Serialize;
use serde_json::json;

use crate::args::Format;
use crate::backends;
use crate::output;
use crate::settings::Settings;

const MOST_LETTERS: usize = 100;
/// Several times the size of a message of ours.
const MOST_BODY_BYTES: usize = 1_000;
/// The year 10000, which RFC 3339 cannot write.
const END_OF_TIME_SECONDS: u64 = 253_402_300_800;

#[derive(Serialize)]
struct Shown {
    time: Option<String>,
    queue: Option<String>,
    reason: Option<String>,
    bytes: usize,
    body: String,
}

pub async fn run(settings: &Settings, purge: bool, format: Format) -> Result<()> {
    let queue = backends::rabbitmq(settings)?;
    if purge {
        let deleted = queue.purge_dead_letters().await.map_err(user_error)?;
        let said = || format!("Deleted {}.\n", counted(deleted as usize, "dead letter"));
        output::print_as(format, &json!({ "deleted": deleted }), said)
    } else {
        let (letters, total) = queue.read_dead_letters(MOST_LETTERS).await.map_err(user_error)?;
        let shown: Vec<Shown> = letters.into_iter().map(Shown::from).collect();
        output::print_as(format, &json!({ "total": total, "dead_letters": shown }), || text(&shown, total as usize))
    }
}

impl From<DeadLetter> for Shown {
    fn from(DeadLetter { at, queue, reason, body }: DeadLetter) -> Self {
        let can_be_written = |at: &SystemTime| {
            at.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|since| since.as_secs() < END_OF_TIME_SECONDS)
        };
        let time = at.filter(can_be_written).map(|at| humantime::format_rfc3339_seconds(at).to_string());
        let start = String::from_utf8_lossy(&body[..body.len().min(MOST_BODY_BYTES)]).into_owned();
        Self { time, queue, reason, bytes: body.len(), body: start }
    }
}

fn text(shown: &[Shown], total: usize) -> String {
    let mut lines = Vec::new();
    for letter in shown {
        let why = match letter.reason.as_deref() {
            Some("rejected") => "a service could not read it",
            Some("delivery_limit") => "it was delivered too often",
            Some("expired") => "no service took it in time",
            other => other.unwrap_or("no reason is recorded"),
        };
        let [time, queue] = [&letter.time, &letter.queue].map(|field| field.as_deref().unwrap_or("unknown"));
        let cut = if letter.bytes > MOST_BODY_BYTES { format!("... ({} bytes)", letter.bytes) } else { String::new() };
        lines.extend([format!("{time}  {queue}  {why}"), format!("    {}{cut}", letter.body)]);
    }
    let part = if shown.len() < total { format!(", of which these are the first {}", shown.len()) } else { "".into() };
    lines.push(match total {
        0 => "There are no dead letters.".to_owned(),
        _ => format!("{}{part}. `--purge` deletes them all.", counted(total, "dead letter")),
    });
    lines.iter().map(|line| inert(line) + "\n").collect()
}
