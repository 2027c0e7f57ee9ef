//! Whether each way in which a client could authenticate still works.

use std::collections::BTreeSet;

use super::Result;
use super::documents::Node;
use super::operation::Operation;
use crate::text::quote;

struct Credential<'a> {
    name: &'a str,
    /// What is sent, such as `apiKey header x-key`.
    kind: String,
    scopes: BTreeSet<&'a str>,
}

pub fn changes(old: &Operation, new: &Operation) -> Result<Vec<String>> {
    let (offered, accepted) = (alternatives(old)?, alternatives(new)?);
    let size =
        |ways: &[Vec<Credential>]| ways.iter().flatten().map(|one| 1 + one.scopes.len()).sum::<usize>() + ways.len();
    new.documents.budget.spend(size(&offered).saturating_mul(size(&accepted)))?;
    let satisfies = |held: &Credential, needed: &Credential| {
        let may_be_renamed = scheme(old, needed.name).is_none() && scheme(new, held.name).is_none();
        (held.name == needed.name || may_be_renamed)
            && held.kind == needed.kind
            && held.scopes.is_superset(&needed.scopes)
    };
    let still_works = |held: &&Vec<Credential>| {
        accepted.iter().any(|way| way.iter().all(|needed| held.iter().any(|held| satisfies(held, needed))))
    };
    let needed = quote(&accepted.iter().map(|way| describe(way)).collect::<Vec<_>>().join(" or "));
    let lost = offered.iter().filter(|held| !still_works(held)).map(|held| match held.as_slice() {
        [] => format!("now requires the credentials {needed}"),
        held => format!("now requires the credentials {needed}, where {} was enough", quote(&describe(held))),
    });
    Ok(lost.collect())
}

/// Alternatives, each of which needs all its credentials. An open operation has one that is empty.
fn alternatives<'a>(operation: &Operation<'a>) -> Result<Vec<Vec<Credential<'a>>>> {
    let owner = operation.owner_of("security");
    operation.documents.budget.spend_on_value(&owner.value["security"], 3)?;
    let mut ways = Vec::new();
    for requirement in owner.list("security") {
        let names = requirement.value.as_object().into_iter().flat_map(|schemes| schemes.keys());
        let credentials = names.map(|name| {
            Ok(Credential { name, kind: kind(operation, name)?, scopes: requirement.texts(name).collect() })
        });
        ways.push(credentials.collect::<Result<_>>()?);
    }
    Ok(if ways.is_empty() { vec![Vec::new()] } else { ways })
}

fn scheme<'a>(operation: &Operation<'a>, name: &str) -> Option<Node<'a>> {
    let root = operation.root;
    root.get("securityDefinitions").or_else(|| root.get("components")?.get("securitySchemes"))?.get(name)
}

fn kind(operation: &Operation, name: &str) -> Result<String> {
    let Some(scheme) = scheme(operation, name) else { return Ok(format!("undefined {name}")) };
    let scheme = operation.documents.follow(scheme)?;
    let text = |key| scheme.text(key).unwrap_or_default();
    Ok(match text("type") {
        "apiKey" if text("in") == "header" => format!("key in header {}", text("name").to_ascii_lowercase()),
        "apiKey" => format!("key in {} {}", text("in"), text("name")),
        "http" => text("scheme").to_ascii_lowercase(),
        // Swagger's type `basic` is OpenAPI's HTTP scheme of that name.
        other => other.to_owned(),
    })
}

fn describe(way: &[Credential]) -> String {
    let credentials = way.iter().map(|credential| {
        let details: Vec<_> = [credential.kind.as_str()].into_iter().chain(credential.scopes.iter().copied()).collect();
        format!("{} ({})", credential.name, details.join(", "))
    });
    credentials.collect::<Vec<_>>().join(" and ")
}
