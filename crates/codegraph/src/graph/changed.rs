//! Parses the changed files, as they are and as they were.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use reviewfleet_diff::{Change, Content, FileDiff, LineKind};
use reviewfleet_git::Error;

use super::symbols::{self, Edit, Touched};
use crate::Tree;
use crate::index::{self, Cache, Source};
use crate::languages::Language;
use crate::syntax::{Definition, Outline, Reference, Usage};
use crate::tree::{self, File};

/// The old version is parsed for at most this many files, those that lose the most lines first. The others show no
/// removed symbols.
const MAX_OLD_FILES: usize = 1_000;
const MAX_BASES: usize = 12;

pub struct ChangedFile<'a> {
    /// Its position among the diff's files.
    pub position: usize,
    pub diff: &'a FileDiff,
    pub language: Language,
    /// Its position among the sources, unless it was deleted.
    pub source: Option<u32>,
    pub new: Option<Outline>,
    pub old: Option<Outline>,
    pub touched: Vec<Touched>,
    /// The numbers of its added lines, in order.
    added: Vec<u32>,
}

impl<'a> ChangedFile<'a> {
    pub fn path(&self) -> &'a str {
        &self.diff.path
    }

    pub fn old_path(&self) -> &'a str {
        self.diff.path_before()
    }

    pub fn definition(&self, touched: &Touched) -> Option<&Definition> {
        let outline = if touched.edit == Edit::Removed { &self.old } else { &self.new };
        outline.as_ref()?.definitions.get(touched.definition)
    }

    /// The definitions whose change can matter to other code.
    pub fn symbols(&self) -> impl Iterator<Item = (&Touched, &Definition)> {
        let edited = self.touched.iter().filter(|it| it.edit != Edit::Comment);
        edited.filter_map(|it| Some((it, self.definition(it).filter(|it| it.can_be_named())?)))
    }

    /// The references to what its types extend or implement.
    pub fn bases(&self) -> impl Iterator<Item = &Reference> {
        self.new.iter().flat_map(Outline::bases).map(|(_, reference)| reference).take(MAX_BASES)
    }

    pub fn is_added(&self, line: u32) -> bool {
        self.added.binary_search(&line).is_ok()
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.new.iter().flat_map(|outline| &outline.references)
    }

    /// What its added lines call, and then what else they name, each once.
    pub fn callees(&self) -> Vec<&Reference> {
        let mut added: Vec<_> =
            self.references().filter(|it| it.usage != Usage::Import && self.is_added(it.line)).collect();
        added.sort_by_key(|it| it.usage);
        let mut seen = HashSet::new();
        added.retain(|it| seen.insert((&it.name, &it.qualifier)));
        added
    }
}

/// The wanted files that can be parsed.
pub fn read<'a>(
    tree: &Tree,
    cache: &Cache,
    sources: &[Source],
    wanted: &[(usize, &'a FileDiff, Language)],
    merge_base: &str,
) -> Result<Vec<ChangedFile<'a>>, Error> {
    let mut changed = Vec::new();
    for &(position, diff, language) in wanted.iter().filter(|(_, diff, _)| diff.content == Content::Text) {
        let source = sources.binary_search_by(|source| source.path().cmp(&diff.path)).ok();
        let source = source.filter(|_| diff.change != Change::Deleted).map(|index| index as u32);
        let added = diff.numbered().filter(|line| line.kind == LineKind::Added).map(|line| line.new).collect();
        let (new, old, touched) = (None, None, Vec::new());
        changed.push(ChangedFile { position, diff, language, source, new, old, touched, added });
    }

    let present: Vec<_> = changed.iter().filter_map(|file| Some(sources[file.source? as usize])).collect();
    let outlines = index::outlines(&tree.repository, cache, &present, true)?;
    for (file, outline) in changed.iter_mut().filter(|file| file.source.is_some()).zip(outlines) {
        file.new = outline;
    }
    changed.retain(|file| file.new.is_some() || file.diff.change == Change::Deleted);
    add_old_outlines(tree, cache, &mut changed, merge_base)?;
    changed.retain(|file| file.new.is_some() || file.old.is_some());
    for file in &mut changed {
        file.touched = symbols::touched(file.diff, file.language, file.new.as_ref(), file.old.as_ref());
    }
    Ok(changed)
}

fn add_old_outlines(tree: &Tree, cache: &Cache, changed: &mut [ChangedFile], merge_base: &str) -> Result<(), Error> {
    let mut losing: Vec<_> = changed
        .iter_mut()
        .filter(|file| match file.diff.change {
            Change::Added | Change::Copied => false,
            Change::Renamed => Language::of(file.old_path()) == Some(file.language),
            Change::Modified | Change::Deleted => file.diff.count(LineKind::Removed) > 0,
        })
        .collect();
    losing.sort_by_cached_key(|file| Reverse(file.diff.count(LineKind::Removed)));
    let mut by_path: BTreeMap<_, _> = losing.into_iter().take(MAX_OLD_FILES).map(|it| (it.old_path(), it)).collect();

    let paths: Vec<_> = by_path.keys().map(ToString::to_string).collect();
    let ids = tree.repository.find_files(merge_base, &paths)?.into_iter();
    let files: Vec<_> = ids.map(|(path, id)| File { path, content: tree::Content::Stored(id) }).collect();
    let sources = Source::among(&files);
    for (source, outline) in sources.iter().zip(index::outlines(&tree.repository, cache, &sources, true)?) {
        if let Some(file) = by_path.get_mut(source.path()) {
            file.old = outline;
        }
    }
    Ok(())
}
