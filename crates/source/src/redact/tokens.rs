//! Secrets that are known by their format.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;

use super::line::compile;
use super::{Label, Secret, private_keys, values};

pub struct Format {
    kind: &'static str,
    /// Separated by spaces. The pattern is tried only on lines that hold one, in either case.
    pub keywords: &'static str,
    /// The secret is the group that matched, or the whole if there is none.
    pattern: &'static str,
    /// Whether a match is a secret, where ordinary text can have the same shape.
    check: fn(&str) -> bool,
    certain: bool,
}

const fn format(kind: &'static str, keywords: &'static str, pattern: &'static str) -> Format {
    Format { kind, keywords, pattern, check: |_| true, certain: true }
}

impl Format {
    const fn when(self, check: fn(&str) -> bool) -> Self {
        Self { check, ..self }
    }

    const fn guessed(self) -> Self {
        Self { certain: false, ..self }
    }
}

/// Where two match, the earlier names the secret.
pub const FORMATS: &[Format] = &[
    format("AWS access key", "akia asia abia acca", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    format(
        "AWS secret key",
        "secret",
        r#"(?i:(?:aws_?secret_?(?:access_?)?|secret_?access_?)key)["'\s:=>]{1,8}([A-Za-z0-9/+]{40,})"#,
    )
    .when(values::is_random),
    format(
        "GitHub token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9]{20,}_\w{20,}",
    ),
    format(
        "GitLab token",
        "glpat- gldt- glrt- glptt- glcbt- glsoat- gloas- glagent- gr1348941",
        r"(?:gl(?:pat|dt|rt|ptt|cbt|soat|oas|agent)-|GR1348941)[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?",
    )
    .when(values::is_not_words),
    format("Slack token", "xox xapp-", r"(?:xoxe\.)?(?:xox[abeoprs]|xapp)-\d+-[A-Za-z0-9-]{10,}"),
    format(
        "Slack webhook",
        "hooks.slack.com",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(?:[A-Z0-9]+/){2,3}([A-Za-z0-9]{20,})",
    ),
    format("Discord webhook", "/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{50,})"),
    format("Anthropic API key", "sk-ant-", r"sk-ant-[\w-]{20,}").when(values::is_not_words),
    format("OpenRouter API key", "sk-or-", r"sk-or-v1-[A-Za-z0-9]{32,}"),
    format("OpenAI API key", "sk-", r"sk-(?:(?:proj|svcacct|admin|None)-[\w-]{20,}|[A-Za-z0-9]{32,})")
        .when(values::is_not_words),
    format("Groq API key", "gsk_", r"gsk_[A-Za-z0-9]{48,}"),
    format("xAI API key", "xai-", r"xai-[A-Za-z0-9]{60,}"),
    format("Perplexity API key", "pplx-", r"pplx-[A-Za-z0-9]{40,}"),
    format("Replicate token", "r8_", r"r8_[A-Za-z0-9]{37,}"),
    format("Hugging Face token", "hf_ api_org_", r"(?:hf|api_org)_[A-Za-z0-9]{30,}").when(values::is_not_words),
    format("Google API key", "aiza", r"(AIza[\w-]{35})(?:[^\w+/-]|$)"),
    format("Google OAuth secret", "gocspx- ya29.", r"GOCSPX-[\w-]{24,}|ya29\.[\w.-]{30,}[\w-]"),
    format("Stripe key", "k_live_ k_test_ whsec_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{30,}"),
    format("npm token", "npm_", r"npm_[A-Za-z0-9]{36,}"),
    format("PyPI token", "pypi-ag", r"pypi-Ag[\w-]{40,}"),
    format("RubyGems key", "rubygems_", r"rubygems_[a-f0-9]{48}"),
    format("Docker Hub token", "dckr_", r"dckr_[po]at_[\w-]{24,}"),
    format("SendGrid key", "sg.", r"SG\.[\w-]{22}\.[\w-]{43,}"),
    format("Shopify token", "shpat_ shpca_ shppa_ shpss_", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}"),
    format("Square token", "sq0", r"sq0(?:atp|csp)-[\w-]{22,}"),
    format("DigitalOcean token", "_v1_", r"do[opr]_v1_[a-f0-9]{64}"),
    format("Databricks token", "dapi", r"dapi[a-f0-9]{32}\b"),
    format("Vault token", "hvs. hvb.", r"hv[sb]\.[\w-]{24,}").when(values::is_random),
    format("Terraform token", ".atlasv1.", r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}"),
    format("Grafana token", "glsa_ glc_", r"glsa_[A-Za-z0-9]{32}_[a-f0-9]{8}|glc_[A-Za-z0-9+/]{60,}=*"),
    format("Sentry token", "sntry", r"sntry[su]_[\w+/=]{60,}"),
    format("Linear API key", "lin_api_", r"lin_api_[A-Za-z0-9]{40,}"),
    format("Atlassian token", "atatt3", r"ATATT3[\w=-]{100,}"),
    format("Telegram bot token", ":aa", r"(?:bot)?\d{8,10}:(AA[\w-]{33})\b").when(values::is_random),
    format("Azure key", "accountkey= accesskey=", r"(?:Account|SharedAccess)Key=([A-Za-z0-9+/]{40,}=*)"),
    format("Azure client secret", "q~", r"[\w~.]{3}\dQ~[\w~.-]{31,34}").when(values::is_random),
    format("Azure SAS signature", "sig=", r"sv=20\d\d-\S*?[&;]sig=([A-Za-z0-9%+/]{40,}=*)"),
    format("age secret key", "age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    // A whole PEM file in base64, as in a Kubernetes secret. "PRIVATE KEY" has three encodings, by its offset.
    format(
        private_keys::KIND,
        "ls0tls1crudjti",
        r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{0,16}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)[A-Za-z0-9+/]{40,}=*",
    ),
    format("JSON web token", "eyj", r"eyJ[\w-]{10,}\.ey[\w-]{10,}\.[\w-]{16,}"),
    format("bearer token", "bearer", r"(?i:bearer) +([\w.~+/-]{16,}=*)").when(values::is_generated),
    format(
        "authorization header",
        "authorization",
        r#"(?i:authorization["'\]\s:=,>]{1,8}(?:basic|token|apikey)) +([\w.+/-]{12,}=*)"#,
    )
    .when(values::is_generated),
    format("password in a URL", "://", r#"[A-Za-z][\w+.-]*://[^\s/:@"'`\[\]]*:([^\s/"'`\\]+)@[\w\[${%<]"#)
        .when(values::is_url_password)
        .guessed(),
    format("token in a URL", "://", r"https?://(\w{32,})(?::[\w-]*)?@\w").when(values::is_generated).guessed(),
];

/// The start of the line, a separator, or an escape such as `\n` or `%20`.
const BOUNDARY: &str = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2})";

