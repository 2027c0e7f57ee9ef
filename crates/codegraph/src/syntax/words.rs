//! Looks at source without parsing it, about fifty times faster, to tell which files are worth parsing.

use bstr::ByteSlice;

use crate::languages::Language;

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

pub fn first_word(text: &[u8]) -> Option<&[u8]> {
    words(text).next().map(|(_, word)| word)
}

/// The name that a line seems to define.
pub fn declared_word(line: &[u8], language: Language) -> Option<&[u8]> {
    (language.declared_word)(SourceLine { code: line.trim_ascii(), is_outermost: !line.first()?.is_ascii_whitespace() })
}

/// A line that has not been parsed. Each language picks from its methods the forms that a definition can take.
#[derive(Clone, Copy)]
pub struct SourceLine<'a> {
    /// The line without the space around it.
    pub code: &'a [u8],
    /// Whether it is not indented.
    pub is_outermost: bool,
}

impl<'a> SourceLine<'a> {
    /// The line, unless it is indented and starts in lower case, as the assignment of a local variable does.
    pub fn if_global(self) -> Option<Self> {
        (self.is_outermost || self.code.first()?.is_ascii_uppercase()).then_some(self)
    }

    /// The name in `class Name`.
    pub fn after_keyword(self, keywords: &[&str]) -> Option<&'a [u8]> {
        self.split_after_keyword(keywords).map(|(name, _)| name)
    }

    /// The name in `class Name`, and the text after it.
    pub fn split_after_keyword(self, keywords: &[&str]) -> Option<(&'a [u8], &'a [u8])> {
        let is_keyword = |word: &[u8]| keywords.iter().any(|keyword| keyword.as_bytes() == word);
        let start = words(self.split_before(b"=.\"")?.0).take(MAX_MODIFIERS + 2);
        let (at, name) = start.skip_while(|(_, word)| !is_keyword(word)).find(|(_, word)| !is_keyword(word))?;
        Some((name, &self.code[at + name.len()..]))
    }

    /// The name in `val Name`, unless it seems to be that of a local variable.
    pub fn constant_after(self, keywords: &[&str]) -> Option<&'a [u8]> {
        self.after_keyword(keywords).filter(|name| self.is_outermost || name[0].is_ascii_uppercase())
    }

    /// The name in `Type name(` or in `Type NAME = value`.
    pub fn after_type(self) -> Option<&'a [u8]> {
        let function = self.before_bracket().filter(|(before, _)| self.is_outermost || before.contains(&b' '));
        function.map(|(_, name)| name).or_else(|| self.assigned_last(false))
    }

    /// The text before the name in `name(`, and the name.
    pub fn before_bracket(self) -> Option<(&'a [u8], &'a [u8])> {
        words(self.head(b'(', false)?).last().map(|(at, name)| (&self.code[..at], name))
    }

    /// The name in `name: Type = value`.
    pub fn assigned_first(self) -> Option<&'a [u8]> {
        first_word(self.head(b'=', false)?)
    }

    /// The name in `Type name = value`, if it seems to be a global, a constant or a closure.
    pub fn assigned_last(self, may_have_dots: bool) -> Option<&'a [u8]> {
        let (at, name) = words(self.head(b'=', may_have_dots)?).last()?;
        (self.is_outermost || name[0].is_ascii_uppercase() || self.code[at..].contains_str("=>")).then_some(name)
    }

    /// The text before `end`, unless other punctuation comes first or the line is a statement such as `return`.
    fn head(self, end: u8, may_have_dots: bool) -> Option<&'a [u8]> {
        let (head, rest) = self.split_before(if may_have_dots { b"(=\"" } else { b"(=\"." })?;
        let is_statement =
            |word: &[u8]| matches!(word, b"return" | b"new" | b"else" | b"throw" | b"await" | b"case" | b"yield");
        (*rest.first()? == end && !is_statement(first_word(head)?)).then_some(head)
    }

    /// Splits the line before the first of these bytes. `None` if it does not start with a word, as a comment does not.
    fn split_before(self, ends: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
        let end = || self.code.iter().position(|byte| ends.contains(byte)).unwrap_or(self.code.len());
        IS_WORD_BYTE[usize::from(*self.code.first()?)].then(|| self.code.split_at(end()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_hints_at_what_it_defines() {
        let cases = [
            ("a.rs", "    pub(crate) const fn total(&self) {", "total"),
            ("a.rs", "    // the type of a cart", ""),
            ("a.go", "func (c *Cart) Total() int {", "Total"),
            ("a.py", "    async def total(self):", "total"),
            ("a.py", "LIMIT: int = 3", "LIMIT"),
            ("a.py", "    count = total(cart)", ""),
            ("a.ts", "export const total = (cart) => {", "total"),
            ("a.ts", "  total(cart: Cart): number {", "total"),
            ("a.ts", "  total(cart);", ""),
            ("a.java", "  public List<Item> items(int count) {", "items"),
            ("a.java", "    return items(1);", ""),
            ("a.c", "struct cart *cart_new(void);", "cart_new"),
            ("a.kt", "    private fun Cart.total(): Int {", "total"),
            ("a.rb", "  def self.total(cart)", "total"),
            ("a.rb", "class Shop::Cart < Base", "Cart"),
            ("a.lua", "function shop.total(cart)", "total"),
            ("a.dart", "  if (total(cart)) {", ""),
            ("a.c", "} cart_t;", "cart_t"),
            ("a.c", "#define LIMIT 3", "LIMIT"),
        ];
        for (path, line, expected) in cases {
            let language = Language::of(path).unwrap();
            assert_eq!(declared_word(line.as_bytes(), language).unwrap_or_default().as_bstr(), expected, "{line}");
        }
    }
}
