//! The Unix extensions that mean something on a CUDA device, whose files and child processes are
//! those of a Linux host. The target is not `cfg(unix)`, since it has no C library.

#![stable(feature = "rust1", since = "1.0.0")]

#[path = "../unix/ffi/mod.rs"]
pub mod ffi;
#[path = "../unix/fs.rs"]
pub mod fs;
#[path = "../unix/io/mod.rs"]
pub mod io;
mod platform;
#[path = "../unix/process.rs"]
pub mod process;

/// The extension traits, for glob import.
#[stable(feature = "rust1", since = "1.0.0")]
pub mod prelude {
    #[stable(feature = "rust1", since = "1.0.0")]
    pub use super::ffi::{OsStrExt, OsStringExt};
    #[stable(feature = "rust1", since = "1.0.0")]
    pub use super::fs::{
        DirEntryExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt,
    };
    #[stable(feature = "rust1", since = "1.0.0")]
    pub use super::io::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
    #[unstable(feature = "unix_send_signal", issue = "141975")]
    pub use super::process::ChildExt;
    #[stable(feature = "rust1", since = "1.0.0")]
    pub use super::process::{CommandExt, ExitStatusExt};
}
