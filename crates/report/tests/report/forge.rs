//! What a forge would make of some Markdown: a real GFM parser, and then the searches that forges run on its text.

use std::sync::LazyLock;

use comrak::nodes::NodeValue;
use comrak::{Arena, Options};
use regex::Regex;

/// Mentions, references, commits, addresses, emoji, math and GitLab's own markup.
static ACTIVE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"[@#!&^~%][A-Za-z0-9]",
        r#"[~%]""#,
        r"(?i:gh)-[0-9]",
        r"(?-u:\b)[0-9a-f]{7,}(?-u:\b)",
        r"[a-z]://|www\.",
        r":[a-z]+:",
        r"\$",
        r"\[\[|\[TOC\]|[\[{][+-]",
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});
static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(/[a-z]|@[a-z]|bors |>>>)").expect("a valid pattern"));

fn options() -> Options<'static> {
    let mut options = Options::default();
    let on = &mut options.extension;
    (on.autolink, on.table, on.strikethrough, on.tasklist, on.footnotes) = (true, true, true, true, true);
    (on.math_dollars, on.math_code, on.multiline_block_quotes, on.alerts) = (true, true, true, true);
    (on.wikilinks_title_after_pipe, on.description_lists) = (true, true);
    options.parse.relaxed_autolinks = true;
    options.render.r#unsafe = true;
    options
}

pub fn html(markdown: &str) -> String {
    comrak::markdown_to_html(markdown, &options())
}

fn assert_quiet(text: &str, source: &str) {
    assert!(!ACTIVE_TEXT.is_match(text), "{:?} in {source:?}", ACTIVE_TEXT.find(text));
}

/// Checks that no text is active, and returns all that is more than paragraphs, lists and plain code.
pub fn markup(markdown: &str) -> Vec<String> {
    assert!(!COMMAND.is_match(markdown), "a command in {markdown:?}");
    let arena = Arena::new();
    let mut found = Vec::new();
    for node in comrak::parse_document(&arena, markdown, &options()).descendants() {
        match &node.data.borrow().value {
            NodeValue::Text(text) => assert_quiet(text, markdown),
            NodeValue::CodeBlock(block) if ["text", "diff"].contains(&block.info.as_str()) => assert!(block.closed),
            NodeValue::CodeBlock(block) => found.push(format!("block {}", block.info)),
            NodeValue::HtmlBlock(block) => found.push(block.literal.trim().to_owned()),
            NodeValue::Document | NodeValue::Paragraph | NodeValue::SoftBreak | NodeValue::Code(_) => {}
            NodeValue::List(_) | NodeValue::Item(_) => {}
            other => found.push(other.xml_node_name().to_owned()),
        }
    }
    found
}

/// The text of the code spans and blocks.
pub fn code_in(markdown: &str) -> Vec<String> {
    let arena = Arena::new();
    let nodes = comrak::parse_document(&arena, markdown, &options()).descendants();
    let code = nodes.filter_map(|node| match &node.data.borrow().value {
        NodeValue::Code(span) => Some(span.literal.clone()),
        NodeValue::CodeBlock(block) => Some(block.literal.clone()),
        _ => None,
    });
    code.collect()
}

pub const ATTACKS: &[&str] = &[
    "@someone @org/team a@example.com &#64;someone \\@someone",
    "#12 org/repo#12 GH-12 !12 &12 ~bug ~\"a label\" %v1 $12 ^alert#1 deadbeef1 org/repo@1234567",
    "https://example.com www.example.com <https://example.com> ftp://example.com mailto:a@example.com",
    "[a](https://example.com) ![a](x.png) [a][b] [^1] [[page]] [TOC] :smile: {+ a +}",
    "[b]: https://example.com\n[^1]: note",
    "<img src=x> <!-- hidden --> </summary></details> <script>\n<!--",
    "# heading\ntitle\n===\ntitle\n---\n***\n> [!NOTE]\n>>>\na\n>>>\n\n    indented\n\n: term",
    "$x$ $`x`$\n$$\nx\n$$\n\\(x\\) \\[x\\]",
    "```mermaid\ngraph\n```\n```suggestion\nx\n```\n~~~math\nx\n~~~\n````\n```\n/close",
    "/close\n  /merge\r/approve\n@bot merge\nbors r+\n- /lgtm\n1. # a",
    "a | b\n--|--\n- [x] done\n**a** _b_ ~~c~~",
    "`@a` `<b>` `a|b` `` ` `` \\`@a` `@a",
];

/// The attacks, and then seeded mixtures of their parts.
pub fn hostile_texts() -> impl Iterator<Item = String> {
    let parts = "` ` `` ``` ~~~ \\ @ # ! $ & ~ % ^ * _ - + = | : ; . / < > [ ] ( ) { } \" ' a b1 12 1. abcdef1 é www. \
                 http :// x.com GH- &#64; &lt; <b> <!-- close bors suggestion \u{200b} \u{a0} \u{0}";
    let parts: Vec<&str> = parts.split(' ').chain([" ", " ", " ", "    ", "\n", "\n", "\n\n", "\r", "\t"]).collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mixtures =
        (0..4_000).map(move |_| (0..random.usize(1..24)).map(|_| parts[random.usize(..parts.len())]).collect());
    let long_runs = [79, 80, 81, 255, 300].map(|length| format!("a {0} @a\n{0}\n@a <b>", "`".repeat(length)));
    ATTACKS.iter().map(ToString::to_string).chain(long_runs).chain(mixtures)
}

#[test]
fn every_attack_works_on_text_that_is_left_as_it_is() {
    for attack in ATTACKS {
        let is_caught = std::panic::catch_unwind(|| markup(attack)).map_or(true, |found| !found.is_empty());
        assert!(is_caught || html(attack).is_empty(), "{attack}");
    }
}
