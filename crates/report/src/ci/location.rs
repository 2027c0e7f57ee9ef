//! Where an annotation goes. Consumers drop or refuse one that has no file in the repository.

use std::collections::HashSet;

use reviewfleet_domain::policy::POLICY_FILE;
use reviewfleet_domain::report::{Report, ReportedFinding};

/// The first and the last line, numbered as in the new file.
pub type Lines = (u32, u32);

#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub path: &'a str,
    pub lines: Option<Lines>,
    /// False if the real place cannot be annotated. The annotation's message must then name that place.
    pub is_exact: bool,
}

pub struct Locator<'a> {
    changed: HashSet<&'a str>,
    fallback_path: &'a str,
}

impl<'a> Locator<'a> {
    pub fn of(report: &'a Report) -> Self {
        let files = report.files.iter().filter(|file| is_relative(&file.path));
        // A file that gained lines still exists, and shows in the diff.
        let fallback_path = files.clone().min_by_key(|file| file.additions == 0).map_or(POLICY_FILE, |file| &file.path);
        Self { changed: files.map(|file| file.path.as_str()).collect(), fallback_path }
    }

    pub fn whole_change(&self) -> Location<'a> {
        Location { path: self.fallback_path, lines: None, is_exact: false }
    }

    /// The path is trusted to exist, so a model's path must go through [`Self::of_finding`].
    pub fn at(&self, path: &'a str, lines: Option<Lines>) -> Location<'a> {
        let is_line = |line: u32| line > 0 && i32::try_from(line).is_ok();
        let valid = lines.filter(|&(first, last)| is_line(first) && is_line(last) && first <= last);
        if is_relative(path) { Location { path, lines: valid, is_exact: valid == lines } } else { self.whole_change() }
    }

    pub fn of_finding(&self, finding: &'a ReportedFinding) -> Location<'a> {
        let path = finding.path.trim_start_matches("./");
        match finding.line {
            Some(_) if finding.on_removed_line => {
                Location { is_exact: false, ..self.at(path, beside_removal(finding).map(|line| (line, line))) }
            }
            Some(line) => self.at(path, Some((line, finding.end_line.unwrap_or(line)))),
            None if self.changed.contains(path) => self.at(path, None),
            // No quote was found there, so the file may be invented.
            None => self.whole_change(),
        }
    }
}

/// A removed line has its number in the old file, which none of the formats can point at.
fn beside_removal(finding: &ReportedFinding) -> Option<u32> {
    let (before, after) = finding.excerpt.split_at(finding.excerpt.iter().position(|line| line.quoted)?);
    after.iter().chain(before.iter().rev()).find(|line| line.sign != "-").map(|line| line.number)
}

fn is_relative(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    !has_drive && path.split(['/', '\\']).all(|part| !["", ".", ".."].contains(&part))
}
