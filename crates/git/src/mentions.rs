//! Finds the data files that name another file.

use std::collections::BTreeSet;

use reviewfleet_domain::paths::{file_name, folder};

use crate::trees::join;
use crate::{Error, Repository};

impl Repository {
    /// The YAML and JSON files that mention one of these files. The search starts two folders above each file's own,
    /// since a document is kept near its fragments.
    pub fn data_files_mentioning(&self, commit: &str, paths: &[String]) -> Result<Vec<String>, Error> {
        let names: BTreeSet<&str> = paths.iter().map(|path| file_name(path)).collect();
        let homes: BTreeSet<&str> = paths.iter().map(|path| folder(folder(folder(path)))).collect();
        let places = homes.into_iter().flat_map(|home| {
            let home: String =
                home.chars().flat_map(|c| ["*?[\\".contains(c).then_some('\\'), Some(c)]).flatten().collect();
            ["*.yaml", "*.yml", "*.json"].map(|name| format!(":(top){}", join(&home, name.as_bytes())))
        });
        let places: Vec<String> = places.collect();
        self.prefetch(commit, &places)?;
        let git = self.git("grep").args(["--files-with-matches", "--null", "--fixed-strings", "--full-name"]);
        let git = git.args(["--no-color", "--no-recurse-submodules"]).args(names.iter().flat_map(|name| ["-e", name]));
        let listing = git.args([commit, "--"]).args(places).optional_text()?.unwrap_or_default();
        Ok(listing.split('\0').filter_map(|entry| entry.split_once(':')).map(|(_, path)| path.to_owned()).collect())
    }
}
