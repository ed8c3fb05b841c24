//! The Cargo package that is being compiled, as cargo's variables describe it.

use std::path::PathBuf;
use std::{env, fmt};

use crate::args::Args;
use crate::{TARGET, UNNEEDED_VARIABLE};

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub folder: PathBuf,
    /// Whether it is one that the user asked for, and not only a dependency.
    pub is_primary: bool,
}

impl Package {
    /// `None` outside a cargo build. A build script's children see its package too.
    pub fn from_environment() -> Option<Self> {
        Some(Self {
            name: env::var("CARGO_PKG_NAME").ok()?,
            version: env::var("CARGO_PKG_VERSION").ok()?,
            folder: env::var_os("CARGO_MANIFEST_DIR")?.into(),
            is_primary: env::var_os("CARGO_PRIMARY_PACKAGE").is_some(),
        })
    }

    /// Whether cargo or a build script started this compilation. A test that starts one also passes on its package.
    pub fn builds(&self, args: &Args) -> bool {
        let crate_name: Option<String> = env::var("CARGO_CRATE_NAME").ok();
        crate_name.is_some_and(|name| args.value("--crate-name") == Some(&name))
            || env::var_os("TARGET").is_some_and(|target| target == TARGET)
    }

    /// Whether only code that is not compiled for the GPU could use it.
    pub fn is_unneeded(&self) -> bool {
        let (list, own) = (
            env::var(UNNEEDED_VARIABLE).unwrap_or_default(),
            format!("{}@{}", self.name, self.version),
        );
        !self.is_primary && list.split(' ').any(|other| other == own)
    }

    /// Whether it came from a registry, directly or through `cargo vendor`. Those add these
    /// files, so a user's own crate that shares a name with a published one lacks them.
    pub fn is_published(&self) -> bool {
        ["Cargo.toml.orig", ".cargo-checksum.json"]
            .iter()
            .any(|name| self.folder.join(name).exists())
    }

    /// The ways out for a package that cannot be built for the GPU.
    pub fn remedy(&self) -> String {
        let host_only = "[target.'cfg(not(target_os = \"cuda\"))'.dependencies]";
        match self.is_primary {
            true => "Put that part under `cfg(not(target_os = \"cuda\"))`.".to_owned(),
            false => format!(
                "`cargo tree -i {}@{}` shows what needs it. Turn off that feature, choose a crate \
                 written in portable Rust, or move the dependency to {host_only}.",
                self.name, self.version
            ),
        }
    }
}

impl fmt::Display for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the crate `{}` {}", self.name, self.version)
    }
}
