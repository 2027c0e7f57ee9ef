//! Whether a host is this machine.

/// Takes the host of a URL, without its port. Names below `.localhost` do not count, since a resolver may send them to
/// DNS, and so to another machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_this_machine_is_loopback() {
        for host in ["localhost", "LocalHost", "127.0.0.2", "[::1]", "[::ffff:7f00:1]"] {
            assert!(super::is_loopback(host), "{host}");
        }
        for host in ["", "model.localhost", "localhost.example.com", "127.0.0.1.example.com", "192.0.2.1", "[::]"] {
            assert!(!super::is_loopback(host), "{host}");
        }
    }
}
