//! The stored form of values and queue messages: the format version, a colon, and JSON or raw bytes. Counters are bare.

use std::ops::Deref;

use reviewfleet_backend::{Cell, Guard, Key, Transaction, Write};
use reviewfleet_domain::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::damage;

/// A new field with a default needs no new version. Any other change does, with a migration in [`decode`].
pub const FORMAT_VERSION: u32 = 1;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = encode_bytes(&[]);
    serde_json::to_writer(&mut bytes, value).expect("plain data can be serialised");
    bytes
}

/// About as many bytes as [`encode`] would give, without holding them.
pub fn size(value: &impl Serialize) -> u64 {
    struct Count(u64);
    impl std::io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut count = Count(0);
    serde_json::to_writer(&mut count, value).expect("plain data can be serialised");
    count.0
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(decode_bytes(bytes)?).map_err(|error| unreadable(&error.to_string()))
}

/// Encodes binary data, which JSON would make several times larger.
pub fn encode_bytes(bytes: &[u8]) -> Vec<u8> {
    [format!("{FORMAT_VERSION}:").as_bytes(), bytes].concat()
}

pub fn decode_bytes(bytes: &[u8]) -> Result<&[u8]> {
    let why = || if is_newer(bytes) { "it has a newer format; upgrade reviewfleet" } else { "it is damaged" };
    bytes.strip_prefix(&encode_bytes(&[])[..]).ok_or_else(|| unreadable(why()))
}

pub fn is_newer(bytes: &[u8]) -> bool {
    let version = bytes.iter().position(|&byte| byte == b':').and_then(|colon| number(&bytes[..colon]));
    version.is_some_and(|version| version > FORMAT_VERSION.into())
}

fn unreadable(why: &str) -> Error {
    Error::new(ErrorKind::Storage, format!("stored data cannot be read: {why}"))
}

pub fn counter(bytes: Option<&Vec<u8>>) -> i64 {
    bytes.and_then(|bytes| number(bytes)).unwrap_or(0)
}

pub fn number(bytes: &[u8]) -> Option<i64> {
    str::from_utf8(bytes).ok()?.parse().ok()
}

/// A value with the bytes that it was read from, which a later write can insist on.
#[derive(Clone, Debug, Default)]
pub struct Stored<T> {
    value: T,
    bytes: Vec<u8>,
}

impl<T: Serialize + DeserializeOwned> Stored<T> {
    pub fn new(value: T) -> Self {
        Self { bytes: encode(&value), value }
    }

    /// `None` if it is damaged.
    pub(crate) fn read(cell: &Cell, bytes: Vec<u8>) -> Result<Option<Self>> {
        Ok(damage::intact(cell, &bytes)?.map(|value| Self { value, bytes }))
    }

    /// A damaged value reads as the default, and the next write to it replaces the damage.
    pub(crate) fn read_or_default(cell: &Cell, bytes: Vec<u8>) -> Result<Self>
    where
        T: Default,
    {
        Ok(Self { value: damage::intact(cell, &bytes)?.unwrap_or_default(), bytes })
    }
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[derive(Default)]
pub(crate) struct Txn(pub Transaction);

impl Txn {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn guard(mut self, guard: Guard) -> Self {
        self.0.guards.push(guard);
        self
    }

    pub fn write(mut self, write: Write) -> Self {
        self.0.writes.push(write);
        self
    }

    pub fn if_still<'a, T: 'a>(self, cell: Cell, seen: impl Into<Option<&'a Stored<T>>>) -> Self {
        self.guard(Guard::Is(cell, seen.into().map(|seen| seen.bytes.clone())))
    }

    pub fn if_absent(self, cell: Cell) -> Self {
        self.guard(Guard::Is(cell, None))
    }

    pub fn put(self, cell: Cell, value: &impl Serialize) -> Self {
        self.write(Write::Put(cell, encode(value)))
    }

    pub fn set_counter(self, cell: Cell, value: i64) -> Self {
        self.write(Write::Put(cell, value.to_string().into_bytes()))
    }

    pub fn add(self, cell: Cell, amount: i64) -> Self {
        if amount == 0 { self } else { self.write(Write::Add(cell, amount)) }
    }

    pub fn remove(self, cell: Cell) -> Self {
        self.write(Write::Remove(cell))
    }

    pub fn keep(self, key: Key) -> Self {
        self.write(Write::Keep(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_with_the_remedy() {
        assert_eq!(decode::<u32>(&encode(&7)), Ok(7));
        assert!(decode::<u32>(b"2:7").unwrap_err().message.contains("upgrade"));
        assert!(![&b"1:{"[..], b"", b"7", b"x:7"].into_iter().any(is_newer));
    }
}
