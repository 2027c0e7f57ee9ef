//! Building failures, and quoting other programs' words in them safely.

use std::cmp::Reverse;
use std::time::Duration;

use crate::{Charge, Failure, FailureKind};

const QUOTED_CHARS: usize = 300;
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

    /// Not transient, since asking again would pay for the same flood.
    pub(crate) fn too_large(limit: usize) -> Self {
        let message = format!("the model's answer passed {} MiB and was abandoned", limit >> 20);
        Self::new(FailureKind::Rejected, Charge::Unknown, message)
    }
}

/// Values that a server or a program may echo, and that no message may hold.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> = values.into_iter().filter(|value| !value.is_empty()).collect();
        // Longest first, in case one holds another.
        values.sort_by_key(|value| Reverse(value.len()));
        Self(values)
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
