//! Prints what the code graph says of a change: `cargo run -p reviewfleet-codegraph --example context FOLDER BASE HEAD`.

use reviewfleet_codegraph::Tree;
use reviewfleet_domain::change::FileFacts;
use reviewfleet_git::{Range, Repository};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let repository = Repository::discover(args.next().unwrap_or_default().as_ref())?;
    let change = repository.compare(&Range::Commits { base: args.next(), head: args.next() })?;
    let mut facts = vec![FileFacts::default(); change.files.len()];
    Tree::at(repository, &change.head, None).add_graph(&change.files, &mut facts, &change.merge_base, &|_| true)?;

    for (file, FileFacts { in_graph, uses, dependants, untested, context, .. }) in change.files.iter().zip(facts) {
        println!(
            "=== {}: in graph {in_graph}, uses {uses:?}, {dependants} dependants, untested {untested:?}",
            file.path
        );
        for related in context {
            let passage = related.passage;
            println!("--- {:?} {} at {}:{}", related.relation, related.symbol, passage.path, passage.first_line);
            print!("{}", passage.text);
        }
    }
    Ok(())
}
