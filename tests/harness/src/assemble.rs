//! The checks of an image's PTX that need no GPU: that it keeps to the dialect, and that ptxas takes it.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Result, ensure};

use crate::call;

pub struct Assembler<'a> {
    ptxas: &'a Path,
    launcher: &'a Path,
    arch: &'a str,
    /// Images have parts in common, and each is assembled once.
    accepted: Mutex<HashSet<String>>,
}

impl<'a> Assembler<'a> {
    pub fn new(ptxas: &'a Path, launcher: &'a Path, arch: &'a str) -> Self {
        Self {
            ptxas,
            launcher,
            arch,
            accepted: Mutex::default(),
        }
    }

    pub fn check(&self, image: &Path) -> Result<()> {
        let folder = tempfile::tempdir()?;
        call(
            Command::new(self.launcher)
                .arg("--emit-ptx")
                .arg(folder.path())
                .arg(image),
        )?;
        let parts = fs::read_dir(&folder)?.collect::<Result<Vec<_>, _>>()?;
        ensure!(!parts.is_empty(), "the image has no PTX");
        let accepted = || self.accepted.lock().expect("using the set cannot panic");
        for part in parts {
            let text = fs::read_to_string(part.path())?;
            if !accepted().contains(&text) {
                let breaches = gpustd_dialect::check(&text);
                ensure!(breaches.is_empty(), "{}", breaches.join("\n"));
                // A variant is assembled for the GPU that it is written for.
                let target = text.lines().find_map(|line| line.strip_prefix(".target "));
                let arch: &str = target.filter(|&own| own != "sm_70").unwrap_or(self.arch);
                let mut ptxas = Command::new(self.ptxas);
                ptxas.args(["-c", "--maxrregcount", "64", "-arch", arch, "-o", "part.o"]);
                call(ptxas.arg(part.file_name()).current_dir(&folder))?;
                accepted().insert(text);
            }
        }
        Ok(())
    }
}