/// Parts of the keys that vendors print in their documentation.
const EXAMPLES: [&str; 9] = [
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
    // RFC 7617 and RFC 7519.
    "QWxhZGRpbjpvcGVuIHNlc2FtZQ",
    "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1",
];

/// Each is compiled when a line first needs it, since most changes need few.
static PATTERNS: LazyLock<Vec<OnceLock<Regex>>> = LazyLock::new(|| FORMATS.iter().map(|_| OnceLock::new()).collect());

pub fn is_example(secret: &str) -> bool {
    EXAMPLES.iter().any(|example| secret.contains(example))
}

/// Adds the matches of the format at this position in [`FORMATS`].
pub fn find(position: usize, line: &str, secrets: &mut Vec<Secret>) {
    let Format { kind, pattern, check, certain, .. } = FORMATS[position];
    let pattern = PATTERNS[position].get_or_init(|| compile(&format!("{BOUNDARY}({pattern})")));
    if !pattern.is_match(line.as_bytes()) {
        return;
    }
    let mut from = 0;
    while let Some(found) = pattern.captures_at(line.as_bytes(), from).and_then(|groups| groups.iter().flatten().last())
    {
        from = found.end();
        let secret = line.get(found.range()).unwrap_or_default();
        if check(secret) && !values::is_blanked(secret) {
            secrets
                .push(Secret { span: found.range(), label: (!is_example(secret)).then_some(Label { kind, certain }) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_with_one_group_at_most() {
        for format in FORMATS {
            assert!(compile(format.pattern).captures_len() <= 2, "{}", format.kind);
        }
    }
}
