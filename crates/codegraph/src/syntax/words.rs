//! Looks at source without parsing it, about fifty times faster, to tell which files are worth parsing.

use bstr::ByteSlice;

use super::Family;

/// A keyword comes this early in its line, after modifiers such as `pub(crate) async unsafe`.
const MAX_MODIFIERS: usize = 5;

const IS_WORD_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// Everything that could be a name, with where it starts.
pub fn words(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let is_word = |byte: &u8| IS_WORD_BYTE[usize::from(*byte)];
    let mut end = 0;
    let all = std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(is_word)?;
        end = text[start..].iter().position(|byte| !is_word(byte)).map_or(text.len(), |length| start + length);
        Some((start, &text[start..end]))
    });
    all.filter(|(_, word)| !word[0].is_ascii_digit())
}

/// The name that a line seems to define.
pub fn declared_word(line: &[u8], family: Family) -> Option<&[u8]> {
    let code = line.trim_ascii();
    let is_outermost = !line.first()?.is_ascii_whitespace();
    let first_word = |text| words(text).next().map(|(_, word)| word);
    match code.first()? {
        b'#' | b'}' if family == Family::C => {
            return first_word(code.strip_prefix(b"#define").or(code.strip_prefix(b"}").filter(|_| is_outermost))?);
        }
        first if !IS_WORD_BYTE[usize::from(*first)] => return None,
        _ if family == Family::Go && code.starts_with(b"func (") => return first_word(&code[code.find_byte(b')')?..]),
        _ => {}
    }

    let mut follows_keyword = false;
    let start = &code[..code.iter().position(|byte| matches!(byte, b'=' | b'.' | b'"')).unwrap_or(code.len())];
    for (at, word) in words(start).take(MAX_MODIFIERS + 2) {
        let is_keyword = is_keyword(word, family, is_outermost);
        if follows_keyword && !is_keyword {
            // In C, `struct name` also starts variables and functions.
            if family != Family::C || matches!(code[at + word.len()..].trim_ascii().first(), None | Some(b'{' | b':')) {
                return Some(word);
            }
            break;
        }
        follows_keyword = is_keyword;
    }

    if matches!(family, Family::Python | Family::Go | Family::Rust) && !is_outermost && !code[0].is_ascii_uppercase() {
        return None;
    }
    // As in `exports.name = function`.
    let may_have_dots =
        family == Family::Script && is_outermost && code.find_byteset("(=").is_some_and(|at| code[at] == b'=');
    let ends_head = |byte: &u8| matches!(byte, b'(' | b'=' | b'"') || (*byte == b'.' && !may_have_dots);
    let (head, rest) = code.split_at(code.iter().position(ends_head)?);
    let (first, (at, last)) = (first_word(head)?, words(head).last()?);
    let is_statement = matches!(first, b"return" | b"new" | b"else" | b"throw" | b"await" | b"case" | b"yield");
    match (rest[0], family) {
        _ if is_statement => None,
        (b'(', Family::Script) => (at > 0 || code.ends_with(b"{")).then_some(last),
        (b'(', Family::Java | Family::C) => (is_outermost || head[..at].contains(&b' ')).then_some(last),
        (b'=', Family::Python | Family::Go) => (is_outermost || first[0].is_ascii_uppercase()).then_some(first),
        (b'=', _) => (is_outermost || last[0].is_ascii_uppercase() || rest.contains_str("=>")).then_some(last),
        _ => None,
    }
}

fn is_keyword(word: &[u8], family: Family, is_outermost: bool) -> bool {
    match family {
        Family::Rust => matches!(
            word,
            b"fn" | b"struct" | b"enum" | b"union" | b"trait" | b"type" | b"const" | b"static" | b"macro_rules"
        ),
        Family::Go => is_outermost && matches!(word, b"func" | b"type" | b"const" | b"var"),
        Family::Python => matches!(word, b"def" | b"class"),
        Family::Script if matches!(word, b"const" | b"let" | b"var") => is_outermost,
        Family::Script => matches!(word, b"function" | b"class" | b"interface" | b"type" | b"enum"),
        Family::Java => matches!(word, b"class" | b"interface" | b"enum" | b"record"),
        Family::C => matches!(word, b"class" | b"struct" | b"enum" | b"union"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_hints_at_what_it_defines() {
        let cases = [
            (Family::Rust, "    pub(crate) const fn total(&self) {", "total"),
            (Family::Rust, "    // the type of a cart", ""),
            (Family::Go, "func (c *Cart) Total() int {", "Total"),
            (Family::Python, "    async def total(self):", "total"),
            (Family::Python, "LIMIT: int = 3", "LIMIT"),
            (Family::Python, "    count = total(cart)", ""),
            (Family::Script, "export const total = (cart) => {", "total"),
            (Family::Script, "  total(cart: Cart): number {", "total"),
            (Family::Script, "  total(cart);", ""),
            (Family::Java, "  public List<Item> items(int count) {", "items"),
            (Family::Java, "    return items(1);", ""),
            (Family::C, "struct cart *cart_new(void);", "cart_new"),
            (Family::C, "} cart_t;", "cart_t"),
            (Family::C, "#define LIMIT 3", "LIMIT"),
        ];
        for (family, line, expected) in cases {
            assert_eq!(declared_word(line.as_bytes(), family).unwrap_or_default().as_bstr(), expected, "{line}");
        }
    }
}
