//! Secrets that are known only by the name that they are given.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::line::compile;
use crate::{Label, Secret, tokens, values};

pub const KEYWORDS: &str = "pass pwd secret token key credential auth";

const PASSWORD: &str = r"pass(?:word|wd|phrase)|(?:\b|_)pass|_pwd|;pwd";
const OTHER_SECRET: &str = r"secret|token|credentials?|(?:\b|_)auth|(?:api|access|private|signing|encryption|master|auth|license|app|secret|subscription)[_.-]?key";

/// A name with a secret's word in it, up to where its value starts. Of several such words, the last counts.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r#"(?xi) [\w-]* ( ({PASSWORD}) | {OTHER_SECRET} ) ([\w-]{{0,32}})
        (?: \\?["'] \]? )?
        # A type, as in `: &'static str =` or `string =`.
        (?: \s*:\s* (?:&(?:'static\s)?)? [\w.\[\]<>?]{{1,24}} \s | \s+string\s | \[\d*\] )?
        \s* ( [:?!=]?==?>? | [:,(>] | "\s+value= ) \s*"#
    ))
});

/// What may follow the word without changing what the name means.
static NEUTRAL_SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?i)^(?:[_-]?(?:\d+|key|base|value|str|string|hex|b64|base64|prod|production|live|dev))*$")
});

/// Suffixes with which a name is about a secret and does not hold one, as in `token_url`.
static OTHER_MEANING: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)^(?:or|[a-z]*ed|iz|s?$)|id$|hash|digest|sum|sha\d|name|ur[il]|path|file|type|addr|char|alphabet|regex|pattern|version|salt|format",
    )
});

static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"^(?:[bru@L]|r#+|\[\]byte\()?(?:"{1,3}((?:[^"\\]|\\.)+)"|'{1,3}([^']+)'|`([^`]+)`|\\"([^"\\]+)\\")"#)
});

static CONFIG_FILE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?xi) (?:^|/) (?: \.env[^/]* | \.(?:npm|pypi|net|yarn)rc | credentials | config | (?:docker|container)file[^/]* )$
        | \.(?:env|ya?ml|ini|cfg|cnf|conf|properties|sh|bash|zsh|service) (?:\.(?:j2|tpl|tmpl|dist|example|sample))?$",
    )
});

/// Whether a value without quotes is text, or may be code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Config,
    Other,
}

impl Syntax {
    pub fn of(path: &str) -> Self {
        if CONFIG_FILE.is_match(path.as_bytes()) { Self::Config } else { Self::Other }
    }
}

pub fn find(line: &str, syntax: Syntax, secrets: &mut Vec<Secret>) {
    if !NAME.is_match(line.as_bytes()) {
        return;
    }
    let mut from = 0;
    while let Some(groups) = NAME.captures_at(line.as_bytes(), from) {
        from = groups.get_match().end();
        let name = groups.get(1).map_or(from, |word| word.start())..from;
        let group = |number| groups.get(number).map_or(&[][..], |group| group.as_bytes());
        let (is_password, suffix, operator) = (!group(2).is_empty(), group(3), group(4));
        let is_exact = NEUTRAL_SUFFIX.is_match(suffix);
        if !is_exact && OTHER_MEANING.is_match(suffix) {
            continue;
        }
        let (Some(before), Some(rest)) = (line.get(..name.start), line.get(from..)) else { continue };
        let assignment = Assignment {
            before,
            name: line.get(name).unwrap_or_default(),
            operator,
            is_password,
            is_direct: is_exact && !matches!(operator, b"," | b"("),
        };
        if let Some((offset, value)) = assignment.secret(rest, syntax) {
            let kind = if is_password { "password" } else { "secret" };
            // Programs put a word such as `custom-headers` in a password's place, to mark another way to sign in.
            let is_marker =
                is_password && matches!(operator, b"==" | b"===" | b"!=" | b"!==") && values::is_two_words(value);
            let label =
                if is_marker { Label { public: true, ..Label::guessed("marker") } } else { Label::guessed(kind) };
            let label = (!tokens::is_example(value) && !values::is_sequence(value)).then_some(label);
            secrets.push(Secret { span: from + offset..from + offset + value.len(), label });
            from += offset + value.len();
        }
    }
}

struct Assignment<'a> {
    /// The line up to the secret's word.
    before: &'a str,
    /// From that word to the value.
    name: &'a str,
    operator: &'a [u8],
    is_password: bool,
    /// The name says that this is the secret itself, and the value is assigned to it, not passed next to it.
    is_direct: bool,
}

