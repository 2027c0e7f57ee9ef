//! Bounds the time and memory of one comparison, since a few references can describe exponentially many schemas.

use std::cell::Cell;

use serde_json::Value;

use super::{Failure, Result};

const BASE_STEPS: usize = 500_000;
const STEPS_PER_BYTE: usize = 20;
const MAX_STEPS: usize = 40_000_000;

/// A step is about one lookup, or this many bytes read or kept.
const BYTES_PER_STEP: usize = 16;

#[derive(Default)]
pub struct Budget {
    bytes_read: Cell<usize>,
    steps: Cell<usize>,
}

impl Budget {
    /// A larger contract is allowed more work, and reading it is work too.
    pub fn read(&self, bytes: usize) -> Result<()> {
        self.bytes_read.set(self.bytes_read.get().saturating_add(bytes));
        self.spend(bytes / 4)
    }

    pub fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        let allowed = self.bytes_read.get().saturating_mul(STEPS_PER_BYTE).saturating_add(BASE_STEPS).min(MAX_STEPS);
        if self.steps.get() > allowed { Err(Failure::TooComplex) } else { Ok(()) }
    }

    pub fn spent(&self) -> usize {
        self.steps.get()
    }

    pub fn spend_on_text(&self, text: &str) -> Result<()> {
        self.spend(1 + text.len() / BYTES_PER_STEP)
    }

    /// Pays for looking `depth` levels into a value.
    pub fn spend_on_value(&self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::String(text) => self.spend_on_text(text),
            Value::Array(items) if depth > 0 => items.iter().try_for_each(|item| self.spend_on_value(item, depth - 1)),
            Value::Object(entries) if depth > 0 => entries.iter().try_for_each(|(key, value)| {
                self.spend_on_text(key)?;
                self.spend_on_value(value, depth - 1)
            }),
            _ => Ok(()),
        }?;
        self.spend(1)
    }
}
