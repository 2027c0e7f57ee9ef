//! Puts blocks of Markdown together, within a size. Text is cut before it is made inert, and never after.

use crate::units::number;

#[derive(Default)]
pub struct Document(Vec<String>);

impl Document {
    pub fn push(&mut self, block: impl Into<String>) {
        self.0.extend(Some(block.into()).filter(|block| !block.is_empty()));
    }

    /// Leaves the heading out if nothing stands under it.
    pub fn section(&mut self, title: &str, body: String) {
        if !body.is_empty() {
            self.0.extend([format!("### {title}"), body]);
        }
    }

    pub fn finish(self) -> String {
        self.0.join("\n\n")
    }
}

/// A section that opens on a click. `summary` is HTML.
pub fn collapsed(summary: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>")
    }
}

pub fn dotted(facts: impl IntoIterator<Item = String>) -> String {
    facts.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// As much of the text as renders to `max_bytes` bytes.
pub fn within(max_bytes: usize, text: &str, render: impl Fn(&str) -> String) -> String {
    let mut kept = text.floor_char_boundary(max_bytes);
    loop {
        let rendered = if kept == text.len() { render(text) } else { render(&format!("{}…", &text[..kept])) };
        if rendered.len() <= max_bytes || kept == 0 {
            return rendered;
        }
        kept = text.floor_char_boundary(kept * 3 / 4);
    }
}

/// The first items, as far as they fit in `max_bytes` bytes, and then a count of the rest.
pub fn joined(max_bytes: usize, separator: &str, mut items: impl ExactSizeIterator<Item = String>) -> String {
    let (mut kept, mut used) = (Vec::new(), 0);
    while let Some(item) = items.next() {
        used += item.len() + separator.len();
        if used > max_bytes {
            kept.push(format!("… and {} more", number(items.len() as u64 + 1)));
            break;
        }
        kept.push(item);
    }
    kept.join(separator)
}

pub fn bullets(max_bytes: usize, items: impl ExactSizeIterator<Item = String>) -> String {
    let list = joined(max_bytes, "\n- ", items);
    if list.is_empty() { list } else { format!("- {list}") }
}