/// A longer value is data of another kind. The limit also keeps a huge line from being read once for each name in it.
const MAX_VALUE_BYTES: usize = 2048;

impl Assignment<'_> {
    /// The value at the start of `rest`, with its offset, if it is a secret.
    fn secret<'a>(&self, rest: &'a str, syntax: Syntax) -> Option<(usize, &'a str)> {
        let rest = &rest[..rest.floor_char_boundary(MAX_VALUE_BYTES)];
        if let Some(groups) = QUOTED.captures(rest.as_bytes()) {
            let span = groups.iter().flatten().last()?.range();
            let value = rest.get(span.clone())?;
            return self.fits(value).then_some((span.start, value));
        }
        self.unquoted(rest, syntax).filter(|value| self.fits(value)).map(|value| (0, value))
    }

    fn fits(&self, value: &str) -> bool {
        if value.contains(char::is_whitespace) {
            // Nearly always a message, or the code between two strings.
            let is_phrase = self.name.to_ascii_lowercase().starts_with("passphrase")
                && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ')
                && !value.contains("pass");
            return self.is_direct && is_phrase && values::is_password(value);
        }
        match (self.is_direct, self.is_password) {
            (true, true) => values::is_password(value) && (self.spells_password() || !values::is_words(value)),
            (true, false) => value.len() >= 10 && values::is_generated(value),
            (false, _) => value.len() >= 16 && values::is_random(value) && values::is_generated(value),
        }
    }

    /// Whether the name says "password" in full. `pass` alone may be a pass of a compiler or a renderer.
    fn spells_password(&self) -> bool {
        !self.name.contains("pass") || self.name.contains("passw") || self.name.contains("passp")
    }

    /// The value without quotes at the start of `rest`, unless it may be code.
    fn unquoted<'a>(&self, rest: &'a str, syntax: Syntax) -> Option<&'a str> {
        let is_name_part = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let lead = self.before.trim_end_matches(is_name_part);
        let is_tight = self.operator == b"=" && !self.name.contains(' ');
        let until = |ends: &str| rest.split(|c: char| c.is_whitespace() || ends.contains(c)).next().unwrap_or(rest);

        if self.operator == b">" {
            let value = until("<");
            return (lead.ends_with('<') && rest[value.len()..].starts_with("</")).then_some(value);
        }
        if !matches!(self.operator, b"=" | b":" | b":=" | b"?=") || rest.starts_with(['$', '"', '\'', '`', '{', '[']) {
            return None;
        }
        // The token of a status badge is made to be published.
        if lead.ends_with(".svg?") {
            return None;
        }
        // In a query, a connection string or a command.
        let is_option = self.before[lead.len()..].starts_with("--");
        if is_tight && (lead.ends_with([';', '?', '&']) || self.name.starts_with(';') || is_option) {
            return Some(until(";&\"'`\\),<")).filter(|value| is_literal(value));
        }
        let value = until("\"'`");
        let after = rest[value.len()..].trim_start();
        let ends_line = after.is_empty() || after.starts_with(['#', '\\']);
        if syntax == Syntax::Config {
            // YAML has aliases, anchors and tags, and a script can hold any code.
            let is_code = value.starts_with(['*', '&', '!', '(']) || value.ends_with([')', ',', ';', ']', '(']);
            return (!is_code && (ends_line || is_tight)).then_some(value);
        }
        let starts_line = matches!(lead.trim(), "" | "-" | "+" | "#" | "export" | "ENV");
        let is_variable = is_tight && !self.name.contains(char::is_lowercase);
        // After a colon, a capital starts the name of a type.
        let is_yaml = self.operator == b":" && !value.starts_with(char::is_uppercase);
        let is_text =
            (starts_line && ends_line && (is_yaml || (value.len() >= 16 && values::is_random(value)))) || is_variable;
        (is_text && is_literal(value)).then_some(value)
    }
}

/// Whether this reads as a literal even where it could be a name or an expression.
fn is_literal(value: &str) -> bool {
    let is_expression =
        value.contains(['(', ')', '[', ']', '<', '>', ',', ';', '{', '}', ':']) || value.starts_with(['&', '*']);
    let is_name = value.contains(['_', '.']) && !(value.len() >= 20 && values::is_random(value));
    !is_expression && !is_name && (values::has_digit(value) || values::is_random(value))
}
