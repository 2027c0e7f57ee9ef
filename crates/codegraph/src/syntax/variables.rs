//! Tracks variables, so that they are not taken for definitions of the same name, and their types where the text says.

use std::collections::HashMap;

use super::is_letter;
use crate::languages::Vocabulary;

const SEPARATORS: [char; 3] = ['.', ':', '\\'];
const MAX_TYPE_BYTES: usize = 200;

#[derive(Default)]
pub struct Variables<'a> {
    /// The variables of the outermost function being read, with the byte at which each comes into scope, and its type.
    locals: HashMap<&'a str, (usize, String)>,
    /// The types of fields and globals, without the `$` that PHP writes only in declarations.
    /// Empty where two of one name disagree.
    fields: HashMap<&'a str, String>,
}

impl<'a> Variables<'a> {
    pub fn add_local(&mut self, name: &'a str, from: usize, type_path: &str) {
        let (_, known) = self.locals.entry(name).or_insert((from, String::new()));
        if !type_path.is_empty() {
            type_path.clone_into(known);
        }
    }

    pub fn add_field(&mut self, name: &'a str, type_path: &str) {
        if !type_path.is_empty() {
            let known = self.fields.entry(name.trim_start_matches('$')).or_insert_with(|| type_path.to_owned());
            if known != type_path {
                known.clear();
            }
        }
    }

    pub fn leave_function(&mut self) {
        self.locals.clear();
    }

    /// The type, which may be empty, of a local variable that is in scope at this byte.
    pub fn local(&self, name: &str, at: usize) -> Option<&str> {
        self.locals.get(name).filter(|(from, _)| *from <= at).map(|(_, type_path)| type_path.as_str())
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name.trim_start_matches('$')).map(String::as_str).filter(|type_path| !type_path.is_empty())
    }
}

/// The path of the main type in a declaration such as `&mut Arc<shop::Cart>`. Empty if there is none.
pub fn declared_type(text: &str) -> String {
    let path = leading_path(text).map(|(parts, _)| parts.join("/"));
    path.filter(|path| !Vocabulary::InferredTypes.contains(path)).unwrap_or_default()
}

/// The path of the type that an expression such as `Cart()` or `Cart::new()` constructs. Empty for any other.
pub fn made_type(expression: &str) -> String {
    let Some((parts, last, rest)) = leading_name(expression) else { return String::new() };
    let is_type = |part: &str| part.starts_with(char::is_uppercase);
    match last {
        _ if is_type(last) && rest.trim_start().starts_with(['(', '{', '<']) => [parts, vec![last]].concat().join("/"),
        "new" | "default" if parts.last().is_some_and(|part| is_type(part)) => parts.join("/"),
        _ => String::new(),
    }
}

/// Splits an expression that starts with a name into the name's qualifiers, the name and the text after it.
pub fn leading_name(expression: &str) -> Option<(Vec<&str>, &str, &str)> {
    let (mut parts, rest) =
        leading_path(expression).filter(|_| expression.starts_with(|it| is_letter(it) || it == '&'))?;
    parts.pop().map(|last| (parts, last, rest))
}

/// The parts of the first path that is no wrapper and no lifetime, and what follows it.
fn leading_path(text: &str) -> Option<(Vec<&str>, &str)> {
    let mut rest = &text[..text.floor_char_boundary(MAX_TYPE_BYTES)];
    loop {
        let (before, from_path) = rest.split_at(rest.find(is_letter)?);
        let path;
        (path, rest) = from_path
            .split_at(from_path.find(|it| !is_letter(it) && !SEPARATORS.contains(&it)).unwrap_or(from_path.len()));
        let parts: Vec<_> = path.split(SEPARATORS).filter(|part| !part.is_empty()).collect();
        let is_lifetime = before.ends_with('\'') && !rest.starts_with('\'');
        let is_wrapper = |part: &&str| Vocabulary::TypeWrappers.contains(part) && (*part != "new" || parts.len() == 1);
        if !is_lifetime && !parts.iter().any(is_wrapper) {
            return Some((parts, rest));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::languages::Language;

    #[test]
    fn a_type_is_read_from_a_declaration() {
        let declared = [
            ("&'a mut Arc<shop::Cart>", "shop/Cart"),
            (": Cart | null", "Cart"),
            ("std::unique_ptr<Cart>", "Cart"),
            ("Vec<Cart>", "Vec"),
            ("auto", ""),
        ];
        for (text, expected) in declared {
            assert_eq!(declared_type(text), expected, "{text}");
        }
    }

    #[test]
    fn a_type_is_read_from_a_constructing_expression() {
        let made = [
            ("Arc::new(Cart::new(1))", "a.rs", "Cart"),
            ("new shop.Cart()", "a.ts", "shop/Cart"),
            ("&shop.cart{}", "a.go", "shop/cart"),
            ("shop.NewCart()", "a.go", "shop/Cart"),
            ("shop.Open()", "a.go", ""),
            ("[Cart()]", "a.py", ""),
            ("LIMIT", "a.py", ""),
        ];
        for (text, path, expected) in made {
            assert_eq!((Language::of(path).unwrap().made_type)(text), expected, "{text}");
        }
    }
}
