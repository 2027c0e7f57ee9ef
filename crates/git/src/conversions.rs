//! Finds what `git add` would do to the line endings and the encoding of an edited file.
//!
//! A checkout with CRLF or UTF-16 is no change if git would store the file as before. Neither conversion runs a program
//! or drops any text.

use std::collections::HashMap;

use bstr::ByteSlice;
use reviewfleet_diff::{is_utf16, without_utf16};

use crate::changes::ChangedPath;
use crate::objects::Objects;
use crate::patch::SAMPLE_BYTES;
use crate::scratch::Scratch;
use crate::{Error, Repository};

const ATTRIBUTES: [&str; 3] = ["text", "eol", "working-tree-encoding"];

#[derive(Clone, Copy, Default)]
pub struct Conversion {
    to_utf8: bool,
    to_lf: bool,
}

impl Conversion {
    pub fn apply(self, content: Vec<u8>) -> Vec<u8> {
        let content = if self.to_utf8 { without_utf16(&content).into_owned() } else { content };
        if self.to_lf && !is_utf16(&content) { content.replace("\r\n", "\n") } else { content }
    }
}

impl Repository {
    /// For the files that have an old version, and whose new one git has yet to read.
    pub(crate) fn conversions<'a>(
        &self,
        scratch: &Scratch,
        changes: &'a [ChangedPath],
    ) -> Result<HashMap<&'a [u8], Conversion>, Error> {
        let (paths, ids): (Vec<_>, Vec<_>) = changes
            .iter()
            .filter(|change| change.new.as_ref().is_some_and(|new| !new.is_stored()))
            .filter_map(|change| Some((change.path.as_slice(), change.old.as_ref()?.blob()?)))
            .unzip();
        let mut found = HashMap::new();
        if paths.is_empty() {
            return Ok(found);
        }
        let setting = self.git("config").args(["--type=bool-or-str", "--get", "core.autocrlf"]).optional_text()?;
        let autocrlf = setting.is_some_and(|value| value != "false");
        let git = self.git("check-attr").args(["-z", "--stdin"]).args(ATTRIBUTES).env("GIT_FLUSH", "0");
        let answers =
            git.feed(|input| paths.iter().try_for_each(|path| Ok(input.write_all(&[path, &b"\0"[..]].concat())?)))?;
        // Each answer is a path, an attribute and its value.
        let values: Vec<_> = answers.split_str("\0").skip(2).step_by(3).collect();
        let is_given = |value: &[u8]| !matches!(value, b"unspecified" | b"unset");

        Objects::new(|name| scratch.git(name)).read(&ids, SAMPLE_BYTES, |index, old| {
            let values = values.as_chunks().0.get(index).ok_or_else(|| Error::unexpected_output("check-attr"))?;
            let [text, eol, encoding] = *values;
            let is_normalized = text != b"unset" && (autocrlf || is_given(text) || is_given(eol));
            let to_lf = is_normalized && !old.start.contains_str("\r\n");
            found.insert(paths[index], Conversion { to_utf8: is_given(encoding), to_lf });
            Ok(())
        })?;
        Ok(found)
    }
}
