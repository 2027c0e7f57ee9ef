pub fn visible(body: &str) -> &str {
    body
}
