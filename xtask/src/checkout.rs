//! The sources of gpustd, and the Rust toolchain that builds them.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::command::Run;
use crate::home::Home;

pub const TARGET: &str = "nvptx64-nvidia-cuda-std";
/// The one release that the patches apply to. `rust-toolchain.toml` pins it.
pub const RUST_VERSION: &str = concat!(env!("CARGO_PKG_RUST_VERSION"), ".0");

pub struct Checkout {
    pub root: PathBuf,
    pub target_dir: PathBuf,
    pub toolchain: PathBuf,
    pub home: Home,
}

impl Checkout {
    /// The toolchain is that of `$CARGO`, which cargo and the scripts both set.
    pub fn around(folder: &Path) -> Result<Self> {
        let folder: PathBuf = fs_err::canonicalize(folder)?;
        let root: &Path = (folder.ancestors())
            .find(|it| it.join("patched-std").is_dir())
            .with_context(|| format!("{} is not in a checkout of gpustd", folder.display()))?;
        let cargo = PathBuf::from(env::var_os("CARGO").unwrap_or_default());
        let toolchain: &Path = (cargo.ancestors().nth(2))
            .context("this must be started by `cargo xtask`, or by one of the scripts")?;
        let target_dir = env::var_os("CARGO_TARGET_DIR").filter(|it| !it.is_empty());
        let checkout = Self {
            root: root.to_owned(),
            target_dir: path::absolute(target_dir.map_or(root.join("target"), PathBuf::from))?,
            toolchain: toolchain.to_owned(),
            home: Home::chosen()?,
        };
        let version: String = checkout.rustc().arg("--version").read()?;
        ensure!(
            version.starts_with(&format!("rustc {RUST_VERSION} ")),
            "this needs Rust {RUST_VERSION}, not {}\nRun: rustup toolchain install {RUST_VERSION}",
            version.trim()
        );
        Ok(checkout)
    }

    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn rustc(&self) -> Command {
        Command::new(self.toolchain.join("bin/rustc"))
    }

    /// The pinned cargo, free of settings that are meant for the user's own projects.
    pub fn cargo(&self, verb: &str) -> Command {
        let mut cargo = Command::new(self.toolchain.join("bin/cargo"));
        for name in [
            "RUSTFLAGS",
            "CARGO_BUILD_TARGET",
            "CARGO_BUILD_BUILD_DIR",
            "RUSTC_WORKSPACE_WRAPPER",
        ] {
            cargo.env_remove(name);
        }
        cargo.env("RUSTC", self.toolchain.join("bin/rustc"));
        cargo.env("GPUSTD_HOME", &self.home.root).arg(verb);
        cargo
    }

    /// A command that builds packages of the workspace for [`Self::built`].
    pub fn build(&self, packages: &[&str]) -> Command {
        let mut cargo: Command = self.cargo("build");
        cargo.current_dir(&self.root).arg("--release");
        cargo.arg("--target-dir").arg(&self.target_dir);
        cargo.args(packages.iter().map(|name| format!("--package={name}")));
        cargo
    }

    pub fn built(&self, program: &str) -> PathBuf {
        self.target_dir.join("release").join(program)
    }
}
