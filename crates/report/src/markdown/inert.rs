//! Makes other people's text inert in the Markdown of GitHub, GitLab and Gitea.
//!
//! Forges find mentions and references in the rendered text, where an escape no longer shows, and pass over code. So
//! a word that they might act on becomes code. All other markup becomes entities, because Gitea takes `\[` for math
//! and a backslash escapes nothing inside HTML.

use super::words::{Segment, is_active, segments};
use crate::escape::{inert, visible};

/// cmark-gfm knows no code span of over 80 backticks, and closes any fence at 255.
const MAX_BACKTICKS: usize = 64;
const ZERO_WIDTH_SPACE: &str = "&#8203;";
/// Bots that take a line which starts with their bare name for a command.
const BOTS: [&str; 5] = ["atlantis ", "bors ", "bors:", "r+", "r?"];

/// Paragraphs, flat lists, code spans and code blocks stay what they are. All other markup shows as it was typed.
///
/// The result must start on a line of its own, and have a blank line after it.
pub fn prose(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let (mut lines, mut written) = (text.lines(), Vec::new());
    while let Some(line) = lines.next().map(str::trim) {
        let info = line.trim_start_matches('`');
        let fence = &line[..line.len() - info.len()];
        if fence.len() >= 3 && !info.contains('`') {
            let closes = |line: &str| line.starts_with(fence) && line.bytes().all(|byte| byte == b'`');
            let block: Vec<&str> = lines.by_ref().take_while(|line| !closes(line.trim())).collect();
            written.push(listing("text", &block.join("\n")));
        } else {
            let (marker, item) = list_item(line).unwrap_or(("", line));
            written.push(format!("{marker}{}", phrase(item)));
        }
    }
    written.dedup_by(|next, last| next.is_empty() && last.is_empty());
    written.join("\n").trim_matches('\n').to_owned()
}

/// One line that is also safe in a table cell and in a `<summary>`.
///
/// Backticks protect nothing there, so a zero-width space breaks up the words that a forge might act on.
pub fn line(text: &str) -> String {
    let segment = |segment: &Segment| match segment {
        Segment::Text(text) => escaped(text),
        Segment::Active(word) => broken_up(word),
        Segment::Code(code) => {
            let words = code.split(' ').map(|word| if is_active(word) { broken_up(word) } else { escaped(word) });
            let safe = words.collect::<Vec<_>>().join(" ");
            if safe == *code { format!("`{code}`") } else { format!("&#96;{safe}&#96;") }
        }
    };
    with_escaped_start(segments(&one_line(text)).iter().map(segment).collect())
}

/// A code span, for running text. In a table cell or a `<summary>`, use [`line()`].
pub fn code(text: &str) -> String {
    let text = with_short_runs(&visible(&text.replace("\r\n", " ").replace('\n', " ")));
    let ticks = "`".repeat(longest_run(&text) + 1);
    let needs_room = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let room = if needs_room { " " } else { "" };
    format!("{ticks}{room}{text}{room}{ticks}")
}

/// A code block, to start on a line of its own. It has no final newline.
///
/// It renders as exactly the text, except that a run of over 64 backticks is split. `info` names the language.
pub fn fenced(info: &str, text: &str) -> String {
    let info: String = info.chars().filter(|&c| c.is_ascii_alphanumeric() || "+-:_".contains(c)).collect();
    let text = with_short_runs(text).replace("\r\n", "\n").replace('\r', "\n");
    let fence = "`".repeat(longest_run(&text).max(2) + 1);
    // Some bots read commands from the Markdown source even inside a fence. An indent stops them, and is not rendered.
    let is_command = |line: &str| line.starts_with(['/', '@', '>']) && !line.starts_with("//") || calls_a_bot(line);
    let indent = if text.lines().any(is_command) { " " } else { "" };
    let lines: String = text.lines().map(|line| format!("{indent}{line}\n")).collect();
    format!("{indent}{fence}{info}\n{lines}{indent}{fence}")
}

/// A code block to read, which shows control characters and is safe in a CI log.
pub(crate) fn listing(info: &str, text: &str) -> String {
    let line = |line: &str| inert(&line.replace('\t', "    ")) + "\n";
    fenced(info, &text.lines().map(line).collect::<String>())
}

/// One line of running text, which keeps all of its code spans.
pub(crate) fn phrase(text: &str) -> String {
    let is_code = |segment: &Segment| !matches!(segment, Segment::Text(_));
    // Two spans that touched would run their backticks together.
    let run = |run: &[Segment]| {
        let text: String = run.iter().map(Segment::text).collect();
        if run.iter().any(is_code) { code(&text) } else { escaped(&text) }
    };
    with_escaped_start(segments(&one_line(text)).chunk_by(|a, b| is_code(a) == is_code(b)).map(run).collect())
}

fn one_line(text: &str) -> String {
    visible(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn list_item(line: &str) -> Option<(&str, &str)> {
    let (marker, item) = line.split_once(' ')?;
    let is_marker = ["-", "*", "+"].contains(&marker) || is_ordinal(marker);
    is_marker.then(|| (&line[..=marker.len()], item))
}

fn is_ordinal(word: &str) -> bool {
    word.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok() && number.len() < 10)
}

fn calls_a_bot(line: &str) -> bool {
    BOTS.iter().any(|bot| line.get(..bot.len()).is_some_and(|start| start.eq_ignore_ascii_case(bot)))
}

/// Keeps the first character from opening a block or a command.
fn with_escaped_start(line: String) -> String {
    let opens = line.starts_with(['#', '+', '-', '=', '/', '.', ':', ';', '!', '@', '%'])
        || line.split(' ').next().is_some_and(is_ordinal)
        || calls_a_bot(&line);
    if opens { format!("&#{};{}", line.as_bytes()[0], &line[1..]) } else { line }
}

fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let in_a_word =
            || text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            '_' if in_a_word() => safe.push(c),
            '_' | '*' | '~' | '`' | '[' | ']' | '\\' | '|' => safe.push_str(&format!("&#{};", u32::from(c))),
            _ => safe.push(c),
        }
    }
    safe
}

fn broken_up(word: &str) -> String {
    /// One fewer than the shortest name of a commit.
    const MAX_HEX_DIGITS: usize = 6;
    let (mut safe, mut hex_digits) = (String::new(), 0);
    for c in word.chars() {
        hex_digits = if c.is_ascii_hexdigit() { hex_digits + 1 } else { 0 };
        if ".:-".contains(c) || hex_digits > MAX_HEX_DIGITS {
            safe.push_str(ZERO_WIDTH_SPACE);
            hex_digits = hex_digits.min(1);
        }
        // Math may hold any character, so only a look-alike keeps a dollar sign from opening it.
        safe.push_str(&if c == '$' { "＄".to_owned() } else { escaped(c.encode_utf8(&mut [0; 4])) });
        if "@#!~%&^[{:".contains(c) {
            safe.push_str(ZERO_WIDTH_SPACE);
        }
    }
    safe
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn with_short_runs(text: &str) -> String {
    let too_long = "`".repeat(MAX_BACKTICKS + 1);
    text.replace(&too_long, &format!("{} ` ", &too_long[1..]))
}
