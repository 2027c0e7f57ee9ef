use reviewfleet_gates::{Versions, is_contract, is_named_like_contract, may_be_contract};

use crate::{compare, edit};

#[test]
fn by_name() {
    let rows = [
        ("api/shop.proto", true, true),
        ("api/OpenAPI-v2.YML", true, true),
        ("shop.swagger.json", true, true),
        ("openapitools.json", true, false),
        ("openapi/ci.yaml", true, false),
        ("openapi.md", false, false),
        ("a.proto/notes", false, false),
    ];
    for (path, may_be, is_named) in rows {
        assert_eq!((may_be_contract(path), is_named_like_contract(path)), (may_be, is_named), "{path}");
    }
}

#[test]
fn by_content() {
    let rows = [
        ("a.proto", "anything", true),
        ("a.yaml", "# An API\n---\ninfo: {}\nopenapi: '3.1.0'", true),
        ("a.yaml", "  swagger: 2.0\n  paths: {}", true),
        ("a.yaml", "openapi: 3.0.0\npaths: [unclosed", true),
        ("a.yaml", "{info: {}, openapi: 3.0.0}", true),
        ("a.json", r#"{"info": {"title": "}\""}, "swagger": "2.0", "paths": "#, true),
        ("a.json", r#"{"dependencies": {"swagger": "2.0", "openapi": "3.0.0"}, "a": "openapi: 3.0"}"#, false),
        ("a.yaml", "kind: ConfigMap\ndata:\n  api: |\n    openapi: 3.0.0", false),
        ("a.yaml", "openapi: true\nswagger: 2.0.1", false),
        ("a.yaml", "{{ template }}: [", false),
        ("a.md", "openapi: 3.0.0", false),
    ];
    for (path, text, expected) in rows {
        for file in [edit(path, text, ""), edit(path, "", text)] {
            assert_eq!(is_contract(&file), expected, "{text}");
            assert!(expected || compare(&[file]).is_empty(), "{text}");
        }
    }
}

#[test]
fn contracts_that_come_and_go() {
    let text = "openapi: 3.0.0\npaths: {/a: {get: {}}}";
    let file = edit("a.yaml", text, text);
    assert!(compare(&[Versions { before: None, ..file.clone() }]).is_empty());
    assert!(compare(&[edit("a.yaml", "to: [do", text)]).is_empty());
    assert_eq!(compare(&[Versions { after: None, ..file }]), ["! The contract was removed."]);
    let undeclared = "? The new version cannot be read: it does not declare OpenAPI 3 or Swagger 2.0.";
    assert_eq!(compare(&[edit("a.yaml", text, "paths: {}")]), [undeclared]);
}
