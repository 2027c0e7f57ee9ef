//! The texts that name a moved or deleted file, and that cannot mean any file which still exists.

use std::collections::{HashMap, HashSet};

use reviewfleet_domain::paths::{file_name, folder};

use crate::languages::{self, Vocabulary};

/// A shorter text would match inside too many unrelated words.
const MIN_BYTES: usize = 4;

pub struct Spelling {
    pub text: String,
    pub placement: Placement,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// It may end a longer path.
    Anywhere,
    /// A longer path that ends with it is another file's.
    FromRoot,
    /// It means the file only where it is read against the file's folder.
    InFolder,
}

/// The path by which a file is imported. That of a folder's main file is the folder's.
pub fn module_of(path: &str) -> &str {
    let module = without_extension(path);
    let is_main = Vocabulary::FolderFiles.contains(file_name(module)) && !folder(path).is_empty();
    if is_main { folder(path) } else { module }
}

fn without_extension(path: &str) -> &str {
    match file_name(path).rsplit_once('.') {
        Some((stem, extension)) if !stem.is_empty() => &path[..path.len() - extension.len() - 1],
        _ => path,
    }
}

/// Every ending of a path, from its last part to the whole path.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]).chain([path])
}

/// How many files, and how many modules, have each ending. Only those that share a name with a moved file count.
pub struct SameNames<'a> {
    of_paths: HashMap<&'a str, usize>,
    of_modules: HashMap<&'a str, usize>,
    /// The modules that another file still provides.
    kept: HashSet<&'a str>,
}

impl<'a> SameNames<'a> {
    pub fn new(moved: &[&'a str], present: impl Iterator<Item = &'a str>) -> Self {
        let moved: HashSet<&str> = moved.iter().copied().collect();
        let names: HashSet<&str> = moved.iter().map(|path| file_name(module_of(path))).collect();
        let others = present.filter(|path| !moved.contains(path) && names.contains(file_name(module_of(path))));
        let others: Vec<&str> = others.collect();
        let count = |all: HashSet<&'a str>| {
            let mut counts = HashMap::new();
            all.into_iter().flat_map(endings).for_each(|ending| *counts.entry(ending).or_default() += 1);
            counts
        };
        let all = || moved.iter().chain(&others).copied();
        Self {
            of_paths: count(all().collect()),
            of_modules: count(all().map(module_of).collect()),
            kept: others.iter().copied().map(module_of).collect(),
        }
    }

    pub fn spellings_of(&self, path: &str) -> Vec<Spelling> {
        let module = module_of(path);
        let (name, stem, is_main) = (file_name(path), file_name(module), module == folder(path));
        let in_folder = |text| Spelling { text, placement: Placement::InFolder };
        // A bare word such as `deploy` is no evidence, nor is a name that every folder has.
        let is_distinctive = name.contains('.') || name.ends_with("file");
        let own = own_ending(path, &self.of_paths, if is_distinctive && !is_main { 1 } else { 2 });
        let mut spellings = Vec::from_iter(own.map(|(text, placement)| Spelling { text: text.to_owned(), placement }));
        spellings.extend(is_distinctive.then(|| in_folder(name.to_owned())));
        // Where only the extension has changed, an import without one still works.
        if !self.kept.contains(module) {
            if let Some((text, placement)) = own_ending(module, &self.of_modules, 2) {
                spellings
                    .extend(["/", ".", "::"].map(|between| Spelling { text: text.replace('/', between), placement }));
            }
            let imports = languages::descriptions().flat_map(|language| (language.sibling_imports)(stem));
            spellings.extend([format!("/{stem}")].into_iter().chain(imports).map(in_folder));
        }
        spellings.retain(|spelling| spelling.text.len() >= MIN_BYTES);
        spellings
    }
}

/// The shortest ending of at least `least` parts that only this path has, or else the whole path.
fn own_ending<'a>(path: &'a str, counts: &HashMap<&str, usize>, least: usize) -> Option<(&'a str, Placement)> {
    let own = endings(path).skip(least - 1).find(|ending| counts.get(ending) == Some(&1));
    let is_long_enough = least == 1 || !folder(path).is_empty();
    own.map(|ending| (ending, Placement::Anywhere)).or(is_long_enough.then_some((path, Placement::FromRoot)))
}

