//! Reads a file under a `diff --git` header.

use super::plain::Label;
use super::{Cursor, ParseError, Section, hunks, is_object_id};
use crate::quoting::unquote;
use crate::{Change, Content};

const SUBMODULE_MODE: &str = "160000";

pub fn read(names: &str, cursor: &mut Cursor, from_svn: bool) -> Result<Section, ParseError> {
    let mut section = Section::default();
    while cursor.peek().and_then(|line| apply_header(&mut section, line)).is_some() {
        cursor.next();
    }
    let file = &mut section.file;

    let mut labels = None;
    if let Some(old) = cursor.next_after("--- ") {
        let new = cursor.next_after("+++ ").ok_or_else(|| cursor.unexpected("a `+++` line must follow `---`"))?;
        let (old, new) = (Label::parse(old), Label::parse(new));
        if old.is_null() {
            file.change = Change::Added;
        } else if new.is_null() {
            file.change = Change::Deleted;
        }
        let may_be_empty = matches!(file.change, Change::Added | Change::Deleted) && cursor.peek().is_some();
        hunks::read(cursor, from_svn || may_be_empty, &mut section)?;
        labels = Some(if new.is_null() { old.name } else { new.name });
    } else if ["Binary file", "GIT binary patch"].iter().any(|notice| cursor.next_after(notice).is_some()) {
        file.content = Content::Binary;
    } else if file.change == Change::Modified
        && file.content == Content::Text
        && section.old_mode.is_none()
        && cursor.peek().is_none()
    {
        return Err(ParseError::Truncated { line: cursor.number });
    }

    let file = &mut section.file;
    if file.content == Content::Submodule && file.numbered().all(|line| line.text.starts_with("Subproject commit ")) {
        file.hunks.clear();
    }
    if let Some(old_path) = file.old_path.as_mut().filter(|old_path| is_padded(old_path, names)) {
        (*old_path, file.path) = (old_path.trim_end().to_owned(), file.path.trim_end().to_owned());
    }
    if !matches!(file.change, Change::Renamed | Change::Copied) {
        file.old_path = None;
        file.path = common_name(names).unwrap_or_else(|| new_name(names, labels));
    } else if file.old_path.as_ref().is_none_or(String::is_empty) || file.path.is_empty() {
        return Err(cursor.unexpected("a rename or copy needs both of its names"));
    }
    Ok(section)
}

/// A terminal pads the lines that are copied from it. A name that truly ends in a space has it in the header too.
fn is_padded(old_path: &str, names: &str) -> bool {
    old_path.ends_with(' ') && !names.starts_with('"') && !names.trim_end().contains(&format!("{old_path} "))
}

/// Takes in one of git's extended header lines; `None` if `line` is not one.
fn apply_header(section: &mut Section, line: &str) -> Option<()> {
    let after = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| line.strip_prefix(prefix));
    let name = |text: &str| unquote(text).map_or_else(|| text.to_owned(), |(name, _)| name);
    let mode = |text: &str| u32::from_str_radix(text.trim(), 8).ok().map(|mode| format!("{mode:06o}"));
    let moved = if line.starts_with("copy ") { Change::Copied } else { Change::Renamed };
    let Section { file, old_mode, new_mode, ids, .. } = section;

    if let Some(text) = after(&["old mode "]) {
        *old_mode = Some(mode(text)?);
    } else if let Some(text) = after(&["new mode "]) {
        *new_mode = Some(mode(text)?);
    } else if let Some(text) = after(&["new file mode "]) {
        (file.change, *new_mode) = (Change::Added, mode(text));
    } else if let Some(text) = after(&["deleted file mode "]) {
        (file.change, *old_mode) = (Change::Deleted, mode(text));
    } else if let Some(text) = after(&["rename from ", "rename old ", "copy from "]) {
        (file.change, file.old_path) = (moved, Some(name(text)));
    } else if let Some(text) = after(&["rename to ", "rename new ", "copy to "]) {
        (file.change, file.path) = (moved, name(text));
    } else if let Some(text) = after(&["index "]) {
        *ids = text.split(' ').next().and_then(|ids| ids.split_once("..")).map(|(old, new)| (old.into(), new.into()));
    } else if after(&["similarity index ", "dissimilarity index "]).is_none() {
        file.form.apply_header(line)?;
    }
    if after(&["index ", "new file ", "deleted file "]).and_then(|rest| rest.rsplit(' ').next()) == Some(SUBMODULE_MODE)
    {
        file.content = Content::Submodule;
    }
    Some(())
}

/// The path that both halves of the header name, with any prefixes or none. Spaces in it are not quoted.
fn common_name(names: &str) -> Option<String> {
    if let Some((old, rest)) = unquote(names) {
        let (new, _) = unquote(rest.trim_start())?;
        return if old == new { Some(new) } else { common_name_after_prefixes(&old, &new).map(str::to_owned) };
    }
    if let Some((old, new)) = names.split_at_checked(names.len() / 2)
        && new.strip_prefix(' ') == Some(old)
    {
        return Some(old.to_owned());
    }
    let (_, rest) = names.split_once('/')?;
    // Only one space can leave names of equal length, so the names are compared once.
    rest.match_indices(' ').find_map(|(at, _)| {
        let (old, new) = (rest.get(..at)?, rest.get(at + 1..)?);
        let new = new.get(new.find([' ', '/'])?..)?.strip_prefix('/')?;
        (old == new).then(|| new.to_owned())
    })
}

fn common_name_after_prefixes<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let (old, new) = (old.split_once('/')?.1, new.split_once('/')?.1);
    (old == new).then_some(new)
}

/// For two names without a rename between them, as `git diff --no-index` writes.
fn new_name(names: &str, label: Option<String>) -> String {
    let name = label.unwrap_or_else(|| {
        let start = [" \"", " b/", " "].iter().find_map(|separator| names.rfind(separator));
        Label::parse(start.and_then(|start| names.get(start + 1..)).unwrap_or(names)).name
    });
    match name.split_once('/') {
        Some((prefix, path)) if prefix.len() == 1 => path.to_owned(),
        _ => name,
    }
}

/// `Submodule lib 1234567..89abcde:`, which stands in for the file under `diff.submodule=log`.
pub fn submodule_notice(line: &str) -> Option<Section> {
    let rest = line.strip_prefix("Submodule ")?.trim_end_matches(':');
    let (rest, note) = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).unwrap_or((rest, ""));
    let (path, range) = rest.rsplit_once(' ')?;
    let (old, new) = range.split_once("..")?;
    let change = match note {
        "new submodule" => Change::Added,
        "submodule deleted" => Change::Deleted,
        _ => Change::Modified,
    };
    (is_object_id(old) && is_object_id(new.trim_start_matches('.')))
        .then(|| Section::new(path, change, Content::Submodule))
}
