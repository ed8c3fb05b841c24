//! Why an image cannot be read.

/// Each message completes a sentence that begins with the image's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("is not a gpustd image; build one with `cargo gpustd build` or `gpustd-rustc`")]
    Foreign,
    #[error("is truncated ({found} of {expected} bytes); copy or build it again")]
    Truncated { found: u64, expected: u64 },
    #[error("is damaged: {0}; copy or build it again")]
    Damaged(&'static str),
    #[error(
        "was built by a newer gpustd ({what} version {found}, but this one reads up to {known}); update gpustd here"
    )]
    Newer {
        what: &'static str,
        found: u32,
        known: u32,
    },
    #[error("holds more than {} GiB of code and data, which is the limit", crate::MAX_CONTENT_BYTES >> 30)]
    TooLarge,
}
