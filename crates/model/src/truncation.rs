//! Noticing that a server dropped part of the prompt, as Ollama does silently when its window is too small.

use crate::Request;

/// Whether `counted` tokens are too few to be the whole of the request's prompt.
pub(crate) fn dropped_some(request: &Request<'_>, counted: u64) -> bool {
    let fewest: usize = [request.system, request.shared, request.own].into_iter().map(fewest_tokens).sum();
    counted < fewest as u64
}

/// A lower bound on the tokens in `text`.
///
/// A tokenizer cuts text at the edges of words before it merges anything, and lets a word take along at most one
/// character from before it. So each word costs a token, and so does each gap of two characters or more, however long
/// either is. Bytes would not do: one token can hold a hundred spaces.
fn fewest_tokens(text: &str) -> usize {
    // "don't" can be one token, and so can a run of another script with its punctuation.
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'\'' || !byte.is_ascii();
    let pieces = text
        .as_bytes()
        .chunk_by(|a, b| in_word(a) == in_word(b))
        .filter(|run| run.len() > 1 || run.iter().all(in_word))
        .count();
    // A tenth is spared for vocabularies that cut less strictly. Some gateways only estimate, at four bytes a token.
    (pieces * 9 / 10).min(text.len() / 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "+    let total = items.iter().map(|item| item.price * item.count).sum::<u64>();\n";

    /// Each count is the lowest that cl100k, o200k and DeepSeek's tokenizer give for the text, repeated 500 times.
    const COUNTED: &[(&str, usize)] = &[
        (CODE, 11500),
        ("Report only what the change breaks, and quote the line that shows it. ", 7501),
        ("                                        ", 157),
        ("========================================", 312),
        ("// ============================================================================\n", 1000),
        ("                                                            x\n", 1500),
        ("//\n", 251),
        ("don't ", 501),
        ("a b ", 1001),
        ("1,", 1000),
        ("internationalization ", 1001),
        ("self.name = name\n", 2500),
        ("这是一个测试。", 1500),
    ];

    #[test]
    fn the_bound_is_below_real_counts_and_below_an_estimate_by_bytes() {
        for (unit, tokens) in COUNTED {
            let text = unit.repeat(500);
            assert!(fewest_tokens(&text) <= *tokens, "{unit:?}");
            assert!(fewest_tokens(&text) <= text.len() / 4, "{unit:?}");
        }
    }

    #[test]
    fn the_bound_is_above_half_of_ordinary_code_and_prose() {
        for (unit, tokens) in &COUNTED[..2] {
            assert!(fewest_tokens(&unit.repeat(500)) > tokens / 2, "{unit:?}");
        }
    }
}
