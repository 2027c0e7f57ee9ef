//! Hashes that name stored records. They must never change, or stored answers would be paid for again.

/// A hash of a sequence of texts, in hex. The boundaries between the texts count.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        let part = part.as_ref();
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

/// A hash of a value's JSON, computed without holding that JSON.
pub fn digest_of(value: &impl serde::Serialize) -> String {
    let mut hasher = blake3::Hasher::new();
    serde_json::to_writer(std::io::BufWriter::new(&mut hasher), value).expect("plain data can be serialised");
    hasher.finalize().to_hex()[..32].to_owned()
}
