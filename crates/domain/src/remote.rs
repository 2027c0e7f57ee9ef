//! The names that git and the forges use: a remote's address, in one form however it was written, and a commit's id.

const DEFAULT_PORTS: [(&str, &str); 5] =
    [("https", "443"), ("http", "80"), ("ssh", "22"), ("git+ssh", "22"), ("git", "9418")];

/// Hosts that serve ssh under another name than https.
const SSH_HOSTS: [(&str, &str); 3] = [
    ("ssh.github.com:443", "github.com"),
    ("altssh.gitlab.com:443", "gitlab.com"),
    ("altssh.bitbucket.org:443", "bitbucket.org"),
];

/// `host/path`, with no credentials, scheme, default port or `.git`. A local path stays a path.
pub fn normalize_url(url: &str) -> String {
    let url = url.trim();
    let (host, path) = match url.split_once("://") {
        Some((scheme, rest)) => split_url(scheme, rest),
        None => match split_scp(url) {
            Some(parts) => parts,
            None => return without_suffix(url).to_owned(),
        },
    };
    let host = host.to_ascii_lowercase();
    let host = SSH_HOSTS.iter().find(|(ssh, _)| *ssh == host).map_or(host.as_str(), |(_, web)| web);
    let path = without_suffix(path).trim_start_matches('/');
    match (host, path.strip_prefix("v3/").and_then(|path| path.rsplit_once('/'))) {
        ("ssh.dev.azure.com", Some((project, name))) => format!("dev.azure.com/{project}/_git/{name}"),
        _ if path.is_empty() => host.to_owned(),
        _ => format!("{host}/{path}"),
    }
}

pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn split_url<'a>(scheme: &str, rest: &'a str) -> (&'a str, &'a str) {
    let authority = rest.split('/').next().unwrap_or(rest);
    let host_and_port = authority.rsplit(['@', ']']).next().unwrap_or(authority);
    // What is not a port is the start of a password with a bare slash in it.
    let is_cut = host_and_port.split_once(':').is_some_and(|(_, port)| !port.bytes().all(|b| b.is_ascii_digit()));
    let rest = &rest[if is_cut { rest } else { authority }.rfind('@').map_or(0, |at| at + 1)..];
    let rest = rest.split(['?', '#']).next().unwrap_or(rest);
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let port = DEFAULT_PORTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(scheme)).map_or("", |(_, port)| port);
    (host.strip_suffix(port).and_then(|host| host.strip_suffix(':')).unwrap_or(host), path)
}

/// `user@host:path`, which git recognises by a colon before any slash.
fn split_scp(url: &str) -> Option<(&str, &str)> {
    let first_part = url.split('/').next().filter(|part| part.contains(':'))?;
    // `host:8443/path` is this module's own form, which must come through a second time unchanged.
    let has_port = first_part.rsplit(':').next().is_some_and(|port| port.parse::<u16>().is_ok());
    if (has_port || first_part.ends_with(']')) && !first_part.contains('@') {
        return None;
    }
    let rest = &url[first_part.rfind('@').map_or(0, |at| at + 1)..];
    let colon = rest.find("]:").map(|at| at + 1).or_else(|| rest.find(':'))?;
    Some((&rest[..colon], &rest[colon + 1..]))
}

fn without_suffix(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_one_address_agree() {
        let with_password = |password: &str| format!("https://me:{password}@example.com/org/app.git");
        let cases = [
            ("https://Example.COM:443/org/app.git/", "example.com/org/app"),
            ("git@example.com:org/app.git", "example.com/org/app"),
            ("example.com:/org/app", "example.com/org/app"),
            ("ssh://git@example.com:22/org/app", "example.com/org/app"),
            ("git://example.com:9418/org/app", "example.com/org/app"),
            ("https://example.com/org/app.git?token=a@b", "example.com/org/app"),
            (&with_password("a@b"), "example.com/org/app"),
            (&with_password("a/b#c"), "example.com/org/app"),
            ("https://example.com:8443/org/app@2", "example.com:8443/org/app@2"),
            ("ssh://git@[::1]:22/app.git", "[::1]/app"),
            ("git@[::1]:app.git", "[::1]/app"),
            ("ssh://git@ssh.github.com:443/org/app.git", "github.com/org/app"),
            ("git@ssh.dev.azure.com:v3/org/project/app", "dev.azure.com/org/project/_git/app"),
            ("https://org@dev.azure.com/org/project/_git/app", "dev.azure.com/org/project/_git/app"),
            ("file:///srv/app.git", "/srv/app"),
            ("/srv/app/.git", "/srv/app"),
            ("", ""),
        ];
        for (url, expected) in cases {
            assert_eq!([normalize_url(url), normalize_url(expected)], [expected; 2], "{url}");
        }
    }
}
