//! Requests that share a start pay for it once, by each vendor's rules.

use reviewfleet_model::Usage;

use super::*;

const MODELS: [(&str, &str); 3] =
    [("anthropic", "claude-sonnet-5-6"), ("openai", "gpt-6.2-sol"), ("openai", "gpt-5.5")];

/// About 2,000 tokens.
fn code(word: &str) -> String {
    format!("{word:>7} ").repeat(1_000)
}

async fn usages(provider: &str, name: &str, requests: &[Request<'_>]) -> Vec<Usage> {
    let double = ModelDouble::start(|_| Reply::text("{}")).await;
    let endpoint = Endpoint { base_url: endpoint(provider, &double).base_url, ..model_of(provider, name) };
    let mut usages = Vec::new();
    for request in requests {
        usages.push(ask(&endpoint, request).await.unwrap().usage.unwrap());
    }
    usages
}

#[tokio::test]
async fn a_second_reader_reads_the_chunk_from_the_cache() {
    let chunk = code("chunk");
    for (provider, name) in MODELS {
        let readers = ["Be an engineer.", "Be an architect."].map(|own| Request { shared: &chunk, own, ..request() });
        let [first, second] = usages(provider, name, &readers).await[..] else { unreachable!() };
        assert_eq!((first.cache_read, second.cache_write), (0, 0), "{name}");
        assert!(second.cache_read > 1_900, "{name}: {second:?}");
    }
}

#[tokio::test]
async fn each_lookup_turn_reads_all_earlier_turns_from_the_cache() {
    let (chunk, results) = (code("chunk"), ["one", "two", "three"].map(code));
    let owns = [0, 1, 2, 3].map(|turn| format!("{}Answer.", results[..turn].concat()));
    let ends = [8_000, 16_000];
    let turn =
        |(turn, own)| Request { shared: &chunk, own, reuse_own_up_to: &ends[..ends.len().min(turn)], ..request() };
    let turns: Vec<Request> = owns.iter().map(String::as_str).enumerate().map(turn).collect();
    for (provider, name) in MODELS {
        let usages = usages(provider, name, &turns).await;
        let thousands: Vec<u64> = usages.iter().map(|usage| (usage.cache_read + 200) / 1_000).collect();
        assert_eq!(thousands, [0, 2, 4, 6], "{name}");
        assert_eq!(usages[3].cache_write, 0, "{name} paid to write what no later turn can read");
    }
}

#[tokio::test]
async fn nothing_is_written_for_a_prompt_that_is_sent_once() {
    let sample = code("sample");
    for (provider, name) in MODELS {
        let usages = usages(provider, name, &[Request { shared: &sample, reuse_shared: false, ..request() }]).await;
        assert_eq!(usages[0].cache_write, 0, "{name}");
    }
}

#[tokio::test]
async fn without_breakpoints_a_shared_start_is_written_and_never_read() {
    let (chunk, double) = (code("chunk"), ModelDouble::start(|_| Reply::text("{}")).await);
    // An older model's entry in the catalogue has the request sent as it would have been to that model.
    let known = reviewfleet_model::catalogue::find("gpt-5.5");
    let endpoint = Endpoint { name: "gpt-6.2-sol".into(), known, ..endpoint("openai", &double) };
    for own in ["Be an engineer.", "Be an architect."] {
        let usage = ask(&endpoint, &Request { shared: &chunk, own, ..request() }).await.unwrap().usage.unwrap();
        assert!(usage.cache_read == 0 && usage.cache_write > 1_900, "{usage:?}");
    }
}
