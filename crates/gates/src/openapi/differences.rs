//! The rules for one level of two schemas: what breaks there, and which inner schemas are to be compared next.

use super::documents::{Documents, Node};
use super::shape::{Parts, Shape, Types};
use super::{Direction, Result};
use crate::text::{quote, shorten};

/// `step` leads from the schema to the value that is meant, such as `.name` or `[]`, and is empty for the schema itself.
pub struct Change {
    pub step: String,
    pub what: String,
}

pub struct Inner<'a> {
    pub step: String,
    pub old: Vec<Node<'a>>,
    pub new: Vec<Node<'a>>,
}

#[derive(Default)]
pub struct Differences<'a> {
    pub changes: Vec<Change>,
    pub inner: Vec<Inner<'a>>,
}

#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub before: &'a Documents<'a>,
    pub after: &'a Documents<'a>,
    pub direction: Direction,
}

impl<'a> Level<'a> {
    /// Leaves out null, which belongs to the place where a schema is used.
    pub fn differences(self, old: &Shape<'a>, new: &Shape<'a>) -> Result<Differences<'a>> {
        self.after.budget.spend(old.weight + new.weight)?;
        let mut found = Differences::default();
        let [old_types, new_types] = [old, new].map(|shape| shape.types.without(Types::NULL));
        let (sent, taken) = self.direction.sent_and_taken(old_types, new_types);
        if !taken.covers(sent) {
            found.add("", format!("changed its type from {} to {}", old_types.describe(), new_types.describe()));
            return Ok(found);
        }
        let constraints = old.constraints.changes(&new.constraints, self.direction, sent);
        for change in self.values(old, new).into_iter().chain(constraints) {
            found.add("", change);
        }
        if sent.overlaps(Types::OBJECT) {
            self.properties(old, new, &mut found)?;
        }
        if sent.overlaps(Types::ARRAY) {
            found.descend("[]".to_owned(), &old.items, &new.items);
            for index in 0..old.leading_items.len().max(new.leading_items.len()) {
                let [old, new] = [old, new].map(|shape| shape.leading_items.get(&index).unwrap_or(&shape.items));
                found.descend(format!("[{index}]"), old, new);
            }
        }
        Ok(found)
    }

    fn values(self, old: &Shape, new: &Shape) -> Vec<String> {
        let (sent, Some(taken)) = self.direction.sent_and_taken(&old.values, &new.values) else { return Vec::new() };
        let Some(sent) = sent else {
            let list = quote(&taken.keys().map(String::as_str).collect::<Vec<_>>().join(", "));
            return vec![format!("is {} limited to {list}", self.word("now", "no longer"))];
        };
        let unknown = sent.keys().filter(|value| !taken.contains_key(*value));
        unknown.map(|value| self.unexpected(&quote(value))).collect()
    }

    fn properties(self, old: &Shape<'a>, new: &Shape<'a>, found: &mut Differences<'a>) -> Result<()> {
        let is_request = self.direction == Direction::Request;
        let step = |name: &str| format!(".{}", shorten(name));
        for (name, schemas) in &old.properties {
            if self.is_hidden(self.before, old, name)? {
                continue;
            }
            match new.properties.get(name) {
                Some(_) if self.is_hidden(self.after, new, name)? => {
                    found.add(&step(name), format!("is now {}", self.word("read-only", "write-only")));
                }
                Some(successors) => {
                    if !is_request && old.required.contains(name) && !new.required.contains(name) {
                        found.add(&step(name), "is now optional".to_owned());
                    }
                    found.descend(step(name), schemas, successors);
                }
                None if !is_request || new.is_closed => found.add(&step(name), "was removed".to_owned()),
                None if new.other_properties.is_empty() => {}
                None => found.descend(step(name), schemas, &new.other_properties),
            }
        }
        if is_request {
            for name in &new.required {
                let was_required = old.required.contains(name) && !self.is_hidden(self.before, old, name)?;
                if !was_required && !self.is_hidden(self.after, new, name)? {
                    let what =
                        if old.properties.contains_key(name) { "is now required" } else { "is new and required" };
                    found.add(&step(name), what.to_owned());
                }
            }
            if new.is_closed && !old.is_closed {
                found.add("", "no longer accepts other properties".to_owned());
            }
        } else {
            for name in old.required.difference(&new.required).filter(|name| !old.properties.contains_key(*name)) {
                found.add(&step(name), "is now optional".to_owned());
            }
        }
        if !old.is_closed && !new.is_closed {
            found.descend(".*".to_owned(), &old.other_properties, &new.other_properties);
        }
        Ok(())
    }

    /// Whether a property never travels in this direction.
    fn is_hidden(self, documents: &Documents<'a>, shape: &Shape<'a>, name: &str) -> Result<bool> {
        let mut parts = Parts::default();
        parts.add(documents, shape.properties.get(name).map_or(&[], Vec::as_slice))?;
        Ok(parts.is_set(self.word("readOnly", "writeOnly")))
    }

    /// The sentence for something that the writer may send and the reader does not accept.
    pub fn unexpected(self, thing: &str) -> String {
        format!("{} {thing}", self.word("no longer accepts", "may now be"))
    }

    pub fn word(self, for_requests: &'static str, for_responses: &'static str) -> &'static str {
        if self.direction == Direction::Request { for_requests } else { for_responses }
    }
}

impl<'a> Differences<'a> {
    fn add(&mut self, step: &str, what: String) {
        self.changes.push(Change { step: step.to_owned(), what });
    }

    fn descend(&mut self, step: String, old: &[Node<'a>], new: &[Node<'a>]) {
        if !old.is_empty() || !new.is_empty() {
            self.inner.push(Inner { step, old: old.to_vec(), new: new.to_vec() });
        }
    }
}
