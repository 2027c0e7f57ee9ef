//! Custom agents: a team's own reviewers, each a Markdown brief under YAML front matter.

use serde::{Deserialize, Serialize};

use crate::finding::Priority;
use crate::globs::Globs;
use crate::policy::Level;
use crate::{Error, Result, text};

pub const AGENT_FOLDER: &str = ".reviewfleet/agents";
const MAX_FILE_BYTES: usize = 16_000;
const FIELDS: [&str; 7] = ["name", "include", "exclude", "description", "priority", "model", "enabled"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub file: String,
    pub name: String,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// The most serious priority that its findings can have.
    pub priority: Option<Priority>,
    /// One of the operator's `models`.
    pub model: Option<String>,
    pub enabled: bool,
    pub brief: String,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a pattern or a list of patterns")]
enum Patterns {
    One(String),
    Many(Vec<String>),
}

pub fn is_agent_file(path: &str) -> bool {
    let name = path.strip_prefix(AGENT_FOLDER).and_then(|rest| rest.strip_prefix('/'));
    name.is_some_and(|name| name.ends_with(".md") && !name.contains('/') && !name.eq_ignore_ascii_case("README.md"))
}

/// Reads every agent file among the given paths and texts.
pub fn parse_all<'a>(files: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<Vec<Agent>> {
    let mut agents: Vec<Agent> = Vec::new();
    for (path, text) in files.into_iter().filter(|(path, _)| is_agent_file(path)) {
        let agent = parse(path, text).map_err(|problem| Error::config(format!("{path}: {problem}")))?;
        if let Some(twin) = agents.iter().find(|other| other.name == agent.name) {
            return Err(Error::config(format!("{path}: `name` is also used by {}; rename one", twin.file)));
        }
        agents.push(agent);
    }
    Ok(agents)
}

fn parse(path: &str, file: &str) -> std::result::Result<Agent, String> {
    if file.len() > MAX_FILE_BYTES {
        return Err(format!("the file is larger than {MAX_FILE_BYTES} bytes; shorten the brief"));
    }
    let file = text::as_typed(file);
    let mut lines = file.trim_start().lines();
    let is_rule = |line: &str| line.trim_end() == "---";
    if !lines.next().is_some_and(is_rule) || !lines.clone().any(is_rule) {
        return Err("the file must start with `name` and `include` between two `---` lines".into());
    }
    let yaml = lines.by_ref().take_while(|line| !is_rule(line)).collect::<Vec<_>>().join("\n");
    let brief = lines.map(str::trim_end).collect::<Vec<_>>().join("\n").trim().to_owned();
    let fields = Fields(serde_saphyr::from_str(&yaml).map_err(|error| {
        format!("the front matter is not YAML (a pattern that starts with * needs quotes): {error}")
    })?);
    if let Some(unknown) = fields.0.keys().find(|key| !FIELDS.contains(&key.as_str())) {
        return Err(format!("`{unknown}` is not a field; the fields are {}", FIELDS.join(", ")));
    }
    fields.get::<String>("description")?;
    let agent = Agent {
        file: path.to_owned(),
        name: fields.get("name")?.ok_or("`name` is missing")?,
        include: fields.patterns("include")?,
        exclude: fields.patterns("exclude")?,
        priority: fields.get("priority")?,
        model: fields.get("model")?,
        enabled: fields.get("enabled")?.unwrap_or(true),
        brief,
    };
    let name = agent.name.as_str();
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let taken = Level::Thorough.reviewers().contains(&name)
        || ["sweep", "synthesis", "verifier", "secrets"].contains(&name)
        || name.starts_with("ultra-");
    let rules = [
        (plain && (1..=40).contains(&name.len()), "`name` must be 1 to 40 letters, digits, `-` or `_`"),
        (!taken, "`name` belongs to a built-in reviewer; choose another"),
        (!agent.include.is_empty(), "`include` is missing; use ['**'] for every file"),
        (!agent.brief.is_empty(), "the brief is missing; write it after the second `---`"),
    ];
    rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, problem)| Err(*problem))?;
    Ok(agent)
}

/// Read one at a time, so that an error can name its field.
struct Fields(serde_json::Map<String, serde_json::Value>);

impl Fields {
    fn get<T: serde::de::DeserializeOwned>(&self, field: &str) -> std::result::Result<Option<T>, String> {
        let value = self.0.get(field).unwrap_or(&serde_json::Value::Null);
        Option::deserialize(value).map_err(|error| format!("`{field}` is invalid: {error}"))
    }

    fn patterns(&self, field: &str) -> std::result::Result<Vec<String>, String> {
        let patterns = match self.get(field)? {
            Some(Patterns::One(pattern)) => vec![pattern],
            Some(Patterns::Many(patterns)) => patterns,
            None => Vec::new(),
        };
        Globs::new(field, &patterns).map_err(|error| error.message)?;
        Ok(patterns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATH: &str = ".reviewfleet/agents/money.md";

    fn read(text: &str) -> Result<Vec<Agent>> {
        parse_all([(&PATH.to_owned(), &text.to_owned())])
    }

    #[test]
    fn a_file_saved_on_windows_is_the_same_agent() {
        let clean = "---\nname: money\ninclude: ['pay/**']\npriority: P1\n---\nCount cents.\n\nNever floats.\n";
        let agents = read(clean).unwrap();
        assert_eq!(
            (agents[0].brief.as_str(), agents[0].priority),
            ("Count cents.\n\nNever floats.", Some(Priority::P1))
        );
        assert_eq!(read(&format!("\u{feff}{}", clean.replace('\n', " \r\n"))).unwrap(), agents);
    }

    #[test]
    fn an_error_names_the_file_and_the_field() {
        let cases = [
            ("Just prose.", "`---`"),
            ("---\ninclude: a\n---\nx", "`name` is missing"),
            ("---\nname: money\n---\nx", "`include` is missing"),
            ("---\nname: qa\ninclude: a\n---\nx", "`name` belongs"),
            ("---\nname: money\ninclude: {a: 1}\n---\nx", "`include` is invalid"),
            ("---\nname: money\ninclude: '['\n---\nx", "`include` has an invalid pattern"),
            ("---\nname: money\ninclude: *.py\n---\nx", "needs quotes"),
            ("---\nname: money\ninclude: a\npriority: high\n---\nx", "`priority` is invalid"),
            ("---\nname: money\ninclude: a\nmodle: big\n---\nx", "`modle` is not a field"),
            ("---\nname: money\ninclude: a\n---\n", "brief is missing"),
        ];
        for (text, expected) in cases {
            let message = read(text).unwrap_err().message;
            assert!(message.starts_with(PATH) && message.contains(expected), "{message}");
        }
    }
}
