//! Text from a file, and names from it in a message.

const MAX_FILE_MEBIBYTES: usize = 16;
const MAX_QUOTED_CHARACTERS: usize = 160;

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and drops the mark and the CR of each CRLF.
pub fn decode(bytes: &[u8]) -> String {
    reviewfleet_diff::decode(bytes).0.replace("\r\n", "\n")
}

/// Decodes a file that is about to be parsed, which takes many times its size in memory.
pub fn decode_for_parsing(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_FILE_MEBIBYTES << 20 {
        return Err(format!("it is larger than {MAX_FILE_MEBIBYTES} MiB, so split it"));
    }
    Ok(decode(bytes))
}

/// Makes a name short and keeps it on one line. A cut name ends in a digest, so that different names stay different.
pub fn shorten(name: &str) -> String {
    let mut characters = name.chars().map(|character| if character.is_control() { ' ' } else { character });
    let start: String = characters.by_ref().take(MAX_QUOTED_CHARACTERS).collect();
    if characters.next().is_some() { format!("{start}…{}", short_hash(blake3::hash(name.as_bytes()))) } else { start }
}

pub fn quote(name: &str) -> String {
    format!("`{}`", shorten(name))
}

pub fn short_hash(hash: blake3::Hash) -> String {
    format!("{:.16}", hash.to_hex())
}
