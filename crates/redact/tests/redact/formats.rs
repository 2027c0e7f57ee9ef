//! Every row of the table of formats, on secrets that are made up from its samples.

use serde::Deserialize;

use crate::secrets::{fill, reported};

#[derive(Deserialize)]
struct Table {
    formats: Vec<Row>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    kind: String,
    guessed: bool,
    public: bool,
    samples: Vec<String>,
}

#[test]
fn each_format_is_known_wherever_it_stands() {
    let table: Table = toml::from_str(include_str!("../../src/formats.toml")).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for Row { kind, guessed, public, samples } in table.formats {
        assert!(!samples.is_empty(), "{kind} has no sample");
        for sample in samples {
            let (sample, places) = if sample.contains('«') {
                (sample, &["§", "run(\"§\")"][..])
            } else {
                (format!("«{sample}»"), &["§", "token = \"§\"", "é§ and §", r"one\n§\n"][..])
            };
            for place in places.repeat(3) {
                let line = format!("+{}", place.replace('§', &fill(&mut rng, &sample)));
                let found: Vec<_> =
                    reported("a.py", None, &line).iter().map(|f| (f.kind, f.certain, f.public)).collect();
                assert_eq!(found, [(&*kind, !guessed, public)], "{line}");
            }
        }
    }
}

#[test]
fn a_short_prefix_within_encoded_data_is_no_secret() {
    let mut rng = fastrand::Rng::with_seed(2);
    for part in ["YC<a38>", "EAAAl<a40>", "LTAI<a20>", "AKCp<a69>", "EAAC<a120>", "ZXlK<a90>"] {
        assert_eq!(reported("a.css", None, &fill(&mut rng, &format!("+url(<b40>/{part}+<b400>)"))), []);
    }
}
