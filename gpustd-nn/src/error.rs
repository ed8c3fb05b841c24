//! What can go wrong.

use std::fmt;
use std::path::PathBuf;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operation was given shapes, types or numbers that it cannot take.
    #[error("{operation}: {reason}")]
    #[non_exhaustive]
    Invalid {
        /// The operation's name.
        operation: &'static str,
        /// What it was given.
        reason: String,
    },
    /// A file could not be read or written, or does not hold what was wanted.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong, and with which tensor.
        reason: String,
    },
    /// The device is out of memory, or a kernel failed. An index that is out of range comes this way, at the next read.
    #[error(transparent)]
    Device(#[from] gpustd::host::Error),
}

/// The message, since that is what `unwrap` and a failing `main` should print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

macro_rules! invalid {
    ($operation:expr, $($reason:tt)*) => {
        $crate::error::Error::Invalid { operation: $operation, reason: format!($($reason)*) }
    };
}

/// Returns an error from the function unless the condition holds.
macro_rules! require {
    ($condition:expr, $($error:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($error)*));
        }
    };
}

pub(crate) use {invalid, require};
