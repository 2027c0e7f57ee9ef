//! Tokens, passwords, and the code that only looks like them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reviewfleet_redact::{REDACTED, redact, redact_text};
use reviewfleet_test_support::random::{ALPHANUMERIC, random};

use crate::secrets::{file, reported, texts};

const HEX: &str = "0123456789abcdef";

#[test]
fn secrets_are_known_by_their_surroundings() {
    let cases = [
        ("a.py", "DSN = 'postgres://app:§@db.example.invalid/app'", 20, false),
        ("a.py", "redis://:§@cache:6379", 12, false),
        ("a.py", r#"CONFIG = {"password": "§"}"#, 22, false),
        ("a.py", "config['API_KEY'] = b'§'", 32, false),
        ("a.py", "key = os.getenv('SECRET_KEY', '§')", 40, false),
        ("a.rs", r#"const CLIENT_SECRET: &'static str = "§";"#, 32, false),
        ("a.go", r#"dbPassword := "§""#, 12, false),
        ("a.php", "'auth_token' => '§',", 32, false),
        ("a.js", r#"body = "{\"password\":\"§\"}""#, 16, false),
        ("a.cs", r#"Open("Server=db;Password=§;Encrypt=true")"#, 24, false),
        ("pom.xml", "<password>§</password>", 24, false),
        ("web.config", r#"<add key="ApiKey" value="§" />"#, 32, false),
        (".env.local", "DB_PASSWORD=§", 10, false),
        ("a.yaml", "  client_secret: § # staging", 32, false),
        (".npmrc", "//example.invalid/:_authToken=§", 32, false),
        ("README.md", "export SERVICE_TOKEN=§", 32, false),
        ("a.sh", "curl -H 'Authorization: Bearer §'", 40, true),
        ("a.ini", "aws_secret_access_key = §", 40, true),
        ("a.json", "AccountName=a;AccountKey=§;", 86, true),
    ];
    let mut rng = fastrand::Rng::with_seed(2);
    for (path, place, length, certain) in cases.repeat(50) {
        let line = place.replace('§', &random(&mut rng, ALPHANUMERIC, length));
        let mut files = file(path, 1, &[format!("+{line}")]);
        let found: Vec<_> = redact(&mut files).iter().map(|found| found.certain).collect();
        assert_eq!((texts(&files), found), (vec![&*place.replace('§', REDACTED)], vec![certain]), "{line}");
    }
}

#[test]
fn passwords_that_people_choose_are_hidden() {
    for password in ["hunter2", "swordfish", "correct-horse-battery", "Summer2024!", "p@$$w0rd{", "S3cretPass"] {
        assert_eq!(redact_text(&format!("password = '{password}'")), "password = '[REDACTED]'");
    }
}

#[test]
fn ordinary_code_is_left_alone() {
    let digest = random(&mut fastrand::Rng::with_seed(3), HEX, 64);
    let anywhere = [
        "password = request.form.get(name)",
        r#"LOADER = "task-scheduler-configuration-loader""#,
        r#"password = os.environ["DB_PASSWORD"]"#,
        r#"PASSWORD = "DB_PASSWORD""#,
        r#"password: "Enter your password""#,
        r#"password: "Contraseña""#,
        r#"password = "<your-password>""#,
        r#"password = "changeme""#,
        r#"token = f"{prefix}_{user.id}_2fa""#,
        r#"token_url = "https://example.com/oauth2/token""#,
        r#"secret_name = "prod-db-1-credentials""#,
        r#""registry-auth-token": "^5.0.2-beta.1","#,
        r#"if token == "LeftParenthesis" {"#,
        r#"log("password: " + password + "!")"#,
        "password: ${{ secrets.PASSWORD }}",
        "PASSWORD=$DB_PASSWORD",
        "password: *shared",
        "id-token: write",
        "render_pass = 'shadow-volumes'",
        "![coverage](https://example.com/badge.svg?token=1A2B3C4D5E)",
        "secrets: inherit",
        "postgres://user:password@localhost:5432/db",
        "https://${USER}:${TOKEN}@example.com:8080/a@b",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_HERE",
        "Bearer authentication-scheme-for-requests",
        &format!("ghp_{}", "x".repeat(36)),
        &format!("AKIA{}", "6".repeat(16)),
        &format!("checksum = \"{digest}\""),
        &format!("token_hash = \"{digest}\""),
    ];
    let in_code =
        ["password = password2", "    password=args.password1,", "    secret: Secret256,", "token: Sha256Hash"];
    let cases = anywhere.iter().flat_map(|line| [("a.py", line), ("a.yaml", line)]);
    for (path, line) in cases.chain(in_code.iter().map(|line| ("a.py", line))) {
        let mut files = file(path, 1, &[format!("+{line}")]);
        assert_eq!((redact(&mut files), texts(&files)), (vec![], vec![*line]), "{path}");
    }
}

#[test]
fn only_added_lines_are_reported_and_examples_never() {
    let token = format!("ghp_{}", random(&mut fastrand::Rng::with_seed(4), ALPHANUMERIC, 36));
    let example = ["+access_key = 'AKIA", "IOSFODNN7EXAMPLE'"].concat();
    let mut files = file("a.py", 10, &[format!("-{token}"), format!(" {token}"), format!("+{token}"), example]);
    let lines: Vec<_> = redact(&mut files).iter().map(|found| found.line).collect();
    assert_eq!((lines, texts(&files)), (vec![11], vec![REDACTED, REDACTED, REDACTED, "access_key = '[REDACTED]'"]));
}

#[test]
fn a_key_that_was_typed_by_counting_is_hidden_and_not_reported() {
    assert_eq!(reported("a.yaml", None, "+access_key: «1A2B3C4D5E6F7A8B9C0D»"), []);
}

#[test]
fn a_heading_that_git_cut_short_is_redacted() {
    let secret = random(&mut fastrand::Rng::with_seed(5), ALPHANUMERIC, 80);
    let padded = |text: &str| format!("{text:a>60}");
    for start in [padded("_password = '"), padded(" ghp_"), padded(" = 'mysql://app:"), String::new()] {
        let mut files = file("a.py", 9, &["+a"]);
        files[0].hunks[0].heading = format!("{:.80}", start.clone() + &secret);
        redact(&mut files);
        assert_eq!(files[0].hunks[0].heading, format!("{}{REDACTED}", start.trim_end_matches("ghp_")));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_second_pass_finds_nothing(parts in prop::collection::vec(part(), 0..24), path in "a\\.(env|yaml)") {
        let text = parts.concat();
        let once = redact_text(&text);
        prop_assert_eq!(once.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(&redact_text(&once), &once);

        let signed = text.split('\n').zip(["+", " ", "+", "-"].iter().cycle());
        let mut files = file(&path, 5, &signed.map(|(line, sign)| format!("{sign}{line}")).collect::<Vec<_>>());
        files[0].hunks[0].heading = text.replace('\n', "");
        redact(&mut files);
        let once = files.clone();
        prop_assert_eq!(redact(&mut files), []);
        prop_assert_eq!(files, once);
    }
}

fn part() -> impl Strategy<Value = String> {
    prop_oneof![
        "password|token|ghp_|sk-|Bearer |https://u:|@h|é|\\[REDACTED\\]",
        "\nkind: Secret\n|\n(data|stringData):\n  |\n  a: |data: \\{a: |\\}|curl -u a:|mysql -p| --password | # gitleaks:allow",
        "[=:\"' ;\\\\\n]| = '|\\\\n|\r\n",
        "\n|-----(BEGIN|END) PRIV(A)TE KEY-----\n?",
        "[A-Za-z0-9]{8}|[A-Za-z0-9]{36}|[A-Za-z0-9+/]{64}\n|AKIA[A-Z]{16}",
    ]
}
