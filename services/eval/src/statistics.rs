//! Confidence intervals and a test of significance, which suit small sets.

use serde::Serialize;

/// For 95%.
const Z: f64 = 1.959_964;

/// A share, with Wilson's 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Share {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Share {
    /// A share of nothing is unknown, and not 0 or 1.
    pub fn of(part: usize, whole: usize) -> Option<Self> {
        let (value, n) = (part as f64 / whole as f64, whole as f64);
        let (middle, spread) =
            (value + Z * Z / (2.0 * n), Z * (value * (1.0 - value) / n + (Z / n).powi(2) / 4.0).sqrt());
        let bound = |at: f64| (at / (1.0 + Z * Z / n)).clamp(0.0, 1.0);
        (whole > 0).then(|| Self { value, low: bound(middle - spread), high: bound(middle + spread) })
    }

    /// F1 rises with the share of hits among hits, misses and extras, so that share's interval carries over.
    pub fn f1(hits: usize, errors: usize) -> Option<Self> {
        let f1 = |share: f64| 2.0 * share / (1.0 + share);
        Self::of(hits, hits + errors).map(|of| Self { value: f1(of.value), low: f1(of.low), high: f1(of.high) })
    }
}

/// The chance that fair coins split at least as unevenly as `a` to `b`: the exact McNemar test.
pub fn chance_of_split(a: usize, b: usize) -> f64 {
    let n = (a + b) as f64;
    // In logarithms, since 2 to the power of -n is 0 for a large set.
    let terms = (0..=a.min(b)).scan(-n * 2_f64.ln(), |log, k| {
        let term = log.exp();
        *log += ((n - k as f64) / (k as f64 + 1.0)).ln();
        Some(term)
    });
    (2.0 * terms.sum::<f64>()).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_agree_with_the_textbook() {
        let rounded = |share: Option<Share>| share.map(|at| format!("{:.3} {:.3} {:.3}", at.value, at.low, at.high));
        assert_eq!(rounded(Share::of(81, 263)).unwrap(), "0.308 0.255 0.366");
        assert_eq!(rounded(Share::of(0, 20)).unwrap(), "0.000 0.000 0.161");
        assert_eq!(rounded(Share::f1(5, 5)).unwrap(), "0.667 0.383 0.866");
        assert_eq!(Share::of(0, 0), None);
        for (a, b, expected) in [(0, 0, 1.0), (0, 6, 0.031_25), (8, 2, 0.109_375), (900, 900, 1.0)] {
            assert!((chance_of_split(a, b) - expected).abs() < 1e-9, "{a} to {b}");
        }
    }
}
