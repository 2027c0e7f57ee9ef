//! The palette. Colour only repeats what the words and marks already say.

use anstyle::{AnsiColor, Style};
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::report::Verdict;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dimmed();
pub const LINK: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub fn of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Ship => GOOD,
        Verdict::Hold => WARNING,
        Verdict::Incomplete => AnsiColor::Magenta.on_default(),
        Verdict::Block => BAD,
    }
}

pub fn of_priority(priority: Priority) -> Style {
    match priority {
        Priority::P0 => BAD.bold(),
        Priority::P1 => WARNING.bold(),
        Priority::P2 => AnsiColor::Blue.on_default().bold(),
        Priority::P3 => STRONG,
    }
}
