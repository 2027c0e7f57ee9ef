//! Warns of server settings under which Redis loses what it has acknowledged.

use redis::InfoDict;
use redis::aio::MultiplexedConnection;

/// Only warns, since what is lost can be paid for again. A server that hides `INFO` gets the benefit of the doubt.
pub(super) async fn warn_of_risks(connection: &mut MultiplexedConnection) {
    if let Ok(info) = redis::cmd("INFO").query_async(connection).await {
        for risk in risks(&info) {
            tracing::warn!("Redis {risk}");
        }
    }
}

fn risks(info: &InfoDict) -> impl Iterator<Item = &'static str> {
    let differs = |name, safe| info.get::<String>(name).is_some_and(|value| value != safe);
    let evicts = differs("maxmemory", "0") && differs("maxmemory_policy", "noeviction");
    let forgets = differs("aof_enabled", "1");
    [
        evicts.then_some("may evict paid answers and spending totals; set `maxmemory-policy noeviction`"),
        forgets.then_some("loses recent answers if it crashes; set `appendonly yes` and `appendfsync always`"),
    ]
    .into_iter()
    .flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_that_lose_data_are_risks() {
        for (info, remedy) in [
            ("", None),
            ("maxmemory:9\r\nmaxmemory_policy:noeviction\r\naof_enabled:1", None),
            ("maxmemory:0\r\nmaxmemory_policy:volatile-lru", None),
            ("maxmemory:9\r\nmaxmemory_policy:volatile-lru", Some("`maxmemory-policy noeviction`")),
            ("aof_enabled:0", Some("`appendonly yes`")),
        ] {
            let found: Vec<_> = risks(&InfoDict::new(info)).collect();
            assert_eq!(found.len(), remedy.iter().len(), "{info}");
            assert!(remedy.is_none_or(|remedy| found[0].contains(remedy)), "{info}");
        }
    }
}
