//! Makes an outline without a grammar. A definition is a block of indented lines, and a reference is a whole word.

use bstr::ByteSlice;

use super::{
    Definition, Kind, Outline, Qualifier, Reference, SourceLine, Usage, Visibility, first_word, is_name, words,
};
use crate::languages::{Language, other};

/// A definition whose end has not been reached.
struct Open {
    position: usize,
    indent: usize,
}

pub fn outline(source: &str, language: Language) -> Outline {
    let (mut outline, mut open) = (Outline::default(), Vec::<Open>::new());
    let lines = (1..).zip(source.lines()).filter(|(_, line)| !line.trim().is_empty());
    let (comments, lines): (Vec<(u32, &str)>, Vec<_>) = lines.partition(|(_, line)| (language.is_comment)(line.trim()));
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    for (at, &(number, line)) in lines.iter().enumerate() {
        let (code, indent) = (line.trim(), indent_of(line));
        let first = first_word(code.as_bytes()).and_then(|word| word.to_str().ok()).unwrap_or_default();
        let continues = other::continues_block(code, first);
        while open.pop_if(|it| it.indent > indent || (it.indent == indent && !continues)).is_some() {}
        open.iter().for_each(|it| outline.definitions[it.position].last = number);

        let found = other::declared(SourceLine { code: code.as_bytes(), is_outermost: indent == 0 });
        let found = found.and_then(|(name, kind)| Some((name.to_str().ok()?, kind, Visibility::Anywhere)));
        // Any outermost block is worth showing around a change, even if nothing can refer to it.
        let opens_block = lines.get(at + 1).is_some_and(|(_, next)| indent_of(next) > indent || next.trim() == "{");
        let block = (open.is_empty() && opens_block).then_some((first, Kind::Function, Visibility::Unnamed));
        let defined = found.or(block).filter(|(name, ..)| is_name(name));
        if let Some((name, kind, visibility)) = defined {
            let outer = open.last().map(|it| &outline.definitions[it.position]);
            let is_local = outer.is_some_and(|it| it.kind == Kind::Function && it.visibility != Visibility::Unnamed);
            let above = comments[..comments.partition_point(|(line, _)| *line < number)].iter().rev();
            let comment_lines = above.zip(1..).take_while(|((line, _), distance)| line + distance == number).count();
            let definition = Definition {
                name: name.into(),
                owner: outer.filter(|it| it.kind == Kind::Type).map(|it| it.name.clone()).unwrap_or_default(),
                kind,
                visibility: if is_local { Visibility::Local } else { visibility },
                first: number - comment_lines as u32,
                head: (number, number),
                last: number,
                is_test: false,
                is_implicit: false,
                is_prototype: false,
                is_constructor: false,
            };
            open.push(Open { position: outline.definitions.len(), indent });
            outline.definitions.push(definition);
        }
        let own = found.map(|(name, ..)| name);
        outline.references.extend(references(code, number).filter(|it| Some(&*it.name) != own));
    }
    outline
}

/// The words that stand where a call would, or that are spelt as no word of prose is.
fn references(code: &str, line: u32) -> impl Iterator<Item = Reference> {
    words(code.as_bytes()).filter_map(move |(at, word)| {
        let (before, name, after) = (code.get(..at)?, word.to_str().ok()?, code.get(at + word.len()..)?);
        let is_command = matches!(before, "" | "(") && !after.trim_start().starts_with(['=', ':', '.']);
        let is_call = is_command || after.starts_with('(');
        let has_parts = name.contains('_') || name.contains(char::is_uppercase);
        let usage = if is_call { Usage::Call } else { Usage::Mention };
        let reference = || Reference { name: name.into(), qualifier: Qualifier::Bare, line, usage, in_test: false };
        ((is_call || has_parts) && is_name(name)).then(reference)
    })
}
