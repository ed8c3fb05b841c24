//! The bytes of a user's hostcall. Only this module knows bincode.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most that the server moves in one call, less the answer's first byte.
const LIMIT: usize = (16 << 20) - 1;

/// An answer's first byte: the reply follows.
pub const REPLY: u8 = 0;
/// A ticket and a length follow. A call with that ticket fetches the answer.
#[cfg(any(feature = "gpu", target_os = "cuda"))]
pub const HELD: u8 = 1;
/// The text of an error follows.
#[cfg(all(feature = "gpu", not(target_os = "cuda")))]
pub const FAILED: u8 = 2;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, String> {
    match bincode::serde::encode_to_vec(value, bincode::config::standard()) {
        Ok(bytes) if bytes.len() > LIMIT => Err(format!(
            "a value takes {} bytes, and may take 16 MiB; send it in pieces",
            bytes.len()
        )),
        result => result.map_err(|error| error.to_string()),
    }
}

/// The first value, and the bytes after it.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), String> {
    let config = bincode::config::standard().with_limit::<{ 64 * LIMIT }>();
    let decoded = bincode::serde::decode_from_slice(bytes, config);
    let (value, read) =
        decoded.map_err(|error| format!("the two sides disagree about its type: {error}"))?;
    Ok((value, &bytes[read..]))
}
