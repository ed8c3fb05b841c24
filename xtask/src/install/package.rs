//! Makes an archive that installs gpustd with no build and no rust-src.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use fs_err as fs;

use super::sources;
use crate::checkout::{Checkout, TARGET};
use crate::command::Run;
use crate::home::{INSTALLED, RUN_SETUP};
use crate::{files, kit, scratch};

/// What a package holds beside the sources of the installation.
const EXTRAS: &[&str] = &[
    "rust-toolchain.toml",
    "scripts",
    "docs",
    "examples/hello-gpu",
    "README.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
];

#[derive(Args)]
pub struct Options {
    /// Where to put it [default: dist, in the checkout]
    #[arg(value_parser = kit::absolute)]
    dir: Option<PathBuf>,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let home = &checkout.home;
        sources::require_installed(checkout)?;
        let libraries = files::entries(&home.join(format!("sysroot/lib/rustlib/{TARGET}/lib")))?;
        ensure!(
            (libraries.iter()).any(|file| files::stem(file).starts_with("libstd-")),
            "{} has only core and alloc\n{RUN_SETUP}",
            home.root.display()
        );
        let name: String = format!("gpustd-{}-{ARCH}-linux", env!("CARGO_PKG_VERSION"));
        let stage = scratch::folder()?;
        let root: PathBuf = stage.path().join(&name);
        let paths: Vec<&str> = [sources::OF_CRATES, sources::OF_TOOLCHAIN, EXTRAS].concat();
        files::copy_all(
            &checkout.root,
            &files::among(&checkout.root, &paths)?,
            &root,
        )?;
        let prebuilt = files::among(&home.root, &["bin", "sysroot", INSTALLED])?;
        files::copy_all(&home.root, &prebuilt, &root.join("prebuilt"))?;
        kit::copy_this_program(&root.join("prebuilt/xtask"))?;

        let folder: PathBuf = self.dir.unwrap_or_else(|| checkout.join("dist"));
        let archive: PathBuf = folder.join(format!("{name}.tar.gz"));
        fs::create_dir_all(folder)?;
        Command::new("tar")
            .args(["--create", "--gzip", "--owner=0", "--group=0", &name])
            .current_dir(&stage)
            .stdout(fs::File::create(&archive)?.into_file())
            .run()?;
        println!("{}", archive.display());
        Ok(())
    }
}
