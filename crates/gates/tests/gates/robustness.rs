use serde_json::{Value, json};

use crate::openapi::all_documents;
use crate::{compare, edit};

const TOO_COMPLEX: &str = "? The contract is too complex to compare in full, so split it or the change.";
const PROTO: &str = "syntax = 'proto2';\n// A message.\nmessage M {\n  optional int32 a = 1 [default = 1];\n  map<int32, M> b = 2;\n}\n";

#[test]
fn byte_order_marks_and_crlf_change_nothing() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let json = "{\"swagger\": \"2.0\",\n\"paths\": {\"/a\": {\"get\": {}}}}";
    let rows = [("a.proto", PROTO), ("a.yaml", "openapi: 3.0.0\npaths:\n  /a: {get: {}}\n"), ("a.json", json)];
    for (path, before) in rows {
        let after = before.replace("get", "put").replace("int32 a", "int64 a");
        let clean = compare(&[edit(path, before, &after)]);
        assert!(clean.len() == 1 && clean[0].starts_with('!'), "{clean:?}");
        for encode in encodings {
            assert_eq!(compare(&[edit(path, encode(before), encode(&after))]), clean);
            assert!(compare(&[edit(path, before, encode(before))]).is_empty());
        }
    }
}

#[test]
fn an_unreadable_file_gives_its_cause_and_is_not_quoted() {
    let aliases: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let rows = [
        ("a.proto", "message M { PRIVATE PRIVATE PRIVATE }".to_owned(), "not valid protobuf (expected '=')"),
        ("a.proto", "syntax = 'PRIVATE';".to_owned(), "unknown syntax"),
        ("a.proto", "edition = '2023';".to_owned(), "editions are not supported"),
        ("a.proto", "message M { optional M a = 1; optional M b = 1; }".to_owned(), "have the number 1"),
        ("a.proto", "message M {".repeat(20_000), "recursion limit"),
        ("a.proto", format!("message M {{ {}", "oneof o { group G = 1 {".repeat(20_000)), "recursion limit"),
        ("a.proto", format!("package {}a;", "a.".repeat(1000)), "full name"),
        ("a.yaml", "openapi: 3.0.0\npaths: [PRIVATE".to_owned(), "not valid YAML"),
        ("a.yaml", "openapi: 3.0.0\nPRIVATE: 1\nPRIVATE: 2".to_owned(), "repeats a key"),
        ("a.yaml", "openapi: 3.0.0\npaths: *PRIVATE".to_owned(), "no anchor"),
        ("a.yaml", "openapi: 3.0.0\npaths: PRIVATE".to_owned(), "not a mapping"),
        ("a.yaml", format!("openapi: 3.0.0\na0: &a0 [x]\n{aliases}"), "expands to too much"),
        ("a.yaml", format!("openapi: 3.0.0\na:\n{}x", "- ".repeat(20_000)), "too deep"),
        (
            "a.yaml",
            format!("openapi: 3.0.0\na: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(2000)),
            "expands to",
        ),
        ("a.json", r#"{"openapi": "3.0.0", PRIVATE}"#.to_owned(), "not valid JSON (key must be a string)"),
        ("a.json", format!(r#"{{"openapi": "3.0.0", "a": {}"#, "[".repeat(20_000)), "recursion limit"),
    ];
    for (path, text, cause) in rows {
        for (file, version) in [(edit(path, "", &text), "new"), (edit(path, &text, ""), "old")] {
            let notes = compare(&[file]);
            assert!(
                notes.len() == 1 && notes[0].starts_with(&format!("? The {version} version")),
                "{cause}: {notes:?}"
            );
            assert!(notes[0].contains(cause) && !notes[0].contains("PRIVATE"), "{cause}: {notes:?}");
        }
    }
}

/// A response that is the first of a chain of schemas, each made from a reference to the next.
fn chain(length: usize, link: fn(Value) -> Value, last_type: &str) -> String {
    let reference = |index: usize| json!({"$ref": format!("#/schemas/{index}")});
    let schemas: Vec<_> = (1..=length).map(|next| link(reference(next))).chain([json!({"type": last_type})]).collect();
    let response = json!({"content": {"application/json": {"schema": reference(0)}}});
    json!({"openapi": "3.1.0", "paths": {"/a": {"get": {"responses": {"200": response}}}}, "schemas": schemas})
        .to_string()
}

#[test]
fn deep_and_exponential_references_end() {
    type Link = fn(Value) -> Value;
    let found = "changed its type from integer to string.";
    let rows: [(usize, Link, &str); 6] = [
        (10_000, |next| next, found),
        (5_000, |next| json!({"items": next}), found),
        (100, |next| json!({"allOf": [next, next]}), found),
        (100, |next| json!({"properties": {"a": next, "b": next}}), found),
        (100, |next| json!({"oneOf": [{"allOf": [next]}, {"allOf": [next]}]}), TOO_COMPLEX),
        (100, |next| json!({"allOf": [next], "anyOf": [{"minimum": 1}, {"maximum": 1}]}), TOO_COMPLEX),
    ];
    for (length, link, ending) in rows {
        let notes = compare(&[edit("a.json", chain(length, link, "integer"), chain(length, link, "string"))]);
        assert!(notes.len() == 1 && notes[0].ends_with(ending), "{}: {notes:?}", link(json!("next")));
    }
}

#[test]
fn damaged_files_give_short_notes_on_one_line() {
    let mut random = fastrand::Rng::with_seed(1);
    let documents = all_documents().into_iter().map(|[before, _]| ("a.yaml", before));
    for (path, before) in documents.chain(std::iter::repeat_n(("a.proto", PROTO.to_owned()), 20)) {
        for _ in 0..20 {
            let mut after = before.clone().into_bytes();
            let index = random.usize(..after.len());
            after[index] = random.choice(*b"{}[]:,#$/0a_ \n\xff").unwrap();
            let notes = compare(&[edit(path, &before, after)]);
            assert!(notes.iter().all(|note| note.len() < 400 && !note.contains('\n')), "{notes:?}");
        }
    }
}
