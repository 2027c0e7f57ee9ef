//! Finds private keys, of which a hunk may show any part.
//!
//! Only the encoded material is hidden. Code that merely mentions the opening line has none, and is left alone.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::line::compile;
use crate::values;

pub const KIND: &str = "private key";

/// The widths at which OpenSSL, OpenSSH and MIME wrap base64.
const LINE_WIDTHS: [usize; 3] = [64, 70, 76];
/// A run this long is material even if it happens to spell words.
const LONG_RUN: usize = 40;

/// The opening and closing lines of PEM, OpenPGP and SSH2 keys, and of the private part of PuTTY's.
static DELIMITER: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"--- ?(?:BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{3,5}|Private-Lines: \d+|Private-MAC:")
});
/// How keys start in base64 when they have no BEGIN line: PKCS #1, PKCS #8, SEC 1 and OpenSSH.
static BARE_START: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"MII[A-Za-z0-9+/]{3}IBA(?:AK[BC]|DANBgkqhkiG)|MIGHAgEAMBMG|MC4CAQAwBQYDK2V|MHcCAQEEI|b3BlbnNzaC1rZXktdjE")
});
/// Base64, which may go on after an escaped or flattened line break.
static RUN: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[A-Za-z0-9+/=]{16,}(?:(?:\\+[rn/]|&#xA;|&#10;| )+[A-Za-z0-9/=][A-Za-z0-9+/=]*)*"));
static HEADER: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:Proc-Type|DEK-Info|Version|Comment|Subject): "));
static PUBLIC_FILE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)cert|chain|bundle|public|\.(?:crt|cer|csr|crl|pub|sig|b64|base64|eml|svg|ipynb)$"));

/// Spans, each with the position of its line.
type Material = Vec<(usize, Range<usize>)>;

pub struct Key {
    /// The line with the opening delimiter.
    pub opening: Option<usize>,
    pub material: Material,
    /// False for base64 with no delimiter in sight, which could as well be part of a certificate.
    pub certain: bool,
}

/// Whether base64 with no delimiter in sight is worth a report in this file.
pub fn may_hold_one(path: &str) -> bool {
    !PUBLIC_FILE.is_match(path.as_bytes())
}

/// The keys in consecutive lines. If they are an excerpt, a key may have begun above them.
pub fn find(lines: &[&str], is_excerpt: bool) -> Vec<Key> {
    let mut keys = Vec::new();
    // The first line that no key has claimed.
    let mut free = 0;
    for (index, line) in lines.iter().enumerate() {
        let mut delimiters = DELIMITER.find_iter(line.as_bytes()).peekable();
        let mut is_first = true;
        while let Some(delimiter) = delimiters.next() {
            let opens = !line[delimiter.range()].contains("END ") && !line[delimiter.range()].ends_with("MAC:");
            let mut material = Material::new();
            if opens {
                let end = delimiters.peek().map_or(line.len(), |next| next.start());
                material.extend(runs(line, delimiter.end()..end).map(|span| (index, span)));
                if delimiters.peek().is_none() {
                    material.extend(body(lines, index + 1..lines.len(), true));
                }
            } else if is_first {
                if index >= free {
                    material.extend(body(lines, (free..index).rev(), is_excerpt && free == 0));
                }
                let before = line[..delimiter.start()].trim_end_matches('-');
                let short = bare(before).filter(|span| before[span.clone()].ends_with('='));
                let last_part = runs(line, 0..delimiter.start()).chain(short).map(|span| (index, span));
                match keys.last_mut() {
                    Some(Key { material: earlier, .. }) if free == index && material.is_empty() => {
                        earlier.extend(last_part)
                    }
                    _ => material.extend(last_part),
                }
            }
            is_first = false;
            claim(&mut keys, &mut free, Key { opening: opens.then_some(index), material, certain: true });
        }
        if index >= free
            && let Some(start) = BARE_START.find(line.as_bytes())
        {
            let mut material: Material = runs(line, start.start()..line.len()).map(|span| (index, span)).collect();
            if material.iter().any(|(_, span)| span.len() >= LONG_RUN) {
                material.extend(body(lines, index + 1..lines.len(), true));
                claim(&mut keys, &mut free, Key { opening: None, material, certain: true });
            }
        }
    }
    if keys.is_empty() && is_excerpt {
        keys.extend(middle(lines));
    }
    keys
}

