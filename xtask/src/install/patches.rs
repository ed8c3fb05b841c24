//! Applying our patches to upstream's library, and writing them anew from an edited copy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use fs_err as fs;

use super::rust_src;
use crate::checkout::{Checkout, RUST_VERSION};
use crate::command::Run;
use crate::files;

const OLD: &str = "--- a/library/";
const NEW: &str = "+++ b/library/";

#[derive(Subcommand)]
pub enum Edit {
    /// Makes DIR/library: upstream's library with the patches applied
    Open { dir: PathBuf },
    /// Rewrites the patches from DIR/library
    Save { dir: PathBuf },
}

impl Edit {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let _claim = checkout.home.claim()?;
        let upstream: PathBuf = rust_src::fetch(checkout)?;
        match self {
            Self::Open { dir } => {
                let library: PathBuf = dir.join("library");
                ensure!(
                    !library.exists(),
                    "{} exists\nName a new folder.",
                    library.display()
                );
                files::copy_tree(&upstream, &library)?;
                apply(checkout, &dir)
            }
            Self::Save { dir } => save(checkout, &upstream, &dir.join("library")),
        }
    }
}

fn all(checkout: &Checkout) -> Result<Vec<PathBuf>> {
    files::with_extension(&checkout.join("patched-std/patches"), "patch")
}

/// Patches `folder/library`.
pub fn apply(checkout: &Checkout, folder: &Path) -> Result<()> {
    (Command::new("patch").arg("--version").read())
        .context("patch is not installed; install it with your system's package manager")?;
    for file in all(checkout)? {
        let mut patch = Command::new("patch");
        patch.args(["-p1", "--quiet", "--batch", "--forward"]);
        patch.arg("--no-backup-if-mismatch").current_dir(folder);
        patch.arg("--input").arg(&file).run().with_context(|| {
            let file = file.display();
            format!("{file} does not apply to rust-src {RUST_VERSION}")
        })?;
    }
    Ok(())
}

/// The files that a patch changes, relative to the library.
fn changed_by(patch: &str) -> BTreeSet<&str> {
    let names = patch.lines().filter_map(|line| line.strip_prefix(NEW));
    names.collect()
}

fn save(checkout: &Checkout, upstream: &Path, library: &Path) -> Result<()> {
    ensure!(
        library.is_dir(),
        "{} does not exist\nMake it with `open`.",
        library.display()
    );
    let paths: Vec<PathBuf> = all(checkout)?;
    let texts: Vec<String> = (paths.iter().map(fs::read_to_string)).collect::<Result<_, _>>()?;
    let covered: BTreeSet<&str> = texts.iter().flat_map(|text| changed_by(text)).collect();
    let strays: Vec<String> = (files::under(library)?.iter())
        .filter(|file| !files::are_equal(&library.join(file), &upstream.join(file)))
        .map(|file| file.display().to_string())
        .filter(|name| !covered.contains(name.as_str()))
        .collect();
    ensure!(
        strays.is_empty(),
        "no patch covers these changed files:\n{}\n\
         Add a line '{NEW}FILE' to the patch that should, or put a new file in patched-std/library.",
        strays.join("\n")
    );
    for (path, text) in paths.iter().zip(&texts) {
        let mut new: String = (text.split_inclusive('\n'))
            .take_while(|line| !line.starts_with(OLD) && !line.starts_with(NEW))
            .collect();
        for name in changed_by(text) {
            let done = Command::new("diff")
                .arg("-uN")
                .args(["a", "b"].map(|side| format!("--label={side}/library/{name}")))
                .args([upstream.join(name), library.join(name)])
                .output()
                .context("cannot run diff")?;
            ensure!(
                matches!(done.status.code(), Some(0 | 1)),
                "{}",
                String::from_utf8_lossy(&done.stderr)
            );
            new += str::from_utf8(&done.stdout)?;
        }
        fs::write(path, new)?;
    }
    Ok(())
}
