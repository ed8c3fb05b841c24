//! The Unix extensions of a CUDA device, whose files, sockets and child processes are those of a
//! Linux host.

#![stable(feature = "rust1", since = "1.0.0")]

#[path = "../unix/ffi/mod.rs"]
pub mod ffi;
#[path = "../unix/fs.rs"]
pub mod fs;
#[path = "../unix/io/mod.rs"]
pub mod io;
#[path = "../unix/net/mod.rs"]
pub mod net;
#[path = "../unix/process.rs"]
pub mod process;
#[path = "../unix/raw.rs"]
pub mod raw;
#[path = "../unix/thread.rs"]
pub mod thread;

use crate::os::linux as platform;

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
    #[stable(feature = "rust1", since = "1.0.0")]
    pub use super::thread::JoinHandleExt;
}
