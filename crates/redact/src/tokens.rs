//! Secrets that are known by their format. The formats are the rows of `formats.toml`, which explains the fields.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;
use serde::Deserialize;

use crate::line::compile;
use crate::{Label, Secret, values};

pub static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        formats: Vec<Format>,
    }
    toml::from_str::<File>(include_str!("formats.toml")).expect("the formats parse").formats
});

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Format {
    kind: String,
    pub keywords: String,
    pattern: String,
    check: Option<Check>,
    alone: bool,
    guessed: bool,
    public: bool,
    /// Compiled when a line first needs it, since most changes need few.
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Check {
    Random,
    Generated,
    NotWords,
    NotHex,
    UrlPassword,
}

impl Check {
    fn accepts(self, value: &str) -> bool {
        match self {
            Self::Random => values::is_random(value),
            Self::Generated => values::is_generated(value),
            Self::NotWords => !values::is_words(value) || values::has_digits_within_words(value),
            Self::NotHex => !values::is_hex(value),
            Self::UrlPassword => values::is_url_password(value),
        }
    }
}

/// The start of the line, a separator, or an escape such as `\n` or `%20`.
const BOUNDARY: &str = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2})";

/// Parts of the keys that vendors print in their documentation.
const EXAMPLES: [&str; 10] = [
    "EXAMPLE",
    // GitHub's REST guide.
    "16C7e42F292c6912E7710c838347Ae178B4a",
    // Stripe's API reference.
    "4eC39HqLyjWDarjtT1zdp7dc",
    "BQokikJOvBiI2HlWgH4olfQ2",
    // Azure's storage emulator.
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1",
    // Google Cloud's guide to API keys.
    "DaGmWKa4JsXZ-HjGw7ISLn_3namBGewQe",
    // The signature on the front page of jwt.io.
    "SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV",
    // MDN's page on the Authorization header.
    "YWxhZGRpbjpvcGVuc2VzYW1l",
    // RFC 7617 and RFC 7519.
    "QWxhZGRpbjpvcGVuIHNlc2FtZQ",
    "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1",
];

pub fn is_example(secret: &str) -> bool {
    EXAMPLES.iter().any(|example| secret.contains(example))
}

impl Format {
    /// Adds the matches of this format.
    pub fn find(&'static self, line: &str, secrets: &mut Vec<Secret>) {
        let pattern = self.compiled.get_or_init(|| compile(&format!("{BOUNDARY}({})", self.pattern)));
        if !pattern.is_match(line.as_bytes()) {
            return;
        }
        let label = Label { kind: &self.kind, certain: !self.guessed, public: self.public };
        let mut from = 0;
        while let Some(found) =
            pattern.captures_at(line.as_bytes(), from).and_then(|groups| groups.iter().flatten().last())
        {
            from = found.end();
            let secret = line.get(found.range()).unwrap_or_default();
            if self.check.is_none_or(|check| check.accepts(secret))
                && (!self.alone || is_alone(line.as_bytes(), found.range()))
                && !values::is_blanked(secret)
            {
                secrets.push(Secret { span: found.range(), label: (!is_example(secret)).then_some(label) });
            }
        }
    }
}

/// Whether the span is not part of a longer run of base64, in either of its alphabets.
fn is_alone(line: &[u8], span: Range<usize>) -> bool {
    let joins = |byte: &u8| b"+/_-".contains(byte);
    !line[..span.start].last().is_some_and(joins)
        && !line.get(span.end).is_some_and(|byte| joins(byte) || byte.is_ascii_alphanumeric() || *byte == b'=')
}
