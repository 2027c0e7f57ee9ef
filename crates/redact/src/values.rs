//! Judges whether a value could be a secret, from its characters alone.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::REDACTED;
use crate::line::compile;

/// Something that is filled in later, or that says where the secret is kept.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?x)
        \$\{ | \$\( | \{\{ | \{% | <% | \#\{ | \\\( | %\(\w+\) | \{[\w.:?!\[\]()'"]*\}
        | ^<.*>$ | ^\[.*\]$ | ^%\w+%$ | ^@\w+@$ | ^__\w+__$ | (?:^|[\W_])%[sdvq](?:$|[\W_])
        | \$[A-Z][A-Z0-9]*_[A-Z] | ^\$(?:[A-Z][A-Z0-9_]*|[A-Za-z_.:]+|\d)$
        | ^[a-z][a-z0-9+]*:// | ^(?:arn|urn|env|file|vault|secret|ref): | ^ENC[\[(]
        | ^(?:\.{1,2}|~)/ | ^/[a-z_.]{2,}/ | \.(?:json|ya?ml|pem|key|txt|toml|html|[jt]s|rs|py|p12|der)$"#,
    )
});

/// A version, or a digest such as lockfiles and password tables hold.
static VERSION_OR_HASH: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^(?:npm:|workspace:)?[~^<>=v]*\d+\.[\dx]|^(?:sha\d+|md5|h1)[-:=]|^\$(?:\d[a-z]?|argon2\w+|pbkdf2[\w-]*|scrypt)\$",
    )
});

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?xi)
        example | sample | placeholder | change.?(?:me|it|this) | replace | your | dummy | fake | redacted | insert
        | invalid | wrong | \.\.\. | … | ^(?:test|mock|todo|foo|bar|baz|some|not.?[ar]) | here$
        | ^(?:my|the|new|old|top|super)?[_-]?(?:pass(?:wor[dt]|wd|phrase)?|pwd|secret|token)[_-]?\d?$
        | ^(?:true|false|null|none|nil|undefined|empty|unset|string|required|optional|hidden|default|inherit|unknown
            |disabled|enabled|include|boolean|postgres|mysql|guest|admin|root|user(?:name)?)$",
    )
});

/// Words that make a value the name of a secret, as in `PASSWORD_FIELD = "user_password"`.
static SECRET_WORD: LazyLock<Regex> = LazyLock::new(|| compile("(?i)pass|pwd|secret|token|key|credential|auth"));

/// Filled with one character where the secret would be, as in `ghp_xxxxxxxx`.
pub fn is_blanked(value: &str) -> bool {
    let ends_in_one = value.as_bytes().last_chunk::<12>().is_some_and(|end| end.iter().all(|byte| *byte == end[0]));
    ends_in_one || ["xxxxxxxx", "XXXXXXXX", "0000000000000000", "****"].iter().any(|blank| value.contains(blank))
}

/// Whether the characters switch between lower case, upper case and digits more often than those of a name do.
pub fn is_random(value: &str) -> bool {
    let switches = value.as_bytes().windows(2).filter(|pair| {
        let (before, after) = (pair[0], pair[1]);
        (before.is_ascii_lowercase() && after.is_ascii_uppercase())
            || (before.is_ascii_alphabetic() && after.is_ascii_digit())
            || (before.is_ascii_digit() && after.is_ascii_alphabetic())
    });
    value.len() >= 8 && switches.count() * 6 >= value.len() && !is_words(value)
}

/// A short random text can happen to be pronounceable, but a placeholder has no digit right before a letter.
pub fn has_digits_within_words(value: &str) -> bool {
    value.contains(char::is_uppercase)
        && value.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic())
}

/// Whether someone typed this in place of a key, by counting or by going through the alphabet.
pub fn is_sequence(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    value.len() >= 16 && ["123456789", "abcdefghi", "a1b2c3d4e5", "1a2b3c4d5e"].iter().any(|run| value.contains(run))
}

/// Two words in lower case, joined by a hyphen.
pub fn is_two_words(value: &str) -> bool {
    let is_word = |part: &str| part.bytes().all(|byte| byte.is_ascii_lowercase()) && is_words(part);
    value.split_once('-').is_some_and(|(first, second)| is_word(first) && is_word(second))
}

pub fn is_hex(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn has_secret_word(name: &str) -> bool {
    SECRET_WORD.is_match(name.as_bytes())
}

/// Whether a program could have made this up: it is random, or has digits among letters that spell nothing.
pub fn is_generated(value: &str) -> bool {
    !is_placeholder(value) && (is_random(value) || (has_digit(value) && has_letter(value) && !is_words(value)))
}

/// Whether a person could have chosen this as a password.
pub fn is_password(value: &str) -> bool {
    let is_name = value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-.:/".contains(&byte));
    let is_label = value.starts_with(char::is_uppercase) || value.contains(['_', '.', ':', '/']);
    let names_something = is_words(value) && is_name && (is_label || has_secret_word(value));
    let is_translation = !value.is_ascii() && !has_digit(value);
    value.len() >= 6
        && (has_letter(value) || has_digit(value))
        && !is_placeholder(value)
        && !names_something
        && !is_translation
}

/// Whether the password part of a URL is a secret. It can hardly be anything else, so short words count too.
pub fn is_url_password(value: &str) -> bool {
    value.len() >= 4 && (has_letter(value) || has_digit(value)) && !is_placeholder(value)
}

pub fn has_digit(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
}

fn has_letter(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn is_placeholder(value: &str) -> bool {
    let bytes = value.as_bytes();
    value.contains(REDACTED)
        || is_blanked(value)
        || bytes.iter().all(|byte| *byte == bytes[0])
        || REFERENCE.is_match(bytes)
        || VERSION_OR_HASH.is_match(bytes)
        || (PLACEHOLDER.is_match(bytes) && !(value.len() >= 16 && is_random(value)))
}

/// Whether nearly all of it is words, in any style of name. A word has a vowel and no long run of consonants.
pub fn is_words(value: &str) -> bool {
    let (mut in_words, mut all) = (0, 0);
    let bytes = value.as_bytes();
    let continues = |before: &u8, after: &u8| {
        (before.is_ascii_alphabetic() && after.is_ascii_lowercase())
            || (before.is_ascii_uppercase() && after.is_ascii_uppercase())
    };
    for part in bytes.chunk_by(continues).filter(|part| part[0].is_ascii_alphanumeric()) {
        let mut consonant_runs = part.split(|letter| b"aeiouyAEIOUY".contains(letter));
        let has_vowel = consonant_runs.clone().nth(1).is_some();
        // In `HTTPServer` capitals run into a word, but so they do all over random text.
        let has_one_case = part.iter().skip(1).all(u8::is_ascii_lowercase) || part.iter().all(u8::is_ascii_uppercase);
        all += part.len();
        if part.len() >= 3 && has_vowel && has_one_case && consonant_runs.all(|run| run.len() <= 4) {
            in_words += part.len();
        }
    }
    in_words * 4 >= all * 3
}
