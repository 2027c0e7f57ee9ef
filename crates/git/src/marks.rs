//! Finds the files that a commit's `.gitattributes` call generated or vendored.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use reviewfleet_domain::paths::folders_above;

use crate::changes::FILE;
use crate::scratch::Scratch;
use crate::trees::join;
use crate::{Error, Repository};

/// If a file has several of these attributes, the first decides its mark.
const ATTRIBUTES: [(&str, Mark); 3] = [
    ("linguist-generated", Mark::Generated),
    ("gitlab-generated", Mark::Generated),
    ("linguist-vendored", Mark::Vendored),
];
const MAX_ATTRIBUTES_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Mark {
    Generated,
    Vendored,
}

impl Repository {
    /// The marks that `commit` gives to `paths`, which need not exist there.
    pub fn marked(&self, commit: &str, paths: &[String]) -> Result<BTreeMap<String, Mark>, Error> {
        let paths: BTreeSet<_> = paths.iter().map(String::as_str).filter(|path| is_normal_path(path)).collect();
        let folders: BTreeSet<_> = paths.iter().flat_map(|path| folders_above(path)).collect();
        let candidates: Vec<_> = folders.iter().map(|folder| join(folder, b".gitattributes")).collect();
        let (mut index, mut has_marks) = (String::new(), false);
        self.visit_files(commit, &candidates, MAX_ATTRIBUTES_BYTES, |path, id, content| {
            index.push_str(&format!("{FILE} {id}\t{path}\0"));
            has_marks |= ATTRIBUTES.iter().any(|(name, _)| content.contains_str(name));
        })?;
        if !has_marks {
            return Ok(BTreeMap::new());
        }

        // `check-attr --source` needs git 2.40, and would also read the user's own attribute files.
        let scratch = Scratch::new(self)?;
        let git = scratch.git("update-index").args(["-z", "--index-info"]);
        git.feed(|input| Ok(input.write_all(index.as_bytes())?))?;
        let git = scratch.git("check-attr").args(["--cached", "-z", "--stdin"]).args(ATTRIBUTES.map(|(name, _)| name));
        let answers =
            git.env("GIT_FLUSH", "0").feed(|input| paths.iter().try_for_each(|p| Ok(write!(input, "{p}\0")?)))?;

        let mut marks = BTreeMap::new();
        let fields: Vec<_> = answers.split_str("\0").collect();
        for ([path, _, value], (_, mark)) in fields.as_chunks().0.iter().zip(ATTRIBUTES.iter().cycle()) {
            if !matches!(*value, b"unspecified" | b"unset" | b"false") {
                marks.entry(path.to_str_lossy().into_owned()).or_insert(*mark);
            }
        }
        Ok(marks)
    }
}

/// Whether a path is relative, with no empty part, `.` or `..`. Any other path makes git fail a whole batch.
pub fn is_normal_path(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
