//! The cases that are compiled into the binary.

use reviewfleet_domain::Result;

use crate::Set;

const CASES: &str = concat!(
    "labelled = 'Model-labelled: a model wrote these changes and their labels, and no person has checked them.'\n",
    "exhaustive = true\n",
    include_str!("../cases/one-file.toml"),
    include_str!("../cases/across-files.toml"),
    include_str!("../cases/clean.toml"),
);

impl Set {
    pub fn shipped() -> Result<Self> {
        Self::parse("the shipped cases", CASES)
    }
}

#[cfg(test)]
mod tests {
    use reviewfleet_diff::LineKind;

    use super::*;
    use crate::{Change, LineSpan};

    #[test]
    fn each_label_lies_in_its_diff_and_its_words_are_not_in_the_code() {
        let set = Set::shipped().unwrap();
        assert!(set.cases.len() >= 20 && set.cases.iter().filter(|case| case.labels.is_empty()).count() >= 5);
        for case in &set.cases {
            let Change::Inline(inline) = &case.change else { panic!("{} needs a repository", case.id) };
            let line = |place: &LineSpan| {
                let mut lines = inline.file(&place.path).unwrap().numbered();
                lines.find(|line| line.number() == place.first && (line.kind == LineKind::Removed) == place.removed)
            };
            for label in &case.labels {
                assert_ne!(line(&label.places[0]).unwrap().kind, LineKind::Context, "{}", case.id);
                assert!(label.subject.fits("", &label.note), "the note of {} has none of its words", case.id);
                // Otherwise any finding that names the code would count, or the title would give the defect away.
                for text in label.places.iter().map(|place| line(place).unwrap().text).chain([case.title.as_str()]) {
                    assert!(!label.subject.fits("", text), "{}: {text}", case.id);
                }
            }
        }
    }
}
