//! The C-style quoting that git and GNU diff give to unusual file names.

use std::borrow::Cow;

use gix_quote::ansi_c;

/// Unlike `ansi_c::quote`, this keeps letters beyond ASCII readable, and quotes a name that starts or ends in a space.
pub fn quote(name: &str) -> Cow<'_, str> {
    let is_special = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
    if !name.contains(is_special) && name.trim() == name {
        return name.into();
    }
    let escaped = |c: char| {
        let quoted = ansi_c::quote([c as u8][..].into()).to_string();
        if is_special(c) { quoted[1..quoted.len() - 1].to_owned() } else { c.to_string() }
    };
    format!("\"{}\"", name.chars().map(escaped).collect::<String>()).into()
}

/// The quoted name that `text` starts with, and what follows it.
pub fn unquote(text: &str) -> Option<(String, &str)> {
    let (name, length) = text.starts_with('"').then(|| ansi_c::undo(text.into()))?.ok()?;
    Some((String::from_utf8_lossy(&name).into_owned(), text.get(length..)?))
}
