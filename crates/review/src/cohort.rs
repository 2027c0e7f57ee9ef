//! Groups the changed files that are best read together: by the code graph where it has an edge, and else by path.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use reviewfleet_domain::paths::{self, Risk};
use reviewfleet_domain::{digest, report};

const MAX_DIAGRAM_FILES: usize = 15;

/// What grouping needs to know of a file.
pub struct Member<'a> {
    pub path: &'a str,
    pub package: &'a str,
    pub risk: Risk,
    /// The positions of the members that it depends on.
    pub uses: Vec<usize>,
    pub dependants: u32,
}

pub struct Cohort {
    pub key: String,
    pub name: String,
    pub from_paths: bool,
    /// How much code depends on what changed.
    pub impact: u32,
    /// Positions among the members, in reading order.
    pub files: Vec<usize>,
}

/// The riskiest cohort comes first, and among equals the one with the most impact.
pub fn group(members: &[Member]) -> Vec<Cohort> {
    let mut by_package: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut cohorts = Vec::new();
    for files in components(members) {
        if let [alone] = files[..] {
            let Member { package, path, .. } = members[alone];
            by_package.entry(if package.is_empty() { paths::folder(path) } else { package }).or_default().push(alone);
        } else if let Some(&lead) =
            files.iter().min_by_key(|&&file| (Reverse(members[file].dependants), members[file].path))
        {
            cohorts.push(Cohort::new(members[lead].path, false, files, members));
        }
    }
    cohorts.extend(
        by_package.into_iter().map(|(package_or_folder, files)| Cohort::new(package_or_folder, true, files, members)),
    );
    cohorts.sort_by_cached_key(|cohort| {
        (cohort.files.iter().map(|&file| members[file].risk).min(), Reverse(cohort.impact))
    });
    cohorts
}

/// Makes a test use the changed file that it is named after, which the code graph cannot always see.
pub fn link_tests(members: &mut [Member]) {
    fn subject(path: &str) -> &str {
        let stem = paths::file_name(path).split('.').next().unwrap_or_default();
        let bare = ["_test", "_spec", "Tests", "Test", "Spec"].iter().find_map(|ending| stem.strip_suffix(ending));
        bare.or(stem.strip_prefix("test_")).unwrap_or(stem)
    }
    let mut sources: HashMap<(&str, &str), Vec<usize>> = HashMap::new();
    for (at, member) in members.iter().enumerate().filter(|(_, member)| member.risk <= Risk::Source) {
        sources.entry((subject(member.path), paths::extension(member.path))).or_default().push(at);
    }
    for test in members.iter_mut().filter(|member| member.risk == Risk::Test) {
        if let Some([source]) = sources.get(&(subject(test.path), paths::extension(test.path))).map(Vec::as_slice)
            && !test.uses.contains(source)
        {
            test.uses.push(*source);
        }
    }
}

fn components(members: &[Member]) -> Vec<Vec<usize>> {
    let mut neighbours: Vec<Vec<usize>> = members.iter().map(|member| member.uses.clone()).collect();
    for (user, member) in members.iter().enumerate() {
        member.uses.iter().for_each(|&used| neighbours[used].push(user));
    }
    let mut seen = vec![false; members.len()];
    let mut component = |start: usize| {
        let (mut found, mut stack) = (Vec::new(), vec![start]);
        while let Some(file) = stack.pop() {
            if !std::mem::replace(&mut seen[file], true) {
                found.push(file);
                stack.extend(&neighbours[file]);
            }
        }
        found
    };
    (0..members.len()).map(&mut component).filter(|found| !found.is_empty()).collect()
}

/// Each file comes after those that it uses, as far as cycles allow. Tests and docs come last.
fn reading_order(mut files: Vec<usize>, members: &[Member]) -> Vec<usize> {
    files.sort_by_key(|&file| Reverse(members[file].path));
    let mut stack: Vec<(usize, bool)> = files.into_iter().map(|file| (file, false)).collect();
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    while let Some((file, is_due)) = stack.pop() {
        if is_due {
            order.push(file);
        } else if seen.insert(file) {
            stack.push((file, true));
            stack.extend(members[file].uses.iter().rev().map(|&used| (used, false)));
        }
    }
    order.sort_by_key(|&file| members[file].risk.max(Risk::Source));
    order
}

/// A cohort of the graph takes the key of the earlier one that had most of its files.
pub fn keep_keys(cohorts: &mut [Cohort], members: &[Member], earlier: &[report::Cohort]) {
    let earlier = earlier.iter().filter(|cohort| !cohort.from_paths);
    let keys: HashMap<&str, &str> = earlier.flat_map(|old| old.files.iter().map(|path| (&**path, &*old.key))).collect();
    let inherited: HashSet<&str> = keys.values().copied().collect();
    let mut taken = HashSet::new();
    for cohort in cohorts.iter_mut().filter(|cohort| !cohort.from_paths) {
        let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
        for key in cohort.files.iter().filter_map(|&file| keys.get(members[file].path)) {
            *votes.entry(key).or_default() += 1;
        }
        match votes.into_iter().filter(|(key, _)| !taken.contains(key)).max_by_key(|(_, votes)| *votes) {
            Some((key, _)) => {
                taken.insert(key);
                cohort.key = key.to_owned();
            }
            // Its own key went to the other half of a cohort that has split.
            None if inherited.contains(&*cohort.key) => cohort.key = short_key(&["split", &cohort.key]),
            None => {}
        }
    }
}

fn short_key(parts: &[&str]) -> String {
    digest(parts)[..12].to_owned()
}

impl Cohort {
    fn new(name: &str, from_paths: bool, files: Vec<usize>, members: &[Member]) -> Self {
        Self {
            key: short_key(&[if from_paths { "paths" } else { "graph" }, name]),
            name: if name.is_empty() { "top level" } else { name }.to_owned(),
            from_paths,
            impact: files.iter().fold(0, |sum: u32, &file| sum.saturating_add(members[file].dependants)),
            files: reading_order(files, members),
        }
    }

    pub fn reported(&self, members: &[Member]) -> report::Cohort {
        report::Cohort {
            key: self.key.clone(),
            name: self.name.clone(),
            from_paths: self.from_paths,
            impact: self.impact,
            files: self.files.iter().map(|&file| members[file].path.to_owned()).collect(),
            diagram: (!self.from_paths).then(|| self.diagram(members)),
            insight: None,
        }
    }

    /// In Mermaid. An arrow leads from a file to one that it uses.
    fn diagram(&self, members: &[Member]) -> String {
        let mut shown = self.files.clone();
        shown.sort_by_key(|&file| Reverse(members[file].dependants));
        shown.truncate(MAX_DIAGRAM_FILES);
        let mut diagram = String::from("flowchart LR\n");
        for (node, &file) in shown.iter().enumerate() {
            let plain = |c: char| {
                if c.is_alphanumeric() || "./-_ ".contains(c) { c.to_string() } else { format!("#{};", c as u32) }
            };
            let _ = writeln!(diagram, "  n{node}[\"{}\"]", members[file].path.chars().map(plain).collect::<String>());
        }
        for (node, &file) in shown.iter().enumerate() {
            for used in members[file].uses.iter().filter_map(|used| shown.iter().position(|file| file == used)) {
                let _ = writeln!(diagram, "  n{node} --> n{used}");
            }
        }
        if self.files.len() > shown.len() {
            let _ = writeln!(diagram, "  more[\"and {} more\"]", self.files.len() - shown.len());
        }
        diagram
    }
}
