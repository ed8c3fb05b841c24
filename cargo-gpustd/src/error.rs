//! What can go wrong outside cargo itself.

use std::io;
use std::path::PathBuf;

/// A failure of the subcommand, with its fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}\n  See `cargo gpustd --help`.")]
    Usage(String),
    #[error(transparent)]
    Installation(#[from] gpustd_driver::Error),
    #[error("the workspace in {} has its own copy of gpustd, so a project there cannot use the installed one\n  Make the project outside that folder.", .0.display())]
    SecondCopy(PathBuf),
    #[error("cannot write {}: {source}", .path.display())]
    Write { path: PathBuf, source: io::Error },
}
