//! Custom agents: a team's own reviewers, each a Markdown brief under YAML front matter.

use std::collections::{BTreeMap, HashMap};

use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::globs::Globs;
use reviewfleet_domain::mistake::{self, Mistake};
use reviewfleet_domain::policy::{Level, Policy};
use reviewfleet_domain::{Error, Result, text};
use serde::{Deserialize, Serialize};

use crate::steering;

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

/// The files that an agent reads.
pub struct Scope {
    include: Globs,
    exclude: Globs,
}

impl Scope {
    pub fn has(&self, path: &str) -> bool {
        self.include.matches(path) && !self.exclude.matches(path)
    }
}

impl Agent {
    /// Its patterns start here, and reach no further.
    pub fn folder(&self) -> &str {
        steering::governed_by(&self.file).unwrap_or_default()
    }

    pub fn scope(&self) -> Result<Scope> {
        Ok(Scope {
            include: Globs::new("include", &self.include)?.within(self.folder()),
            exclude: Globs::new("exclude", &self.exclude)?.within(self.folder()),
        })
    }
}

pub fn is_agent_file(path: &str) -> bool {
    steering::governed_by(path).is_some() && !steering::is_policy_file(path)
}

/// Reads every agent file among the given paths and texts, and fails at the first mistake.
pub fn parse_all<'a>(files: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<Vec<Agent>> {
    let read = read_all(files).into_iter();
    read.map(|(path, agent)| agent.map_err(|mistake| Error::config(mistake.in_file(path)))).collect()
}

/// The usable agents of the folders that the change touches, and those that `reviewers` names. Whether a broken one
/// stops the review is for [`steering::settle`] to say.
pub(crate) fn for_change(change: &Gathered, policy: &Policy) -> Vec<Agent> {
    let touched = steering::touched_folders(change);
    let is_near = |path: &str| steering::governed_by(path).is_some_and(|folder| touched.contains(folder));
    let near = read_all(change.base_files.iter().filter(|(path, _)| is_near(path)));
    let mut agents: Vec<Agent> = near.into_iter().filter_map(|(_, agent)| agent.ok()).collect();
    for name in policy.reviewers.iter().filter(|name| !Level::Thorough.reviewers().contains(&name.as_str())) {
        if agents.iter().all(|agent| agent.name != *name) {
            agents.extend(named(&change.base_files, name));
        }
    }
    agents
}

/// A usable agent of this name, in any folder.
pub(crate) fn named(files: &BTreeMap<String, String>, name: &str) -> Option<Agent> {
    let candidates = files.iter().filter(|(path, file)| is_agent_file(path) && file.contains(name));
    candidates.filter_map(|(path, file)| parse(path, file).ok()).find(|agent| agent.name == name)
}

/// Each agent file by its path. Of two in one folder that share a name, the later has the mistake.
pub(crate) fn read_all<'a>(
    files: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Vec<(&'a str, std::result::Result<Agent, Mistake>)> {
    let mut holders: HashMap<(String, String), &str> = HashMap::new();
    let mut read = |path: &'a str, file: &str| {
        let agent = parse(path, file)?;
        let holder = *holders.entry((agent.folder().to_owned(), agent.name.clone())).or_insert(path);
        if holder != path {
            let problem = format!("`name` is also used by {holder}; rename one");
            return Err(Mistake::new(line_of_field(file, "name"), problem));
        }
        Ok(agent)
    };
    let files = files.into_iter().filter(|(path, _)| is_agent_file(path));
    files.map(|(path, file)| (path.as_str(), read(path, file))).collect()
}

/// The line on which a file, which may be broken, gives itself this name.
pub(crate) fn line_naming(file: &str, name: &str) -> Option<usize> {
    let number = line_of_field(file, "name");
    let line = file.lines().nth(number - 1)?;
    line.split(|c: char| !is_name_character(c)).any(|word| word == name).then_some(number)
}

/// For a field that is missing, it is the first line.
pub(crate) fn line_of_field(file: &str, field: &str) -> usize {
    let sets = |line: &str| line.split_once(':').is_some_and(|(key, _)| key.trim_matches([' ', '"', '\'']) == field);
    file.lines().position(sets).unwrap_or(0) + 1
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

pub(crate) fn parse(path: &str, file: &str) -> std::result::Result<Agent, Mistake> {
    mistake::check_text(file, MAX_FILE_BYTES)?;
    let file = text::as_typed(file);
    let first_line = file.lines().take_while(|line| line.trim().is_empty()).count() + 1;
    let mut lines = file.trim_start().lines();
    let is_rule = |line: &str| line.trim_end() == "---";
    if !lines.next().is_some_and(is_rule) || !lines.clone().any(is_rule) {
        return Err(Mistake::new(first_line, "the file must start with `name` and `include` between two `---` lines"));
    }
    let yaml = lines.by_ref().take_while(|line| !is_rule(line)).collect::<Vec<_>>().join("\n");
    let brief = lines.map(str::trim_end).collect::<Vec<_>>().join("\n").trim().to_owned();
    // Blank lines in place of the `---` give the parser's errors the file's own line numbers.
    let yaml = "\n".repeat(first_line) + &yaml;
    let fields = serde_saphyr::from_str(&yaml).map_err(|error: serde_saphyr::Error| {
        let line = error.location().and_then(|place| usize::try_from(place.line()).ok()).unwrap_or(first_line);
        let why = error.without_snippet();
        Mistake::new(line, format!("the front matter is not YAML (a pattern that starts with * needs quotes): {why}"))
    })?;
    from_fields(path, &Fields(fields), brief).map_err(|problem| {
        // In a list of several lines, the mistake is on that of the pattern which the problem quotes.
        let field_line = line_of_field(&yaml, mistake::key_named_in(&problem));
        let is_quoted = |line: &str| problem.contains(&format!("`{}`", line.trim_matches([' ', '-', ',', '"', '\''])));
        let below = yaml.lines().skip(field_line).position(|line| !line.is_empty() && is_quoted(line));
        Mistake::new(field_line + below.map_or(0, |lines| lines + 1), problem)
    })
}

fn from_fields(path: &str, fields: &Fields, brief: String) -> std::result::Result<Agent, String> {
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
    let plain = name.chars().all(is_name_character);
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
