//! Of a long file that is deleted whole, what matters is what it defined.

use std::sync::LazyLock;

use regex::Regex;
use reviewfleet_diff::{Change, FileDiff, LineKind};
use reviewfleet_domain::text::counted;

use super::{Shortened, keeping};

const LONG_BYTES: usize = 8_000;
const MAX_SHOWN_BYTES: usize = 4_000;
const MAX_LINE_BYTES: usize = 200;
/// What a line costs beyond its text, as a hunk of its own.
const LINE_OVERHEAD: usize = 8;

/// By keyword, so that it also serves the languages that the code graph does not read.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let anywhere = "pub|export|public|protected|internal|async def|def|defp|defmodule|class|module|func|fun|fn|function|\
                    sub|interface|trait|struct|enum|object|message|service|rpc|(?i:create)";
    let outermost = "type|typedef|const|var|let|val|static|impl|resource|variable|output|kind:|#define|#{1,3}";
    let others =
        r"[A-Za-z_][\w:<>*& ]*[ *&][\w:~]+\(.*[^;]$|\w+ ?\(\) ?\{|[A-Z][A-Z0-9_]+ ?[:=]|\s*(describe|it|test)\(";
    Regex::new(&format!(r"^(\s{{0,4}}({anywhere})[ (]|({outermost}) |{others})")).expect("the pattern is valid")
});

pub fn as_definitions(file: &FileDiff) -> Option<Shortened> {
    if file.change != Change::Deleted || file.size() <= LONG_BYTES {
        return None;
    }
    let is_definition = |text: &str| text.len() <= MAX_LINE_BYTES && DEFINITION.is_match(text);
    let definitions = file.numbered().filter(|line| is_definition(line.text)).count();
    let mut room = MAX_SHOWN_BYTES;
    let mut kept = keeping(file, |line| {
        is_definition(line.text) && room.checked_sub(line.text.len() + LINE_OVERHEAD).map(|left| room = left).is_some()
    });
    kept.hunks.iter_mut().for_each(|hunk| hunk.heading.clear());
    let shown = match kept.count(LineKind::Removed) {
        0 => "none is shown".to_owned(),
        shown if shown == definitions => "only those that define something are shown".to_owned(),
        shown => format!("only {shown} of the {definitions} that define something are shown"),
    };
    Some((kept, format!("of its {}, {shown}", counted(file.count(LineKind::Removed), "deleted line"))))
}
