//! Small changes in which every file is one chunk.

use reviewfleet_api::v1::{Origin, Submission};

pub const LIGHT: &str = "level = 'light'\ndepth = 1";
/// Two reviewers, after a question pass.
pub const PAIR: &str = "reviewers = ['engineer', 'qa']\ndepth = 2";

/// The first push of a branch. A file whose path has `bug` in it holds a defect that every reviewer finds.
pub fn change(policy: &str, paths: &[impl AsRef<str>]) -> Submission {
    let origin = Origin { repository: "example.test/shop".into(), change: "topic".into(), ..Origin::default() };
    let submission = Submission {
        patch: paths.iter().map(|path| new_file(path.as_ref())).collect::<String>().into_bytes(),
        title: "Average the prices".into(),
        origin: Some(origin),
        policy: format!("chunk_tokens = 200\n{policy}"),
        ..Submission::default()
    };
    pushed(1, submission)
}

pub fn pushed(push: i64, mut submission: Submission) -> Submission {
    let origin = submission.origin.get_or_insert_default();
    (origin.head, origin.head_time) = (format!("{push:040}"), push);
    submission
}

pub fn on_branch(branch: &str, mut submission: Submission) -> Submission {
    submission.origin.get_or_insert_default().change = branch.into();
    submission
}

pub fn paths(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{stem}{number:02}/code.py")).collect()
}

fn new_file(path: &str) -> String {
    let first = if path.contains("bug") { "mean = total / count" } else { "mean = average(prices)" };
    let filler = format!("about = '{path}: {}'", "prices and more prices, ".repeat(15));
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,2 @@\n+{first}\n+{filler}\n")
}
