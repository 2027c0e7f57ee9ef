//! Lint reports in SARIF or rdjson, cut down to what concerns the changed files.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{items, number};
use crate::{Error, Result, text};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LintNote {
    pub path: String,
    /// 0 for a note on the whole file.
    pub line: u32,
    pub rule: String,
    pub message: String,
}

/// The notes of a SARIF, rdjson or rdjsonl report that fall on one of `paths`. `source` names the report in errors.
pub fn parse(source: &str, report: &str, paths: &HashSet<&str>) -> Result<Vec<LintNote>> {
    let invalid = |why: &dyn ToString| {
        Error::input(format!("{source} is not a SARIF or rdjson lint report: {}", why.to_string()))
    };
    let mut notes = Vec::new();
    for value in serde_json::Deserializer::from_str(&text::as_typed(report)).into_iter::<Value>() {
        let value = value.map_err(|error| invalid(&error))?;
        if value.get("runs").is_some() {
            notes.extend(
                items(&value["runs"]).flat_map(|run| items(&run["results"]).map(move |result| sarif(run, result))),
            );
        } else if value.get("location").is_some() {
            notes.push(rdjson(&value));
        } else if value.get("diagnostics").or(value.get("source")).is_some() || value == serde_json::json!({}) {
            notes.extend(items(&value["diagnostics"]).map(rdjson));
        } else {
            return Err(invalid(&"it has neither `runs` nor `diagnostics`"));
        }
    }
    Ok(notes.into_iter().filter_map(|note| Some(LintNote { path: changed_path(&note.path, paths)?, ..note })).collect())
}

fn note(path: &str, line: &Value, rule: &Value, message: &Value) -> LintNote {
    LintNote {
        path: path.replace('\\', "/"),
        // rdjson is protobuf's JSON, in which 7 may be written as 7.0 or "7".
        line: number(line).map_or(0, |line| line as u32),
        rule: rule.as_str().unwrap_or_default().to_owned(),
        message: message.as_str().unwrap_or_default().to_owned(),
    }
}

fn sarif(run: &Value, result: &Value) -> LintNote {
    let location = &result["locations"][0]["physicalLocation"];
    let artifact = &location["artifactLocation"];
    let listed = || run["artifacts"][usize::try_from(artifact["index"].as_u64()?).ok()?]["location"]["uri"].as_str();
    let uri = artifact["uri"].as_str().or_else(listed).unwrap_or_default();
    let path = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
    note(&path, &location["region"]["startLine"], &result["ruleId"], &result["message"]["text"])
}

fn rdjson(diagnostic: &Value) -> LintNote {
    let location = &diagnostic["location"];
    let path = location["path"].as_str().unwrap_or_default();
    note(path, &location["range"]["start"]["line"], &diagnostic["code"]["value"], &diagnostic["message"])
}

/// Linters often write absolute paths of the machine they ran on, so those match by their longest tail.
fn changed_path(reported: &str, paths: &HashSet<&str>) -> Option<String> {
    let absolute = reported.starts_with('/') || reported.contains(":/");
    let tails = reported.match_indices('/').filter(|_| absolute).map(|(at, _)| &reported[at + 1..]);
    std::iter::once(reported.trim_start_matches("./")).chain(tails).find(|path| paths.contains(path)).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_the_same_note() {
        let diagnostic = r#"{"message": "unused", "code": {"value": "F841"},
            "location": {"path": "./src/a b.py", "range": {"start": {"line": 7}}}}"#;
        let elsewhere = r#"{"message": "not ours", "location": {"path": "lib/src/a b.py"}}"#;
        let reports = [
            r#"{"runs": [{"results": [{"ruleId": "F841", "message": {"text": "unused"}, "locations": [{"physicalLocation":
                {"artifactLocation": {"uri": "file:///ci/build/src/a%20b.py"}, "region": {"startLine": 7}}}]}]}]}"#
                .to_owned(),
            format!("\u{feff}{{\"diagnostics\": [{diagnostic}, {elsewhere}]}}\r\n"),
            format!("{diagnostic}\n{elsewhere}\n"),
            diagnostic.replace('7', "7.0"),
            diagnostic.replace('7', "\"7\""),
        ];
        let expected = LintNote { path: "src/a b.py".into(), line: 7, rule: "F841".into(), message: "unused".into() };
        for report in reports {
            assert_eq!(parse("lint.json", &report, &["src/a b.py"].into()).unwrap(), std::slice::from_ref(&expected));
        }
    }

    #[test]
    fn another_format_is_refused() {
        for report in ["a.py:1: unused", r#"[{"filePath": "a.js"}]"#] {
            assert!(parse("lint.json", report, &HashSet::new()).unwrap_err().message.starts_with("lint.json is not"));
        }
    }
}
