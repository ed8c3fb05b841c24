//! Fetching a package from conda-forge.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use fs_err::OpenOptions;
use tempfile::TempDir;

use crate::scratch;

/// Runs a command with its output added to `log`, and says whether it succeeded.
pub fn attempt(command: &mut Command, log: &Path) -> Result<bool> {
    let log = (OpenOptions::new().create(true).append(true).open(log)?).into_file();
    let status = command.stdout(log.try_clone()?).stderr(log).status();
    Ok(status.is_ok_and(|status| status.success()))
}

/// A folder whose `env` holds the package, if some client can fetch it.
pub fn fetch(package: &str, log: &Path) -> Result<Option<TempDir>> {
    for client in ["micromamba", "mamba", "conda"] {
        // conda refuses a prefix with a space in it, which the home may have.
        let folder: TempDir = scratch::folder()?;
        let mut create = Command::new(client);
        create.args(["create", "--yes", "--quiet", "--no-deps", "--prefix"]);
        create.arg(folder.path().join("env"));
        create.args(["--override-channels", "--channel", "conda-forge", package]);
        if attempt(&mut create, log)? {
            return Ok(Some(folder));
        }
    }
    Ok(None)
}
