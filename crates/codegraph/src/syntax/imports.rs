//! Collects the imports of every language in one form.

use super::{Import, is_letter};

/// Rewrites a path that stands within `modules_above` inline modules as the top of the file would write it.
/// The graph treats a file and its inline modules as one module.
pub fn from_file(path: &str, modules_above: usize) -> String {
    let climbs = path.split('/').take(modules_above).take_while(|part| *part == "super").count();
    let start = (climbs > 0).then_some("self");
    start.into_iter().chain(path.split('/').skip(climbs)).collect::<Vec<_>>().join("/")
}

pub fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '`', '<', '>'])
}

pub struct ImportList<'a> {
    pub source: &'a str,
    pub list: Vec<Import>,
}

impl ImportList<'_> {
    /// Leaves out a URL or any other string that cannot name a file of the repository.
    pub fn add(&mut self, module: &str, item: &str, alias: &str) {
        let is_path = |text: &str| text.len() <= 300 && text.chars().all(|it| is_letter(it) || "./-@~#*".contains(it));
        if [module, item, alias].into_iter().all(is_path) {
            self.list.push(Import { module: module.into(), item: item.into(), alias: alias.into() });
        }
    }
}
