//! Writes a finding's fix as a patch.

use std::fmt::Write;

use reviewfleet_diff::LineKind;
use reviewfleet_domain::finding::Finding;

pub fn patch(finding: &Finding) -> String {
    let mut edits: Vec<_> = finding.places().filter_map(|(path, anchor, new)| Some((path, anchor, new?))).collect();
    edits.sort_by_key(|(path, anchor, _)| (*path, anchor.line));

    let mut patch = String::new();
    for edits in edits.chunk_by(|a, b| a.0 == b.0) {
        let _ = writeln!(patch, "--- a/{0}\n+++ b/{0}", edits[0].0);
        // The hunks before one have moved its lines by this many.
        let mut shift = 0;
        for (_, anchor, replacement) in edits {
            let lines = anchor.excerpt.iter().filter(|line| line.kind != LineKind::Removed);
            let old: Vec<&str> = lines
                .filter(|line| (anchor.line..=anchor.end_line).contains(&line.number))
                .map(|line| &*line.text)
                .collect();
            let (line, added) = (i64::from(anchor.line), replacement.lines().count());
            let _ = writeln!(patch, "@@ -{line},{} +{},{added} @@", old.len(), line + shift);
            shift += added as i64 - old.len() as i64;
            let ending = if anchor.has_crlf { "\r\n" } else { "\n" };
            for (sign, text) in
                old.into_iter().map(|text| ("-", text)).chain(replacement.lines().map(|text| ("+", text)))
            {
                patch.extend([sign, text, ending]);
            }
        }
    }
    patch
}
