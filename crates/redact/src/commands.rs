//! Passwords and tokens among the arguments of a command.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet, RegexSetBuilder};

use crate::line::compile;
use crate::{Label, Secret, tokens, values};

/// How far before an option its program is looked for, in each of how many lines.
const MAX_COMMAND_BYTES: usize = 1_000;
const MAX_COMMAND_LINES: usize = 20;

/// Where an argument starts, in a shell or in a list of strings.
const START: &str = r#"(?:^|[\s"'])"#;
/// From an option to its value.
const GAP: &str = r#"(?:=| +|["'], *)"#;
const VALUE: &str = r#"(?:"([^"]+)"|'([^']+)'|([^\s"'`;&|\\(),-][^\s"'`;&|\\),]*))"#;
/// `user:password`, quoted as a whole or in parts.
const PAIR: &str = r#"(?:"[^\s:"]*:([^"]+)"|'[^\s:']*:([^']+)'|[^\s:]*:{VALUE})"#;

struct Rule {
    /// What must come earlier in the same command. If empty, the option says enough by itself.
    programs: &'static str,
    /// The secret is the last group that matched.
    option: &'static str,
    check: fn(&str) -> bool,
}

const fn rule(programs: &'static str, option: &'static str, check: fn(&str) -> bool) -> Rule {
    Rule { programs, option, check }
}

