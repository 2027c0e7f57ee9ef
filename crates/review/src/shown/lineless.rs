//! Changes that can break something although no line shows them.

use reviewfleet_diff::{Change, Content, FileDiff};
use reviewfleet_domain::change::FileFacts;
use reviewfleet_domain::paths::{self, Risk};
use reviewfleet_domain::text;

const PLAIN: &str = "100644";
const EXECUTABLE: &str = "100755";
const LINK: &str = "120000";

pub fn becomes_link(file: &FileDiff) -> bool {
    file.mode_change.as_ref().is_some_and(|(_, new)| new == LINK)
}

fn loses_executable_bit(file: &FileDiff) -> bool {
    file.mode_change.as_ref().is_some_and(|(old, new)| old == EXECUTABLE && new == PLAIN)
}

/// Whether other files that name this one may no longer get what they expect.
pub fn may_leave_references(file: &FileDiff) -> bool {
    matches!(file.change, Change::Renamed | Change::Deleted) || loses_executable_bit(file) || becomes_link(file)
}

pub fn notes(file: &FileDiff, facts: &FileFacts) -> Vec<String> {
    let mut notes = Vec::new();
    // Documents and images often carry the bit by accident, and nothing runs them.
    let may_be_run = paths::risk(&file.path) != Risk::Docs
        && !matches!(paths::extension(&file.path), "png" | "jpg" | "gif" | "svg" | "json" | "txt" | "css" | "html");
    if loses_executable_bit(file) && may_be_run {
        notes.push("it is no longer executable".to_owned());
    }
    if becomes_link(file) {
        notes.push("it becomes a symbolic link, and its added line is the link's target".to_owned());
    }
    let has_moved = matches!(file.change, Change::Renamed | Change::Deleted);
    if facts.referrers > 0 && (has_moved || !notes.is_empty()) {
        // The match is by text, so the reviewer has to judge each line.
        let what = if has_moved { "still depend on its old path" } else { "refer to it" };
        notes.push(format!("{} may {what}", text::counted(facts.referrers as usize, "file")));
    }
    if !notes.is_empty() && file.content == Content::Binary {
        notes.push("its content is binary, and is left out".to_owned());
    }
    notes.extend(file.remarks());
    notes
}
