//! `reviewfleet init`.

use std::fs::File;
use std::io::{ErrorKind, Write};

use reviewfleet_domain::policy::POLICY_FILE;
use reviewfleet_domain::{Error, Result};
use serde_json::json;

use crate::args::Format;
use crate::{gather, output};

const STARTER: &str = include_str!("starter.toml");

pub fn run(format: Format) -> Result<()> {
    let path = gather::this_repository()?.root().join(POLICY_FILE);
    let written = File::create_new(&path).and_then(|mut file| file.write_all(STARTER.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Error::input(format!("{} exists already, and is left as it is", path.display())),
        _ => Error::input(format!("cannot write {}: {error}", path.display())),
    })?;
    output::print_as(format, &json!({ "path": path.to_string_lossy() }), || {
        format!(
            "Wrote {POLICY_FILE}. Reviews read it from their base, so it takes effect once it is on your default branch.\n"
        )
    })
}

#[cfg(test)]
mod tests {
    use reviewfleet_domain::policy::Policy;

    use super::*;

    #[test]
    fn the_starter_changes_nothing() {
        assert_eq!(
            Policy::default().overlaid(Policy::keys_in(POLICY_FILE, STARTER).unwrap()).unwrap(),
            Policy::default()
        );
    }

    #[test]
    fn every_example_in_the_starter_is_valid() {
        let uncommented: String = STARTER
            .lines()
            .map(|line| if line.starts_with("# ") { line } else { line.trim_start_matches('#') })
            .flat_map(|line| [line, "\n"])
            .collect();
        assert_eq!(Policy::keys_in(POLICY_FILE, &uncommented).unwrap().len(), 9);
    }
}