/// Git takes any line that starts with a letter for a heading, so a hunk in or below a key gets part of it.
pub fn in_heading(heading: &str) -> Vec<Range<usize>> {
    let own = bare(heading).filter(|span| span.len() >= 16 || heading.ends_with('='));
    let own = own.filter(|span| {
        values::is_random(&heading[span.clone()]) || is_wrapped(heading, span) || heading.ends_with("==")
    });
    find(&[heading], false).into_iter().flat_map(|key| key.material).map(|(_, span)| span).chain(own).collect()
}

fn claim(keys: &mut Vec<Key>, free: &mut usize, key: Key) {
    if let Some(last) = key.material.iter().map(|(index, _)| *index).max() {
        *free = last + 1;
        keys.push(key);
    }
}

/// The material on the lines that lead away from a delimiter. `may_be_cut` if the key can go on past the last of them.
fn body(lines: &[&str], positions: impl Iterator<Item = usize>, may_be_cut: bool) -> Material {
    let mut material = Material::new();
    // A short line, as the last of a key is, looks like a word of code unless more of the key lies beyond it.
    let mut doubtful = Material::new();
    let mut is_closed = may_be_cut;
    for index in positions {
        let line = lines[index];
        if line.contains("----") || DELIMITER.is_match(line.as_bytes()) {
            is_closed = !material.is_empty() || line.contains("END ");
            break;
        }
        if HEADER.is_match(line.as_bytes()) || trim(line).is_empty() {
            continue;
        }
        let mut found = runs(line, 0..line.len()).map(|span| (index, span)).peekable();
        if found.peek().is_some() {
            material.append(&mut doubtful);
            material.extend(found);
        } else if let Some(span) = bare(line) {
            doubtful.push((index, span));
        } else {
            is_closed = false;
            break;
        }
    }
    let looks_encoded = |(index, span): &(usize, Range<usize>)| {
        let text = &lines[*index][span.clone()];
        text.len() >= 4 && (text.ends_with('=') || values::is_random(text))
    };
    let keeps_all = is_closed && !material.is_empty();
    material.extend(doubtful.into_iter().filter(|part| keeps_all || looks_encoded(part)));
    material
}

/// Lines that are all wrapped base64, as in a hunk that shows neither end of a key.
fn middle(lines: &[&str]) -> Option<Key> {
    let lines = lines.strip_suffix(&[""]).unwrap_or(lines);
    let material: Material =
        lines.iter().enumerate().map(|(index, line)| Some((index, bare(line)?))).collect::<Option<_>>()?;
    let (_, full) = material.split_last()?;
    let is_key = !full.is_empty() && full.iter().all(|(index, span)| is_wrapped(lines[*index], span));
    is_key.then_some(Key { opening: None, material, certain: false })
}

/// A full line of base64, as against a digest in hexadecimal or a long name.
fn is_wrapped(line: &str, span: &Range<usize>) -> bool {
    let text = &line[span.clone()];
    LINE_WIDTHS.contains(&text.len()) && !values::is_hex(text) && !values::is_words(text)
}

/// The base64 in part of a line.
fn runs(line: &str, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    RUN.find_iter(&line.as_bytes()[part.clone()]).filter_map(move |run| {
        let start = part.start + run.start();
        // The `n` of an escaped line break is not material.
        let span = start + usize::from(line[..start].ends_with('\\'))..part.start + run.end();
        let is_material =
            |part: &str| values::is_random(part) || (part.len() >= LONG_RUN && part.contains(char::is_alphanumeric));
        line[span.clone()].split([' ', '\\']).any(is_material).then_some(span)
    })
}

/// The span of a line that is nothing but base64, apart from what makes it a string or a comment.
fn bare(line: &str) -> Option<Range<usize>> {
    let text = trim(line);
    let is_base64 = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let start = is_base64.then(|| line.find(text))??;
    Some(start..start + text.len())
}

fn trim(line: &str) -> &str {
    let line = line.trim();
    let line = ["/// ", "//! ", "// ", "+ ", "b\""].iter().find_map(|lead| line.strip_prefix(lead)).unwrap_or(line);
    let line = line.strip_suffix(" +").or_else(|| line.strip_suffix("\"+")).unwrap_or(line);
    let line =
        line.trim_matches([' ', '\t', '"', '\'', '`', ',', ';', '#', '*', '>']).trim_end_matches([' ', '\\', '"']);
    line.trim_end_matches("\\n").trim_end_matches("\\r")
}