const RULES: &[Rule] = &[
    rule("curl", "(?:-[a-zA-Z]{0,5}[uU]{GAP}?|--(?:proxy-)?user{GAP}){PAIR}", is_argument),
    // Some services take a key in place of the user's name.
    rule("curl", r#"(?:-u|--user){GAP}["']?([\w.-]{16,}):[xX]?(?:["'\s]|$)"#, is_token),
    // A hunk may show this line of a long command and not its program. `docker run` has `-u user:group`.
    rule("", r"(?:-u|--user|--auth){GAP}{PAIR}", is_token),
    rule(r"mysql\w*|mariadb[\w-]*|sshpass|7za?|unrar", "-p{VALUE}", is_argument),
    rule(
        r"sshpass|mongo(?:sh|dump|restore|import|export)?|(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login",
        "-p{GAP}{VALUE}",
        is_argument,
    ),
    rule("(?:redis|valkey)-cli", "-a{GAP}{VALUE}", is_argument),
    rule("sqlcmd|bcp|zip|unzip|ipmitool|mosquitto_[ps]ub", "-P{GAP}{VALUE}", is_argument),
    rule("ldap(?:search|add|modify|delete|passwd|whoami)", "-w{GAP}{VALUE}", is_argument),
    rule("smbclient|rpcclient", r#"-U{GAP}["']?[^\s%]+%{VALUE}"#, is_argument),
    rule("openssl", r#"(?:-pass(?:in|out|word)?{GAP}["']?pass:|-k +){VALUE}"#, is_argument),
    rule("htpasswd", r"-[a-zA-Z]*b[a-zA-Z]* +(?:[^\s-]\S* +){1,2}{VALUE}", is_argument),
    rule(
        r"mysql\w*|mariadb[\w-]*|mongo\w*|wget|login|helm|keytool|jarsigner|redis-server|gpg",
        "(?:--(?:(?:http-|ftp-)?password|passphrase|requirepass)|-(?:src|dest)?(?:store|key)pass){GAP}{VALUE}",
        is_argument,
    ),
    rule("", r"--?(?:[a-z]+[.-]){0,3}(?i:password|passwd|passphrase){GAP}{VALUE}", is_unlike_prose),
    rule("", r"--(?:[a-z]+[.-]){0,3}(?:pass|token|secret|(?:api|access|secret)-?key){GAP}{VALUE}", is_token),
    rule("", r#"--from-literal{GAP}["']?[\w.-]+={VALUE}"#, is_token),
    rule("", r#"--from-literal{GAP}["']?[\w.-]*(?i:password|passwd)={VALUE}"#, is_argument),
    rule("", r"echo +(?:-n +)?{VALUE} *\| *(?:sudo -S|[^|]{0,200}--password-stdin)", is_argument),
    rule("", r"echo +{PAIR} *\| *(?:sudo +)?chpasswd", is_argument),
];

/// Options that only speak of a password, and those that are not `-p` with a value.
static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"^[\s"']?--?(?:(?:no|ask|skip|prompt|show|reset|use)-|(?:print0?|parallel|path|perm|prune|pthread|port)$)"#,
    )
});
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| compile(r"&&|\|\||\s\|\s|;\s"));

struct Compiled {
    /// Tells in one pass which of the options are on a line.
    any: RegexSet,
    /// The programs and the option of each rule.
    rules: Vec<(Regex, Regex)>,
}

static COMPILED: LazyLock<Compiled> = LazyLock::new(|| {
    let expand = |rule: &Rule| {
        START.to_owned() + &rule.option.replace("{PAIR}", PAIR).replace("{VALUE}", VALUE).replace("{GAP}", GAP)
    };
    let both = |rule: &Rule| (compile(&format!(r#"\b(?:{})(?:\.exe)?[\s"']"#, rule.programs)), compile(&expand(rule)));
    let any = RegexSetBuilder::new(RULES.iter().map(expand)).unicode(false).build();
    Compiled { any: any.expect("built-in patterns are valid"), rules: RULES.iter().map(both).collect() }
});

/// Nearly every line lacks these, which is far quicker to tell than that no rule matches.
static WORTH_TRYING: LazyLock<Regex> = LazyLock::new(|| compile(&format!("{START}--?[a-zA-Z]|chpasswd")));

/// `above` has the lines before this one, where the command may begin.
pub fn find(line: &str, above: &[&str], secrets: &mut Vec<Secret>) {
    if !WORTH_TRYING.is_match(line.as_bytes()) {
        return;
    }
    for position in COMPILED.any.matches(line.as_bytes()) {
        let (rule, (programs, option)) = (&RULES[position], &COMPILED.rules[position]);
        for groups in option.captures_iter(line.as_bytes()) {
            let (whole, Some(found)) = (groups.get_match(), groups.iter().flatten().last()) else { continue };
            let value = line.get(found.range()).unwrap_or_default();
            if (rule.check)(value)
                && !SWITCH.is_match(whole.as_bytes())
                && (rule.programs.is_empty() || is_run_by(programs, &line.as_bytes()[..=whole.start()], above))
            {
                let label = (!tokens::is_example(value)).then_some(Label::guessed("password in a command"));
                secrets.push(Secret { span: found.range(), label });
            }
        }
    }
}

/// Whether the command that `before` ends in names one of the programs.
fn is_run_by(programs: &Regex, before: &[u8], above: &[&str]) -> bool {
    let continued = above.iter().rev().take_while(|line| line.trim_end().ends_with(['\\', '`', '^']));
    for part in [before].into_iter().chain(continued.map(|line| line.as_bytes())).take(MAX_COMMAND_LINES) {
        let part = &part[part.len().saturating_sub(MAX_COMMAND_BYTES)..];
        let start = SEPARATOR.find_iter(part).last().map(|separator| separator.end());
        if programs.is_match(&part[start.unwrap_or(0)..]) {
            return true;
        }
        if start.is_some() {
            break;
        }
    }
    false
}

/// Whether the argument of a password option is a secret. Nearly any is, but a short number is a port, since `-p` also
/// sets that.
fn is_argument(value: &str) -> bool {
    let is_port = value.split([':', '.']).all(|part| part.len() <= 5 && part.bytes().all(|byte| byte.is_ascii_digit()));
    let is_variable = value.starts_with(['$', '<', '{', '[']) && !values::is_random(value);
    let is_name = values::is_words(value) && values::has_secret_word(value) && !values::has_digit(value);
    values::is_url_password(value) && !is_port && !is_variable && !is_name
}

/// A stricter check for options of unknown programs, since documentation can put any word after the name of an option.
fn is_unlike_prose(value: &str) -> bool {
    is_argument(value)
        && values::is_password(value)
        && !value.contains([' ', '('])
        && (values::has_digit(value) || values::is_random(value))
}

fn is_token(value: &str) -> bool {
    value.len() >= 12 && is_argument(value) && values::is_random(value) && !value.contains([' ', '(', ':'])
}
