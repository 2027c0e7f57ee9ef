//! Small helpers for text whose size and shape someone else chose.

/// Code with line numbers runs at about 3.5 bytes a token. This sizes prompts; caps use a true upper bound.
pub fn tokens_in(bytes: usize) -> u64 {
    (bytes as u64 * 2).div_ceil(7)
}

pub fn bytes_in(tokens: u32) -> usize {
    tokens as usize * 7 / 2
}

/// At most `limit` bytes of the text, and an ellipsis if there was more.
pub fn clip(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.len() <= limit { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// The whole sentences and lines that fit in about `limit` bytes, and a notice if there was more.
pub fn whole_sentences(text: &str, limit: usize) -> String {
    cut_at_sentence(text, limit, "\n[The rest is left out.]")
}

/// As [`whole_sentences`], with another notice.
pub fn cut_at_sentence(text: &str, limit: usize, notice: &str) -> String {
    let text = text.trim();
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(limit)];
    let last = |marks: &[&str]| {
        marks.iter().filter_map(|mark| Some(start.rfind(mark)? + mark.len())).max().filter(|&end| end >= limit / 2)
    };
    // A line of wrapped prose ends in mid-sentence, so the end of a line is only the second choice.
    let end = last(&[". ", ".\n", "? ", "! ", "。", "\n\n", "\n- "]).or_else(|| last(&["\n"])).or_else(|| last(&[" "]));
    format!("{}{notice}", start[..end.unwrap_or(start.len())].trim_end_matches(['-', ' ', '\n']))
}

pub fn one_line(text: &str, limit: usize) -> String {
    clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// Takes `bytes` from `room` if they fit, and says whether they did.
pub fn take_room(room: &mut usize, bytes: usize) -> bool {
    room.checked_sub(bytes).map(|left| *room = left).is_some()
}

/// The leading items that fit in `room` bytes, which they use up.
pub fn fitting(items: impl IntoIterator<Item = String>, room: &mut usize) -> Vec<String> {
    items.into_iter().take_while(|item| take_room(room, item.len() + 3)).collect()
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a, b or c".
pub fn alternatives(words: &[&str]) -> String {
    match words {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        _ => words.concat(),
    }
}

/// "812 bytes", "65 KB", "17.2 MB".
pub fn size(bytes: usize) -> String {
    match bytes {
        0..1_000 => counted(bytes, "byte"),
        1_000..1_000_000 => format!("{} KB", bytes.div_ceil(1_000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// The line, counted from 1, on which a parser's error begins. Without a span it is the first.
pub fn line_of(text: &str, span: Option<std::ops::Range<usize>>) -> usize {
    text.bytes().take(span.map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1
}

/// Editors on Windows start a file with a byte-order mark and end its lines with CRLF.
pub fn as_typed(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_description_is_cut_at_the_best_place_in_the_second_half() {
        let cases = [
            ("a sentence", "This is whole. This one is not.", "This is whole."),
            ("a sentence before a later line", "This is whole. A\nwrapped line", "This is whole."),
            ("an item of a list", "- the first\n- the second item", "- the first"),
            ("a line", "the first line\nthe second line", "the first line"),
            ("a word, if the sentence ends too early", "No. Then a long sentence follows.", "No. Then a long"),
            ("a character", "文文文文文文文文文文", "文文文文文文"),
        ];
        for (case, text, kept) in cases {
            assert_eq!(whole_sentences(text, 20), format!("{kept}\n[The rest is left out.]"), "{case}");
        }
        assert_eq!(whole_sentences(" This one just fits!!\n", 20), "This one just fits!!");
    }
}
