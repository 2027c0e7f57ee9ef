//! The gate of the ultra tier.

use reviewfleet_domain::policy::Ultra;

pub const LABEL: &str = "review:ultra";

/// Whether the tier runs. Labels and the blast radius may cost I/O, so each is asked for only if it can matter.
pub fn is_open(policy: &Ultra, labelled: impl FnOnce() -> bool, high_blast_radius: impl FnOnce() -> bool) -> bool {
    policy.enabled && (labelled() || (policy.auto && high_blast_radius()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_defaults_nothing_is_even_asked() {
        assert!(!is_open(&Ultra::default(), || panic!("labels were fetched"), || panic!("the graph was read")));
    }

    #[test]
    fn the_gate() {
        let cases = [
            // enabled, auto, labelled, high blast radius, open
            (false, true, true, true, false),
            (true, false, false, true, false),
            (true, true, false, false, false),
            (true, false, true, false, true),
            (true, true, false, true, true),
        ];
        for (enabled, auto, labelled, high, open) in cases {
            assert_eq!(is_open(&Ultra { enabled, auto, ..Ultra::default() }, || labelled, || high), open);
        }
    }
}