impl Spelling {
    /// For [`Placement::InFolder`], the folder against which it has to be read.
    pub fn home<'a>(&self, path: &'a str) -> Option<&'a str> {
        let named = if self.text == file_name(path) { path } else { module_of(path) };
        (self.placement == Placement::InFolder).then(|| folder(named))
    }

    /// Whether it names the file at `path`, where it stands between `before` and `after` and is read against its home.
    pub fn names(&self, path: &str, before: &[u8], after: &[u8]) -> bool {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let starts = match (self.placement, before.last()) {
            (Placement::InFolder, _) | (_, None) => true,
            // Before a dotted module come its packages, and before a file's name a dot makes it another name.
            (Placement::Anywhere, Some(b'.')) => !path.ends_with(&self.text),
            (Placement::Anywhere, Some(byte)) => !is_in_word(byte),
            (Placement::FromRoot, Some(byte)) => !is_in_word(byte) && !b"/.".contains(byte),
        };
        // A slash after the text makes it a folder, and in a path a dot can start a different extension.
        let is_path = self.text.contains('/') || path.ends_with(&self.text);
        let goes_on = match after {
            [b'.', next, ..] if is_path => {
                let extension = path.get(without_extension(path).len()..).filter(|_| !path.ends_with(&self.text));
                let rest = extension.and_then(|extension| after.strip_prefix(extension.as_bytes()));
                is_in_word(next)
                    && rest.is_none_or(|rest| rest.len() == after.len() || rest.first().is_some_and(is_in_word))
            }
            [next, ..] => is_in_word(next) || *next == b'/',
            [] => false,
        };
        starts && !goes_on
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::references::relative::folder_read;

    #[test]
    fn a_line_names_a_file_only_if_no_other_can_be_meant() {
        let cases: [(&str, &[&str], &str, &str, bool); 23] = [
            ("billing/cards.py", &[], "shop.py", "from billing.cards import charge", true),
            ("billing/cards.py", &[], "shop.py", "from billing.cards_v2 import charge", false),
            ("billing/cards.py", &[], "shop.py", "deal(cards)", false),
            ("src/pay/cards.rs", &[], "src/lib.rs", "use reviewfleet_gather::pay::cards::charge;", true),
            ("src/pay/cards.rs", &["src/pay/cards.md"], "src/pay/mod.rs", "mod other;", false),
            ("ops/deploy.sh", &[], "ci.yml", "run: $ROOT/ops/deploy.sh --now", true),
            ("ops/deploy.sh", &[], "ci.yml", "run: ./pre.deploy.sh", false),
            ("ops/deploy.sh", &["tools/deploy.sh"], "ci.yml", "run: tools/deploy.sh", false),
            ("ops/deploy.sh", &["tools/deploy.sh"], "ops/all.sh", "sh ./deploy.sh", true),
            ("deploy.sh", &["tools/deploy.sh"], "Makefile", "\t./deploy.sh", true),
            ("deploy.sh", &["tools/deploy.sh"], "Makefile", "\ttools/deploy.sh", false),
            ("web/cart.js", &["web/cart.ts"], "web/app.ts", "import './cart';", false),
            ("web/cart.js", &["web/cart.ts"], "index.html", "<script src=\"web/cart.js\">", true),
            ("web/cart.js", &["lib/cart.js"], "web/app.js", "import './cart';", true),
            ("web/cart.js", &["lib/cart.js"], "lib/app.js", "import './cart';", false),
            ("web/cart.js", &[], "web/app.js", "import './cart.json';", false),
            ("web/charts.ts", &["web/charts/index.ts"], "web/app.ts", "import './charts';", false),
            ("pay/cards/__init__.py", &[], "shop.py", "import pay.cards", true),
            ("tpl/card.vue", &[], "tpl/sub/page.vue", "import card from '../card'", true),
            ("tpl/card.vue", &[], "tpl/sub/page.vue", "import card from './card'", false),
            ("ops/lib.rb", &[], "ops/run.rb", "require_relative \"lib\"", true),
            ("Dockerfile", &[], "Makefile", "docker build -f Dockerfile .", true),
            ("bin/setup", &[], "README.md", "Run setup first.", false),
        ];
        for (path, same_names, referrer, line, expected) in cases {
            let line = line.as_bytes();
            let spellings = SameNames::new(&[path], same_names.iter().copied()).spellings_of(path);
            let is_named = spellings.iter().any(|spelling| {
                line.find_iter(&spelling.text).any(|at| {
                    let end = at + spelling.text.len();
                    let read = folder_read(&spelling.text, referrer, &line[..end]);
                    spelling.home(path).is_none_or(|home| read.as_deref() == Some(home))
                        && spelling.names(path, &line[..at], &line[end..])
                })
            });
            assert_eq!(is_named, expected, "{path} in {referrer}: {}", line.as_bstr());
        }
    }
}
