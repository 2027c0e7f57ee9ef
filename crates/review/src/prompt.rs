//! Renders the templates in `prompts/`. A prompt holds no time, id or random value, so equal work asks equal questions.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use minijinja::{Environment, UndefinedBehavior, Value, context};
use reviewfleet_diff::{Change, FileDiff, LineKind};
use reviewfleet_domain::job::Briefing;
use reviewfleet_domain::lookup::MAX_READ_LINES;
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::{digest, text};

pub use crate::answer::Shape;

/// Raise this when a plan asks for something that an older worker would leave out. A worker also runs older plans.
pub const VERSION: u32 = 3;
/// Raise this when a change to the prompts should have covered files read again.
pub(crate) const COVERAGE_VERSION: u32 = 1;
const MAX_TOKENS: u32 = 80_000;
pub(crate) const MAX_LOOKUP_TURNS: usize = 3;
pub(crate) const MAX_LOOKUPS_A_TURN: usize = 20;
/// The system prompt, the schema and the headings.
const FIXED_BYTES: usize = 6_800;
/// A smaller prompt could hold no result of a lookup, so it leaves out their description too.
const MIN_ROOM_FOR_LOOKUPS: usize = 14_000;
const FIXED_BYTES_WITHOUT_LOOKUPS: usize = 5_800;

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub model: ModelSpec,
    pub shape: Shape,
    pub system: String,
    /// What several calls have in common. It comes first, so that the provider's cache can serve it.
    pub shared: Arc<str>,
    pub own: String,
    /// Whether another call may send `shared` too.
    pub reuse_shared: bool,
    /// Rising byte offsets in `own`, up to each of which a later call may repeat this one.
    pub reuse_own_up_to: Vec<usize>,
}

impl Prompt {
    /// Equal for equal questions to the same model, whatever its limits and prices are.
    pub fn hash(&self) -> String {
        let schema = self.shape.schema().to_string();
        digest([&self.model.identity(), &schema, &self.system, &*self.shared, &self.own] as [&str; 5])
    }

    pub fn bytes(&self) -> usize {
        self.system.len() + self.shared.len() + self.own.len() + self.shape.schema().to_string().len()
    }
}

/// How many bytes a prompt to this model may have, with a margin for code that tokenises badly.
pub fn room(model: &ModelSpec) -> usize {
    text::bytes_in(model.context_window.saturating_sub(model.max_output_tokens).min(MAX_TOKENS)) * 4 / 5
}

/// The part of [`room`] that is shared out among the texts whose size varies.
pub(crate) fn free_room(model: &ModelSpec) -> usize {
    let room = room(model);
    room.saturating_sub(if room < MIN_ROOM_FOR_LOOKUPS { FIXED_BYTES_WITHOUT_LOOKUPS } else { FIXED_BYTES })
}

macro_rules! templates {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../prompts/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_keep_trailing_newline(true);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("fence", fence);
    environment.add_filter("bullets", |items: Vec<String>| format!("- {}", items.join("\n- ")));
    let templates = templates!(
        "change.md" "untrusted.md" "reminder.md" "lookups.md" "looked-up.md" "answer-again.md"
        "rules.md" "related.md" "sample.md" "language.md" "concerns.md"
        "find.system.md" "find.shared.md" "find.own.md"
        "verify.system.md" "verify.shared.md" "verify.own.md"
        "answer.system.md" "answer.shared.md" "answer.own.md"
        "questions.system.md" "synthesis.system.md" "synthesis.own.md"
        "reviewers/generalist.md" "reviewers/impact.md"
        "reviewers/engineer.md" "reviewers/qa.md" "reviewers/architect.md" "reviewers/security.md"
        "reviewers/performance.md" "reviewers/sweep.md" "reviewers/agent.md" "reviewers/ultra.md"
        "reviewers/ultra-rules.md" "reviewers/ultra-bugs.md" "reviewers/ultra-history.md" "reviewers/ultra-comments.md"
    );
    for (name, source) in templates {
        environment.add_template(name, source).expect("the built-in templates parse");
    }
    environment
});

/// The text cannot close its own fence, since that would need it to contain its own hash.
fn fence(text: &str) -> String {
    let tag = &digest([text])[..16];
    format!("<data-{tag}>\n{}\n</data-{tag}>", text.trim_end_matches('\n'))
}

pub(crate) fn render(template: &str, values: Value) -> String {
    let rendered = TEMPLATES.get_template(&format!("{template}.md")).and_then(|template| template.render(values));
    format!("{}\n\n", rendered.expect("the built-in templates get every value that they use").trim_end())
}

/// The instructions of a pass that can look things up.
pub(crate) fn system(pass: &str, model: &ModelSpec, Briefing { language, lacks_repository, .. }: &Briefing) -> String {
    let has_lookups = !lacks_repository && room(model) >= MIN_ROOM_FOR_LOOKUPS;
    let (max_turns, max_lookups, max_read_lines) = (MAX_LOOKUP_TURNS, MAX_LOOKUPS_A_TURN, MAX_READ_LINES);
    render(&format!("{pass}.system"), context! { language, has_lookups, max_turns, max_lookups, max_read_lines })
}

/// Diffs as a model reads them.
pub(crate) fn code<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    code_after(None, files)
}

/// A file's name is not repeated if it is that of the `last` one.
pub(crate) fn code_after<'a>(mut last: Option<&'a FileDiff>, files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let mut code = String::new();
    for file in files {
        let path = file.path.replace('\n', "\\n");
        let _ = match (file.change, &file.old_path) {
            _ if last.replace(file).is_some_and(|last| last.path == file.path) => Ok(()),
            (Change::Renamed, Some(old)) => writeln!(code, "=== {path} (renamed from {old:?})"),
            (Change::Copied, Some(old)) => writeln!(code, "=== {path} (copied from {old:?})"),
            (Change::Added, _) => writeln!(code, "=== {path} (new file)"),
            (Change::Deleted, _) => writeln!(code, "=== {path} (deleted)"),
            _ => writeln!(code, "=== {path}"),
        };
        if let Some((old, new)) = &file.mode_change {
            let _ = writeln!(code, "mode {old} -> {new}");
        }
        for hunk in &file.hunks {
            let _ = writeln!(code, "{}", format!("@@ {}", hunk.heading).trim_end());
            for line in hunk.numbered() {
                let _ = match line.kind {
                    LineKind::Removed => writeln!(code, "  -{}", line.text),
                    kind => writeln!(code, "{} {}{}", line.new, kind.sign(), line.text),
                };
            }
        }
    }
    code
}

/// Whether prompts that were sized for the briefing's models also fit those of `today`.
pub fn still_fits(briefing: &Briefing, today: &[ModelSpec]) -> bool {
    briefing.models().zip(today).all(|(planned, today)| room(planned) <= room(today))
}
