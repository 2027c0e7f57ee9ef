//! Building failures, and quoting other programs' words in them safely.

use std::cmp::Reverse;
use std::time::Duration;

use crate::{Charge, Failure, FailureKind, Usage};

const QUOTED_CHARS: usize = 300;
/// Shorter values are switches such as `1`, and hiding those would only garble a message.
const SHORTEST_SECRET: usize = 8;
const HIDDEN: &str = "[hidden]";

impl Failure {
    pub(crate) fn new(kind: FailureKind, charge: Charge, message: impl Into<String>) -> Self {
        Self { kind, charge, message: message.into(), retry_after: None }
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Config, Charge::Nothing, message)
    }

    /// The request went out, and no whole answer came back.
    pub(crate) fn interrupted(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Transient, Charge::Unknown, message)
    }

    pub(crate) fn timed_out(timeout: Duration) -> Self {
        Self::interrupted(format!("the model did not finish within {timeout:?}; raise model.timeout if it is slow"))
    }

    pub(crate) fn stalled(idle_timeout: Duration) -> Self {
        Self::interrupted(format!(
            "the model's answer stood still for {idle_timeout:?}; raise model.idle_timeout if it thinks for longer"
        ))
    }

    /// The model stopped for a reason that is not known to leave a whole answer. Asking again may go better.
    pub(crate) fn bad_stop(reason: &str, usage: Option<Usage>) -> Self {
        let message = format!("the model stopped without a whole answer, for the reason `{}`", code_word(reason));
        Self::new(FailureKind::Transient, usage.map_or(Charge::Unknown, Charge::Metered), message)
    }

    pub(crate) fn unfinished() -> Self {
        Self::interrupted("the model's answer ended before it was finished")
    }

    /// It is not retried, since the next answer would likely be as long and cost as much.
    pub(crate) fn too_large(limit: usize) -> Self {
        let message = format!("the model's answer passed {} MiB and was abandoned", limit >> 20);
        Self::new(FailureKind::Rejected, Charge::Unknown, message)
    }
}

/// A server's name for something, such as a stop reason, cut down to what such a name can hold.
pub(crate) fn code_word(text: &str) -> String {
    text.chars().filter(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')).take(40).collect()
}

/// Values that a server or a program may echo, and that no message may hold.
#[derive(Clone)]
pub(crate) struct SecretFilter(Vec<String>);

impl SecretFilter {
    pub(crate) fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> = values.into_iter().filter(|value| !value.is_empty()).collect();
        // Longest first, in case one holds another.
        values.sort_by_key(|value| Reverse(value.len()));
        Self(values)
    }

    /// These secrets and further values, which are hidden only if they are long enough to be secret.
    pub(crate) fn and(&self, values: impl IntoIterator<Item = String>) -> Self {
        let long = values.into_iter().filter(|value| value.len() >= SHORTEST_SECRET);
        Self::new(self.0.iter().cloned().chain(long))
    }

    /// The start of `text`, as one short line without secrets.
    pub(crate) fn head(&self, text: &str) -> String {
        let line = self.line(text);
        let head: String = line.chars().take(QUOTED_CHARS).collect();
        if head.len() < line.len() { head + "…" } else { head }
    }

    /// The end of `text`, as one short line without secrets.
    pub(crate) fn tail(&self, text: &str) -> String {
        let line = self.line(text);
        match line.chars().count().saturating_sub(QUOTED_CHARS) {
            0 => line,
            extra => std::iter::once('…').chain(line.chars().skip(extra)).collect(),
        }
    }

    fn line(&self, text: &str) -> String {
        let text = self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
        text.split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            // OpenAI echoes both ends of a key, with stars between them.
            .map(|word| if word.contains("***") { HIDDEN } else { word })
            .collect::<Vec<_>>()
            .join(" ")
    }
}
