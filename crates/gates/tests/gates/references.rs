use std::cell::RefCell;

use reviewfleet_gates::{Side, Versions, compare_contracts};

use crate::{compare, edit, lines};

fn document(reference: &str) -> String {
    let response = format!("{{content: {{application/json: {{schema: {{$ref: '{reference}'}}}}}}}}");
    format!("openapi: 3.0.3\npaths: {{/a: {{get: {{responses: {{200: {response}}}}}}}}}")
}

#[test]
fn references_are_relative_to_the_file_and_side_that_hold_them() {
    let read = |side, path: &str| {
        let text = match (side, path) {
            (Side::Before, "old/order.yaml") | (Side::After, "new/order.yaml") => {
                "Order: {properties: {total: {$ref: '../common/money.json'}}}"
            }
            (Side::Before, "common/money.json") => r##"{"properties": {"cents": {}, "tax": {"$ref": "#"}}}"##,
            (Side::After, "common/money.json") => r##"{"properties": {"tax": {"$ref": "#"}}}"##,
            _ => panic!("read {path}"),
        };
        Some(text.into())
    };
    let text = document("./order.yaml#/Order");
    let file = Versions { old_path: Some("old/api.yaml".to_owned()), ..edit("new/api.yaml", &text, &text) };
    let notes = lines(compare_contracts(&[file], &read));
    assert_eq!(notes, ["! Response schema `money.json`: `cents` was removed."]);
}

#[test]
fn path_items_can_be_in_other_files() {
    let text = "openapi: 3.0.3\npaths: {/a: {$ref: a.yaml}, /b: {$ref: missing.yaml}}";
    let read =
        |side, path: &str| (path == "a.yaml").then(|| if side == Side::Before { "get: {}" } else { "put: {}" }.into());
    let expected = [
        "! Operation `GET /a` was removed.",
        "? The old version cannot be read: it refers to `missing.yaml`, which is not in the repository.",
    ];
    assert_eq!(lines(compare_contracts(&[edit("api.yaml", text, text)], &read)), expected);
}

#[test]
fn nothing_outside_the_repository_is_asked_for() {
    let outside =
        ["https://example.com/a", "//example.com/a", "file:a", "/a", "../../a", "%2e%2e/%2e%2e/a", "..\\..\\a", "a%00"];
    for reference in outside {
        let asked = RefCell::new(Vec::new());
        let read = |_, path: &str| {
            asked.borrow_mut().push(path.to_owned());
            None
        };
        let file = edit("api/api.yaml", document("#/paths"), document(reference));
        let notes = lines(compare_contracts(&[file], &read));
        assert!(notes.len() == 1 && notes[0].ends_with("which is not in the repository."), "{reference}: {notes:?}");
        assert_eq!(asked.take(), Vec::<String>::new());
    }
}

#[test]
fn an_unchanged_reference_to_a_url_is_no_obstacle() {
    let text = document("https://example.com/order.yaml");
    assert!(compare(&[edit("api.yaml", &text, &text)]).is_empty());
}

#[test]
fn a_referenced_file_that_is_broken_or_deleted_is_unreadable() {
    let text = document("order.yaml");
    for (after, cause) in [(Some("a: ["), "and there it is not valid YAML"), (None, "which is not in the repository")] {
        let read = |side, _: &str| if side == Side::Before { Some("{}".into()) } else { after.map(Vec::from) };
        let notes = lines(compare_contracts(&[edit("api.yaml", &text, &text)], &read));
        let expected = format!("? The new version cannot be read: it refers to `order.yaml`, {cause}");
        assert!(notes.len() == 1 && notes[0].starts_with(&expected), "{notes:?}");
    }
}
