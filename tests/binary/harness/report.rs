//! The JSON report, read as a script would read it: by the names of its fields.

use std::ops::Index;

use serde_json::{Value, json};

#[derive(Debug)]
pub struct Report(pub Value);

impl Report {
    pub fn id(&self) -> &str {
        self["id"].as_str().unwrap()
    }

    /// The given fields of each item of a list, joined by spaces, and sorted.
    pub fn rows(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let row = |item: &Value| fields.iter().map(|field| word(&item[field])).collect::<Vec<_>>().join(" ");
        let mut rows: Vec<String> = self[list].as_array().unwrap().iter().map(row).collect();
        rows.sort();
        rows
    }

    pub fn files(&self) -> Vec<String> {
        self.rows("files", &["path", "status"])
    }

    pub fn files_that_are(&self, status: &str) -> Vec<String> {
        self.files().iter().filter_map(|row| Some(row.strip_suffix(status)?.strip_suffix(' ')?.to_owned())).collect()
    }

    pub fn findings(&self) -> Vec<String> {
        self.rows("findings", &["path", "line", "priority", "status"])
    }

    pub fn finding_in(&self, path: &str) -> &str {
        let finding = self["findings"].as_array().unwrap().iter().find(|finding| finding["path"] == path);
        finding.unwrap()["id"].as_str().unwrap()
    }

    /// What may not depend on where a review ran, or on what befell it.
    pub fn substance(&self) -> Value {
        let fields = ["verdict", "complete", "reasons", "summary", "findings", "files", "cohorts", "degradations"];
        fields.into_iter().map(|field| (field, json!(self[field]))).collect()
    }
}

impl Index<&str> for Report {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        self.0.get(field).unwrap_or_else(|| panic!("no `{field}` in {}", self.0))
    }
}
