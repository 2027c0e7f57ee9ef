//! Log lines for people.

use std::io::{IsTerminal, Write};

use reviewfleet_report::inert;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::{Layer, Registry, fmt};

pub fn layer(with_time: bool) -> Box<dyn Layer<Registry> + Send + Sync> {
    // A log line may quote a provider or a change.
    let fields = fmt::format::debug_fn(|line, field, value| match (field.name(), inert(&format!("{value:?}"))) {
        ("message", text) => write!(line, "{text}"),
        (name, text) => write!(line, "{name}={text}"),
    });
    let logs = fmt::layer().fmt_fields(fields.delimited(" ")).with_writer(stderr_without_bar);
    let logs = logs.with_ansi(std::io::stderr().is_terminal()).with_target(false);
    if with_time { logs.boxed() } else { logs.without_time().boxed() }
}

/// Erases the progress bar, which then draws itself again below the log line.
pub fn stderr_without_bar() -> std::io::StderrLock<'static> {
    let mut stderr = std::io::stderr().lock();
    if stderr.is_terminal() {
        let _ = stderr.write_all(b"\r\x1b[2K");
    }
    stderr
}
