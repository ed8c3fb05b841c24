//! The folder that gpustd is installed in.

use std::env;
use std::fs::File;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use crate::files;

pub const RUN_SETUP: &str = "Run: scripts/setup.sh --std";
/// Marks a folder as ours, and so as safe to write over. It is the lock too.
pub const MARK: &str = ".gpustd-home";
/// Holds the checksum of the sources. Only a setup that reaches its end writes it.
pub const INSTALLED: &str = "installed";

pub struct Home {
    pub root: PathBuf,
}

impl Home {
    pub fn chosen() -> Result<Self> {
        Ok(Self {
            root: folder_from(&["GPUSTD_HOME"], ".gpustd")?,
        })
    }

    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.join("bin").join(name)
    }

    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(self.program(name));
        command.env("GPUSTD_HOME", &self.root);
        command
    }

    /// Fails unless the installation has this file.
    pub fn require(&self, file: &str) -> Result<()> {
        ensure!(
            self.join(file).exists(),
            "gpustd is not installed in {}\n{RUN_SETUP}",
            self.root.display()
        );
        Ok(())
    }

    /// Creates the folder if need be. No other setup may change it until the result is dropped.
    pub fn claim(&self) -> Result<File> {
        let (mark, shown) = (self.join(MARK), self.root.display());
        ensure!(
            mark.exists() || files::entries(&self.root).unwrap_or_default().is_empty(),
            "{shown} holds files that gpustd did not put there\nSet GPUSTD_HOME to a new or empty folder."
        );
        let lock: File = fs::create_dir_all(&self.root)
            .and_then(|()| File::options().create(true).append(true).open(mark))
            .with_context(|| {
                format!("cannot write to {shown}; set GPUSTD_HOME to a folder of your own")
            })?;
        if lock.try_lock().is_err() {
            eprintln!("Waiting for another setup of {shown}");
            lock.lock()?;
        }
        Ok(lock)
    }
}

/// The folder in the first of these variables that is set, or else `default` in the user's home folder.
pub fn folder_from(variables: &[&str], default: &str) -> Result<PathBuf> {
    let mut named = variables.iter().filter_map(env::var_os);
    let folder: PathBuf = (named.find(|it| !it.is_empty()).map(PathBuf::from))
        .or_else(|| Some(env::home_dir()?.join(default)))
        .with_context(|| format!("there is no home folder; set {}", variables[0]))?;
    // Links are compared as text, so a folder must have one name whether it exists yet or not.
    let folder: PathBuf = path::absolute(folder)?;
    let real = |start: &Path| {
        let rest = folder.strip_prefix(start).ok()?;
        let mut real: PathBuf = start.canonicalize().ok()?;
        real.extend(rest);
        Some(real)
    };
    (folder.ancestors().find_map(real)).context("the root folder cannot be read")
}
