//! Finds the source of Rust's standard library, and keeps a checked copy in the home.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use fs_err as fs;

use super::conda;
use crate::checkout::{Checkout, RUST_VERSION};
use crate::{files, scratch};

/// It covers the files and not an archive, so that it holds however they were packaged.
const DIGEST: &str = "4994863763bc4dc1caebe70dd185ee04c2f58a938ef45be79643780ed3179753";
const IN_TOOLCHAIN: &str = "lib/rustlib/src/rust/library";

/// Upstream's `library` folder, which is fetched only the first time.
pub fn fetch(checkout: &Checkout) -> Result<PathBuf> {
    let kept: PathBuf = (checkout.home).join(format!("build/rust-src-{RUST_VERSION}"));
    if kept.is_dir() {
        return Ok(kept);
    }
    if let Some(named) = env::var_os("GPUSTD_RUST_SRC").filter(|it| !it.is_empty()) {
        let named = PathBuf::from(named);
        ensure!(
            take(&named, &kept)? || take(&named.join("library"), &kept)?,
            "GPUSTD_RUST_SRC ({}) does not hold rust-src {RUST_VERSION}\n\
             Point it at that component's library folder, or unset it to have the source fetched.",
            named.display()
        );
        return Ok(kept);
    }
    let log: PathBuf = kept.with_file_name("download.log");
    fs::create_dir_all(log.with_file_name(""))?;
    files::remove(&log)?;
    ensure!(
        take(&checkout.toolchain.join(IN_TOOLCHAIN), &kept)?
            || from_rustup(&kept, &log)?
            || from_conda(&kept, &log)?,
        "rust-src {RUST_VERSION} is missing and could not be fetched (see {})\n\
         Do one of these, then run this again:\n\
         - rustup component add rust-src --toolchain {RUST_VERSION}\n\
         - install micromamba, mamba or conda, so that it can come from conda-forge\n\
         - set GPUSTD_RUST_SRC to the library folder of an unpacked rust-src {RUST_VERSION}",
        log.display()
    );
    Ok(kept)
}

/// Copies `library` to `kept` if it is the pinned source.
fn take(library: &Path, kept: &Path) -> Result<bool> {
    if !library.join("std/Cargo.toml").is_file() {
        return Ok(false);
    }
    let mut checked: Vec<PathBuf> = files::under(library)?;
    checked.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".rs") || name.ends_with(".md") || name.starts_with("Cargo.")
    });
    if files::digest(library, &checked)? != DIGEST {
        eprintln!(
            "warning: {} is not the unmodified source of Rust {RUST_VERSION}",
            library.display()
        );
        return Ok(false);
    }
    let stage: PathBuf = kept.with_added_extension("new");
    files::mirror_tree(library, &stage)?;
    fs::rename(stage, kept)?;
    Ok(true)
}

/// A throwaway `RUSTUP_HOME` leaves the user's toolchains as they are.
fn from_rustup(kept: &Path, log: &Path) -> Result<bool> {
    eprintln!("Trying to fetch rust-src with rustup");
    let folder = scratch::folder_in(&kept.with_file_name(""))?;
    let mut rustup = Command::new("rustup");
    rustup.args(["toolchain", "install", RUST_VERSION, "--no-self-update"]);
    rustup.args(["--profile=minimal", "--component=rust-src"]);
    if !conda::attempt(rustup.env("RUSTUP_HOME", folder.path()), log)? {
        return Ok(false);
    }
    match files::entries(&folder.path().join("toolchains"))?.first() {
        Some(toolchain) => take(&toolchain.join(IN_TOOLCHAIN), kept),
        None => Ok(false),
    }
}

fn from_conda(kept: &Path, log: &Path) -> Result<bool> {
    eprintln!("Trying to fetch rust-src from conda-forge");
    match conda::fetch(&format!("rust-src={RUST_VERSION}"), log)? {
        Some(fetched) => take(&fetched.path().join("env").join(IN_TOOLCHAIN), kept),
        None => Ok(false),
    }
}
