//! Times the code graph against its targets: `cargo bench -p reviewfleet-codegraph`. It needs a quiet machine.

use std::fmt::Write as _;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use reviewfleet_codegraph::Tree;
use reviewfleet_domain::change::{FileFacts, Relation};
use reviewfleet_domain::lookup::{Lookup, LookupKind};
use reviewfleet_git::{Range, Repository};
use reviewfleet_redact::redact;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Commit<'a> = Box<dyn Iterator<Item = (String, String)> + 'a>;

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let at = |name: &str| folder.path().join(name);
    let change = |files: usize, step: usize, round| -> Commit {
        Box::new((0..files).map(move |index| module(index * step, round)))
    };

    build(&at("small"), [change(200, 1, 0), change(10, 19, 1)])?;
    time("10 changed files of 200, cold", &at("small"), "round1", "0.05 s")?;

    let short = |round| -> Commit { Box::new((0..10_000).map(move |index| short_module(index, round))) };
    build(&at("wide"), [short(0), short(1)])?;
    time("10,000 small changed files, cold", &at("wide"), "round1", "4 s of CPU, 80 MB")?;

    let bytes = build(&at("large"), [change(100_000, 1, 0), change(20, 4_999, 1), change(20, 4_999, 2)])?;
    println!("The next repository has {} MB of Python, Go and TypeScript.", bytes >> 20);
    time("20 changed files of 100,000, cold", &at("large"), "round1", "3 s")?;
    time("the same, warm", &at("large"), "round1", "1 s")?;
    time("the same, warm, one commit later", &at("large"), "round2", "1 s")?;

    for (kind, target) in [
        (LookupKind::Read, "team0/package0/module0.py"),
        (LookupKind::Symbol, "charge_0"),
        (LookupKind::Search, "def charge_0("),
    ] {
        let tree = Tree::at(Repository::discover(&at("large"))?, "round2", Some(&at("large/cache")));
        let start = Instant::now();
        assert_eq!(tree.look_up(&Lookup { kind, target: target.into(), ..Lookup::default() })?.passages.len(), 1);
        println!("{:36} {:5.2} s", format!("a lookup there: {kind:?}"), start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn time(case: &str, folder: &Path, head: &str, target: &str) -> Result {
    let repository = Repository::discover(folder)?;
    let mut change = repository.compare(&Range::Commits { base: Some("round0".into()), head: Some(head.into()) })?;
    // A review does this with or without a graph, and it compiles the patterns that passages need too.
    redact(&mut change.files);
    let mut facts = vec![FileFacts::default(); change.files.len()];
    let (start, (cpu, memory)) = (Instant::now(), usage().unwrap_or_default());
    let tree = Tree::at(repository, &change.head, Some(&folder.join("cache")));
    tree.add_graph(&change.files, &mut facts, &change.merge_base, &|_| true)?;
    let (wall, after) = (start.elapsed().as_secs_f64(), usage().unwrap_or_default());

    assert!(facts.iter().all(|facts| facts.in_graph));
    let callers = facts.iter().flat_map(|facts| &facts.context).filter(|it| it.relation == Relation::Caller).count();
    let (cpu, memory) = (after.0 - cpu, after.1 - memory);
    println!(
        "{case:36} {wall:5.2} s, {cpu:5.2} s of CPU, peak +{memory} MB, {callers} caller passages (target: {target})"
    );
    Ok(())
}

/// On Linux: the seconds of CPU so far, with git's, and the most megabytes that this process has held.
fn usage() -> Option<(f64, u64)> {
    let (stat, status) =
        (std::fs::read_to_string("/proc/self/stat").ok()?, std::fs::read_to_string("/proc/self/status").ok()?);
    let ticks: f64 = stat.rsplit(')').next()?.split_whitespace().skip(11).take(4).flat_map(str::parse::<f64>).sum();
    let peak: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some((ticks / 100.0, peak >> 10))
}

/// Makes the branches `round0`, `round1` and so on, each on top of the last. Returns the size of the first.
fn build<const N: usize>(folder: &Path, commits: [Commit; N]) -> Result<usize> {
    assert!(Command::new("git").args(["init", "--quiet", "--bare"]).arg(folder).status()?.success());
    let mut git =
        Command::new("git").current_dir(folder).args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
    let (mut input, mut bytes) = (BufWriter::new(git.stdin.take().ok_or("git has no input")?), 0);
    for (round, files) in commits.into_iter().enumerate() {
        writeln!(input, "commit refs/heads/round{round}\ncommitter Test <test@example.invalid> 0 +0000\ndata 0")?;
        if round > 0 {
            writeln!(input, "from refs/heads/round{}", round - 1)?;
        }
        for (path, text) in files {
            bytes += if round == 0 { text.len() } else { 0 };
            writeln!(input, "M 100644 inline {path}\ndata {}\n{text}", text.len())?;
        }
    }
    drop(input);
    assert!(git.wait()?.success());
    Ok(bytes)
}

/// Each package has 20 modules. Each module has the same common names, and calls one module of another package and one
/// that 2,000 others call too. A later round changes a signature and the body of `run`.
fn module(index: usize, round: usize) -> (String, String) {
    let mut random = fastrand::Rng::with_seed(index as u64);
    let language = |index: usize| index / 20 % 3;
    let package = |index: usize| format!("team{}/package{}", index / 2_000, index / 20);
    let hubs: Vec<_> = (0..20).map(|hub| hub * 4_999).filter(|hub| language(*hub) == language(index)).collect();
    let (next, hub) = (index + 60, hubs[random.usize(..hubs.len())]);
    let [own, next_at, hub_at] = [index, next, hub].map(package);
    let extra: String = (0..round).map(|it| format!(", extra{it}")).collect();
    let mut body = |form: &str| -> String {
        let mut word = || format!("{}_{}", ["order", "price", "stock", "user"][random.usize(..4)], random.u32(..500));
        (0..14).map(|_| form.replace('A', &word()).replace('B', &word())).collect()
    };
    let (extension, text) = match language(index) {
        0 => {
            let [next_at, hub_at] = [next_at, hub_at].map(|path| path.replace('/', "."));
            let [first, second] = [(); 2].map(|()| body("        A = amount * self.B + 1\n"));
            (
                "py",
                format!(
                    "from {next_at}.module{next} import Service as Next\nfrom {hub_at}.module{hub} import charge_{hub}\n\n\n\
                 def charge_{index}(amount{extra}):\n    return amount\n\n\nclass Service:\n    def run(self, amount):\n\
                 {first}        return Next().run(amount + {round})\n\n    def check(self, amount):\n{second}        \
                 return charge_{hub}(amount)\n"
                ),
            )
        }
        1 => {
            let [first, second] = [(); 2].map(|()| body("\tA := amount*s.B + 1\n"));
            (
                "go",
                format!(
                    "package package{}\n\nimport next \"example.com/{next_at}\"\nimport hub \"example.com/{hub_at}\"\n\n\
                 func Charge{index}(amount{extra} int) int {{\n\treturn amount\n}}\n\ntype Service{index} struct{{}}\n\n\
                 func (s *Service{index}) Run(amount int, n *next.Service{next}) int {{\n{first}\treturn n.Run(amount + \
                 {round})\n}}\n\nfunc (s *Service{index}) Check(amount int) int {{\n{second}\treturn hub.Charge{hub}(amount)\n}}\n",
                    index / 20
                ),
            )
        }
        _ => {
            let [first, second] = [(); 2].map(|()| body("    const A = amount * this.B + 1;\n"));
            (
                "ts",
                format!(
                    "import {{ Service as Next }} from '../../{next_at}/module{next}';\nimport {{ charge{hub} }} from \
                 '../../{hub_at}/module{hub}';\n\nexport function charge{index}(amount{extra}) {{\n  return amount;\n}}\n\n\
                 export class Service {{\n  run(amount: number, next: Next) {{\n{first}    return next.run(amount + {round});\n  \
                 }}\n\n  check(amount: number) {{\n{second}    return charge{hub}(amount);\n  }}\n}}\n"
                ),
            )
        }
    };
    (format!("{own}/module{index}.{extension}"), text)
}

/// Round 1 adds 20 lines to its function.
fn short_module(index: usize, round: usize) -> (String, String) {
    let mut text: String = (0..12).map(|number| format!("SIZE_{index}_{number} = {number}\n")).collect();
    let _ = writeln!(text, "\n\ndef sum_{index}(start):\n    start += 0");
    text.extend((0..20 * round).map(|number| format!("    part_{index}_{number} = start * {number} + {index}\n")));
    (format!("package{}/module{index}.py", index / 10), text + "    return start\n")
}
