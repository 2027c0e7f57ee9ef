//! Reads the base's rule files for the folders that a change touches.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use reviewfleet_domain::paths::{folder, folders_above};
use reviewfleet_git::{Error, LinkedTree, Repository};
use reviewfleet_review::plan::{RuleSource, may_hold_rules};

/// More than any prompt has room for, so the planner sees that a longer file is cut, and says so.
const MAX_RULE_BYTES: usize = 32_000;
/// Enough for that much text in UTF-16 with CRLF.
const MAX_STORED_BYTES: usize = 4 * MAX_RULE_BYTES + 2;
/// Of the files and folders that hold one folder's rules. Links can make them endless.
const MAX_ENTRIES: usize = 500;

#[derive(Debug, Default)]
pub struct RuleFiles {
    /// By path. A link has the text of its target.
    pub texts: BTreeMap<String, String>,
    /// A sentence for each that was not read.
    pub unread: Vec<String>,
}

/// The rule files at `commit` that may apply to `paths`. Nothing that `excludes` accepts is read.
pub fn read_rules(
    repository: &Repository,
    commit: &str,
    paths: &[String],
    excludes: &dyn Fn(&str) -> bool,
) -> Result<RuleFiles, Error> {
    let mut rules = RuleFiles::default();
    // A repository with no commit has an empty base.
    if commit.is_empty() {
        return Ok(rules);
    }
    let mut tree = LinkedTree::at(repository, commit)?;
    let folders: BTreeSet<&str> =
        paths.iter().filter(|path| !excludes(path)).flat_map(|path| folders_above(path)).collect();
    for folder in folders {
        read_folder(&mut tree, folder, excludes, &mut rules)?;
    }
    rules.unread.sort();
    rules.unread.dedup();
    Ok(rules)
}

fn read_folder(
    tree: &mut LinkedTree,
    top: &str,
    excludes: &dyn Fn(&str) -> bool,
    rules: &mut RuleFiles,
) -> Result<(), Error> {
    // Each path comes with the real paths of the folders that led to it, which tell a link that goes in a circle.
    let mut waiting = VecDeque::from([(top.to_owned(), Vec::new())]);
    for _ in 0..MAX_ENTRIES {
        let Some((path, mut way)) = waiting.pop_front() else { return Ok(()) };
        let is_rule = path != top && RuleSource::of(&path).is_some();
        match tree.follow(&path)? {
            Some(target) if target.is_folder && !way.contains(&target.path) => {
                let names = tree.names(&target)?;
                way.push(target.path);
                let inside =
                    names.into_iter().map(|name| if path.is_empty() { name } else { format!("{path}/{name}") });
                let wanted = inside.filter(|path| may_hold_rules(path) || RuleSource::of(path).is_some());
                waiting.extend(wanted.map(|path| (path, way.clone())));
            }
            Some(target) if is_rule && !target.is_folder => {
                if excludes(&path) || excludes(&target.path) {
                    rules.unread.push(format!("The rule file `{path}` was not read, since policy excludes it."));
                } else {
                    rules.texts.insert(path, text(&tree.read(&target, MAX_STORED_BYTES)?));
                }
            }
            None if is_rule || (path != top && may_hold_rules(&path) && folder(&path) != top) => {
                rules.unread.push(format!("`{path}` was not read, since it links to nothing in the repository."));
            }
            _ => {}
        }
    }
    if let Some((path, _)) = waiting.front() {
        rules.unread.push(format!("`{path}` and the rule files after it were not read: there are over {MAX_ENTRIES}."));
    }
    Ok(())
}

fn text(bytes: &[u8]) -> String {
    let mut text = reviewfleet_diff::decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    text.truncate(text.floor_char_boundary(MAX_RULE_BYTES));
    text
}
