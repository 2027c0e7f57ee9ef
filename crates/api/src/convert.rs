//! Converts between the domain's types and their wire form. `messages.rs` lists the pairs.

use reviewfleet_domain::report::SetAside;
use reviewfleet_domain::{Error, ErrorKind, Result};

/// The wire form of a `T`.
pub trait Wire<T> {
    fn write(value: &T) -> Self;
    /// Fails on an unknown or unspecified enum value, and on a missing message that `T` requires.
    fn read(&self) -> Result<T>;
}

/// A generated enum, whose values travel as numbers.
pub trait WireEnum: TryFrom<i32> + Into<i32> {
    type Word;
    fn of(word: Self::Word) -> Self;
    fn word(self) -> Option<Self::Word>;
}

pub fn to_wire<W: Wire<T>, T>(value: &T) -> W {
    W::write(value)
}

pub fn from_wire<T>(wire: &impl Wire<T>) -> Result<T> {
    wire.read()
}

pub fn word_to_wire<W: WireEnum>(word: W::Word) -> i32 {
    W::of(word).into()
}

/// `None` for a value that is unspecified or unknown.
pub fn word_from_wire<W: WireEnum<Word = T>, T>(number: i32) -> Option<T> {
    W::try_from(number).ok()?.word()
}

pub(crate) fn unreadable(problem: &str) -> Error {
    Error::input(format!("a message cannot be read ({problem}); upgrade the older of client and server"))
}

/// Implements [`Wire`] from an expression for each direction.
macro_rules! wire {
    ($type:ty => $wire:ty, |$value:ident| $write:expr, |$message:ident| $read:expr) => {
        impl $crate::convert::Wire<$type> for $wire {
            fn write($value: &$type) -> Self {
                $write
            }
            fn read(&self) -> reviewfleet_domain::Result<$type> {
                let $message = self;
                $read
            }
        }
    };
}
pub(crate) use wire;

macro_rules! unchanged {
    ($($type:ty),*) => { $(wire!($type => $type, |value| value.to_owned(), |wire| Ok(wire.to_owned()));)* };
}

unchanged!(bool, u32, u64, i64, f64, String, Option<u32>, Option<u64>, Option<String>);
// The JSON report has no infinity, so an infinite cap counts as no cap here too.
wire!(Option<f64> => Option<f64>, |value| value.filter(|n| n.is_finite()), |wire| Ok(wire.filter(|n| n.is_finite())));
wire!(ErrorKind => String, |kind| kind.to_string(), |name| parse(name));
wire!(Option<SetAside> => Option<String>, |kind| kind.map(|kind| kind.to_string()), |name| {
    name.as_deref().map(parse).transpose()
});

fn parse<T: std::str::FromStr>(name: &str) -> Result<T> {
    name.parse().map_err(|_| unreadable(&format!("unknown variant `{name}`")))
}

impl<T, W: Wire<T>> Wire<Vec<T>> for Vec<W> {
    fn write(values: &Vec<T>) -> Self {
        values.iter().map(W::write).collect()
    }

    fn read(&self) -> Result<Vec<T>> {
        self.iter().map(W::read).collect()
    }
}
