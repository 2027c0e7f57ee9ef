//! Makes a title and a description from commit messages.

use bstr::ByteSlice;
use reviewfleet_redact::redact_text;

use crate::{Error, Repository};

const MAX_COMMITS: usize = 200;
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_TITLE_BYTES: usize = 300;
const MAX_DESCRIPTION_BYTES: usize = 8000;

impl Repository {
    /// The oldest commit gives the title, so that later pushes keep it. Merges are left out, as a rebase drops them.
    pub(crate) fn messages(&self, base: &str, head: &str) -> Result<(String, String), Error> {
        let output = self
            .git("rev-list")
            .args(["--no-merges", "--topo-order", "--reverse", "--no-commit-header", "--encoding=UTF-8", "--format=%B"])
            .args([&format!("--max-count={MAX_COMMITS}"), head, "--not", base, "--"])
            .bytes_up_to(MAX_MESSAGE_BYTES)?;
        // Redaction comes first, because a secret that is cut short is no longer recognised.
        let text = redact_text(&output.to_str_lossy());
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("(cherry picked from commit ")).collect();
        let text = lines.join("\n");
        let (title, description) = text.trim().split_once('\n').unwrap_or((&text, ""));
        Ok((cut(title, MAX_TITLE_BYTES), cut(description, MAX_DESCRIPTION_BYTES)))
    }
}

fn cut(text: &str, limit: usize) -> String {
    let text = text.trim();
    text[..text.floor_char_boundary(limit)].to_owned()
}
