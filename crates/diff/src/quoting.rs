//! The C-style quoting that git and GNU diff give to unusual file names.

use std::borrow::Cow;

const ESCAPES: [(u8, u8); 9] = [
    (b'a', 0x07),
    (b'b', 0x08),
    (b't', b'\t'),
    (b'n', b'\n'),
    (b'v', 0x0b),
    (b'f', 0x0c),
    (b'r', b'\r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

pub fn quote(name: &str) -> Cow<'_, str> {
    let is_special = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
    if !name.contains(is_special) && name.trim() == name {
        return name.into();
    }
    let mut quoted = String::from('"');
    for c in name.chars() {
        match ESCAPES.iter().find(|(_, byte)| char::from(*byte) == c) {
            Some((letter, _)) => quoted.extend(['\\', char::from(*letter)]),
            None if is_special(c) => quoted.push_str(&format!("\\{:03o}", u32::from(c))),
            None => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted.into()
}

/// The quoted name that `text` starts with, and what follows it.
pub fn unquote(text: &str) -> Option<(String, &str)> {
    let mut bytes = text.strip_prefix('"')?.bytes();
    let mut name = Vec::new();
    loop {
        name.push(match bytes.next()? {
            b'"' => return Some((String::from_utf8_lossy(&name).into_owned(), text.get(text.len() - bytes.len()..)?)),
            b'\\' => match bytes.next()? {
                first @ b'0'..=b'3' => {
                    u8::from_str_radix(str::from_utf8(&[first, bytes.next()?, bytes.next()?]).ok()?, 8).ok()?
                }
                escape => ESCAPES.iter().find(|(letter, _)| *letter == escape)?.1,
            },
            byte => byte,
        });
    }
}
