use serde_json::{Value, json};

use crate::table::{Case, cases, check};
use crate::{compare, edit};

const DOCUMENTS: &str = include_str!("operations.cases");
const SCHEMAS: &str = include_str!("schemas.cases");

fn documents(case: &Case) -> [String; 2] {
    case.versions().map(|text| if text.contains("swagger:") { text } else { format!("openapi: 3.0.3\n{text}") })
}

/// Uses the schema `S` of each version as both the request and the response.
fn documents_around_schemas(case: &Case) -> [String; 2] {
    let content = "{content: {application/json: {schema: {$ref: '#/S'}}}}";
    let paths = format!("paths: {{/a: {{post: {{requestBody: {content}, responses: {{200: {content}}}}}}}}}");
    case.versions().map(|schemas| format!("openapi: 3.1.0\n{paths}\n{schemas}"))
}

pub fn all_documents() -> Vec<[String; 2]> {
    cases(DOCUMENTS).iter().map(documents).chain(cases(SCHEMAS).iter().map(documents_around_schemas)).collect()
}

fn notes([before, after]: [String; 2]) -> Vec<String> {
    compare(&[edit("api.yaml", before, after)])
}

#[test]
fn operations() {
    check(&cases(DOCUMENTS), |case| notes(documents(case)));
}

#[test]
fn schemas() {
    check(&cases(SCHEMAS), |case| notes(documents_around_schemas(case)));
}

#[test]
fn no_document_breaks_itself() {
    for document in all_documents().into_iter().flatten() {
        assert_eq!(notes([document.clone(), document.clone()]), Vec::<String>::new(), "{document}");
    }
}

#[test]
fn json_gives_the_same_notes_as_yaml() {
    for versions in all_documents() {
        let options = || serde_saphyr::options! { strict_booleans: true };
        let as_json = |text| serde_saphyr::from_str_with_options::<Value>(text, options()).unwrap().to_string();
        let [before, after] = [&versions[0], &versions[1]].map(|text| as_json(text));
        assert_eq!(compare(&[edit("api.json", before, after)]), notes(versions));
    }
}

#[test]
fn a_break_in_a_large_web_of_shared_schemas_is_reported_once() {
    let reference = |index: usize| json!({"$ref": format!("#/schemas/S{}", index % 500)});
    let document = |id_type| {
        let mut document = json!({"openapi": "3.0.0"});
        for index in 0..500 {
            let content = json!({"content": {"application/json": {"schema": reference(index)}}});
            document["paths"][format!("/{index}")]["get"]["responses"]["200"] = content;
            for step in 1..=10 {
                document["schemas"][format!("S{index}")]["properties"][format!("p{step}")] = reference(index + step);
            }
        }
        document["schemas"]["S7"]["properties"]["id"]["type"] = json!(id_type);
        document.to_string()
    };
    let notes = compare(&[edit("api.json", document("integer"), document("string"))]);
    assert_eq!(notes, ["! Response schema `S7`: `id` changed its type from integer to string."]);
}

#[test]
fn yaml_that_json_has_no_direct_form_for_is_read() {
    let schema = |minimum| {
        let odd = "x-odd: {null: .inf, true: 18446744073709552000, 1.5: ~, 2024-01-01: !!binary aGk=}";
        format!(
            "openapi: 3.0.0\n{odd}\npaths: {{/a: {{get: {{parameters: [{{in: query, name: n, schema: {{minimum: {minimum}}}}}]}}}}}}"
        )
    };
    let expected = "! Query parameter `n` of `GET /a` changed its minimum from `-9223372036854776000` to `0`.";
    assert_eq!(notes([schema("-9223372036854776000"), schema("0")]), [expected]);
}
