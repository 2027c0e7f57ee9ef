//! Code to review. A comment such as `# P1: title` plants a defect for the scripted reviewer.

pub const CLEAN: &str = "def total(prices):\n    return sum(prices)\n";
pub const HOLDS: &str =
    "def mean(prices):\n    return sum(prices) / len(prices)  # P1: An empty cart divides by zero\n";
pub const BLOCKS: &str = "def reset(db):\n    db.drop_all()  # P0: Every order is lost\n";

/// A file that fills a chunk by itself, and is like no other.
pub fn chunk(name: &str) -> (String, String) {
    let lines = (0..800 / (name.len() + 20)).map(|line| format!("{name}_rate_{line:02} = {line:04} * 3\n"));
    (format!("{name}.py"), lines.collect())
}

/// Six chunks, of which the last has a P1.
pub fn six_chunks(name: &str) -> Vec<(String, String)> {
    let mut files: Vec<_> = (1..=6).map(|number| chunk(&format!("{name}_{number}"))).collect();
    files[5].1.push_str(&format!("{name}_share = 1 / 0  # P1: It divides by zero\n"));
    files
}

/// A diff that adds these files.
pub fn patch(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let added = |path: &str, text: &str| {
        let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
        format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{lines}", text.lines().count())
    };
    files.iter().map(|(path, text)| added(path.as_ref(), text.as_ref())).collect()
}
