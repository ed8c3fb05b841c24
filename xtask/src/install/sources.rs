//! The files of a checkout that an installation is made from.

use anyhow::{Result, ensure};
use fs_err as fs;

use crate::checkout::Checkout;
use crate::files;
use crate::home::{INSTALLED, MARK, RUN_SETUP};

/// What a project that depends on gpustd or gpustd-nn needs, once the checkout is gone.
pub const OF_CRATES: &[&str] = &[
    "Cargo.toml",
    "gpustd",
    "gpustd-nn",
    "gpu-libc",
    "hostcall-protocol",
    "hostcall-server",
    "image",
    "launcher",
    "patched-rustc",
];

/// What else the tools and the libraries are built from.
pub const OF_TOOLCHAIN: &[&str] = &[
    "Cargo.lock",
    "cargo-gpustd",
    "patched-std",
    "rayon-engine/src",
    "xtask/src/install",
];

pub fn digest(checkout: &Checkout) -> Result<String> {
    let all = files::among(&checkout.root, &[OF_CRATES, OF_TOOLCHAIN].concat())?;
    files::digest(&checkout.root, &all)
}

/// Fails unless the home was installed, to the end, from this checkout as it is now.
pub fn require_installed(checkout: &Checkout) -> Result<()> {
    let (record, home) = (checkout.home.join(INSTALLED), checkout.home.root.display());
    checkout.home.require(MARK)?;
    ensure!(
        record.exists(),
        "the last setup of {home} did not finish\n{RUN_SETUP}"
    );
    ensure!(
        fs::read_to_string(record)?.trim() == digest(checkout)?,
        "{home} was installed from other sources than this checkout's\n{RUN_SETUP}"
    );
    Ok(())
}
