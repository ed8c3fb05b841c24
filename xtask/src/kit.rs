//! A kit is a folder that is copied to the machine with the GPU, and run there.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use anyhow::Result;
use clap::Args;
use fs_err as fs;

use crate::files;

#[derive(Args)]
pub struct Kit {
    /// The folder that was packed. The script in it gives this
    #[arg(long, value_name = "DIR", value_parser = absolute)]
    pub kit: PathBuf,
}

impl Kit {
    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.kit.join(path)
    }
}

/// For a path on the command line, since some commands run in another folder.
pub fn absolute(text: &str) -> std::io::Result<PathBuf> {
    path::absolute(text)
}

/// Copies this program to `to`, even while an older copy runs.
pub fn copy_this_program(to: &Path) -> Result<()> {
    files::remove(to)?;
    files::copy(&env::current_exe()?, to)
}

/// Puts this program in `kit`, with a script that makes it do `chore` there.
pub fn add_runner(kit: &Path, script: &str, chore: &str) -> Result<()> {
    copy_this_program(&kit.join("xtask"))?;
    let text: String = format!(
        "#!/bin/sh\nkit=$(dirname \"$0\")\nexec \"$kit/xtask\" {chore} --kit \"$kit\" \"$@\"\n"
    );
    write_script(&kit.join(script), &text)
}

pub fn write_script(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text)?;
    Ok(fs::set_permissions(path, PermissionsExt::from_mode(0o755))?)
}
