//! The layout of an installation, as `scripts/setup.sh` writes it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{C_COMPILER, Error, PTXAS_VARIABLE, SCRIPT_RUNNER, TARGET, Tool};

/// The folder that gpustd is installed in.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The home at `root`, which need not exist.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    /// The home whose `bin` holds the running program, however many links led to it.
    pub fn of_this_program() -> Result<Self, Error> {
        let mut root = env::current_exe()
            .and_then(fs::canonicalize)
            .map_err(Error::OwnPath)?;
        root.pop();
        root.pop();
        Ok(Self(root))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// One of gpustd's own programs, such as `gpustd-run`.
    pub fn program(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(name)
    }

    /// The driver under the name that makes it stand in for `tool` in a cargo build.
    pub fn stand_in(&self, tool: Tool) -> PathBuf {
        self.0.join("libexec").join(tool.name())
    }

    /// The driver under the name of a C compiler, as which it explains that there is none.
    pub fn c_compiler(&self) -> PathBuf {
        self.0.join("libexec").join(C_COMPILER)
    }

    /// The driver under the name that makes it run a build script.
    pub fn script_runner(&self) -> PathBuf {
        self.0.join("libexec").join(SCRIPT_RUNNER)
    }

    /// The pinned Rust toolchain.
    pub fn toolchain(&self) -> PathBuf {
        let link = self.0.join("toolchain");
        fs::read_link(&link).map_or(link, |folder| self.0.join(folder))
    }

    /// A program of the pinned Rust toolchain, such as `cargo`.
    pub fn toolchain_program(&self, name: &str) -> PathBuf {
        self.toolchain().join("bin").join(name)
    }

    /// The ptxas that makes machine code, which need not exist: the user's choice, or else the one
    /// that `setup.sh --assembler` installs.
    pub fn ptxas(&self) -> PathBuf {
        env::var_os(PTXAS_VARIABLE)
            .and_then(|path| std::path::absolute(path).ok())
            .unwrap_or_else(|| self.0.join("assembler/ptxas"))
    }

    pub fn sysroot(&self) -> PathBuf {
        self.0.join("sysroot")
    }

    /// The copy of the source of the `gpustd` crate and the crates that it needs.
    pub fn sources(&self) -> PathBuf {
        self.0.join("src")
    }

    /// A text that changes whenever the libraries, the driver or the linker do.
    pub fn stamp(&self) -> Result<String, Error> {
        let libraries = fs::read(self.sysroot().join("stamp"));
        let mut hasher = DefaultHasher::new();
        (libraries.map_err(|_| Error::NotInstalled(self.0.clone()))?).hash(&mut hasher);
        for name in ["gpustd-rustc", "gpustd-link"] {
            // Setup replaces a program only when its contents differ.
            let modified = fs::metadata(self.program(name)).and_then(|file| file.modified());
            modified.ok().hash(&mut hasher);
        }
        Ok(format!("{:016x}", hasher.finish()))
    }

    /// Fails unless a sysroot for the GPU is installed.
    pub fn require_sysroot(&self) -> Result<(), Error> {
        match self.target_folder().join("target.json").is_file() {
            true => Ok(()),
            false => Err(Error::NotInstalled(self.0.clone())),
        }
    }

    /// Whether the sysroot holds the crate `name`. After `setup.sh --quick` it lacks `std`.
    pub fn has_library(&self, name: &str) -> bool {
        let prefix = format!("lib{name}-");
        let entries = fs::read_dir(self.target_folder().join("lib"))
            .into_iter()
            .flatten();
        entries
            .flatten()
            .any(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
    }

    fn target_folder(&self) -> PathBuf {
        self.sysroot().join("lib/rustlib").join(TARGET)
    }
}
