//! Reads a table of cases, each of which is a small diff with the notes that it must give.
//!
//! `# name` starts a case. A line that starts with `-` is only in the old version, with `+` only in the new one, and
//! with a space in both. `!` and `?` start the expected notes, and `@` is a remark for the test that reads the table.

pub struct Case {
    pub name: &'static str,
    lines: Vec<&'static str>,
}

pub fn cases(table: &'static str) -> Vec<Case> {
    let cases = table.split("\n# ").skip(1).map(|text| {
        let (name, rest) = text.split_once('\n').unwrap();
        Case { name, lines: rest.lines().collect() }
    });
    let cases: Vec<_> = cases.collect();
    assert!(!cases.is_empty());
    cases
}

impl Case {
    pub fn versions(&self) -> [String; 2] {
        ['-', '+'].map(|mark| {
            self.lines.iter().filter_map(|line| line.strip_prefix([mark, ' '])).collect::<Vec<_>>().join("\n")
        })
    }

    pub fn remark(&self, key: &str) -> Option<&'static str> {
        self.lines.iter().find_map(|line| line.strip_prefix("@ ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    pub fn notes(&self) -> Vec<&'static str> {
        self.lines.iter().copied().filter(|line| line.starts_with(['!', '?'])).collect()
    }
}

/// Shows every case that is wrong, not only the first.
pub fn check(cases: &[Case], notes: impl Fn(&Case) -> Vec<String>) {
    let wrong = cases.iter().map(|case| (case, notes(case))).filter(|(case, notes)| *notes != case.notes());
    let wrong: Vec<_> = wrong.map(|(case, notes)| format!("# {}\n{}", case.name, notes.join("\n"))).collect();
    assert!(wrong.is_empty(), "these cases gave other notes:\n{}", wrong.join("\n"));
}
