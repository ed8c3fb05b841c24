//! Builds the host programs, and installs them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::PossibleValuesParser;
use fs_err as fs;

use crate::checkout::Checkout;
use crate::command::Run;
use crate::files;

/// Each package, and its program.
pub const TOOLS: [(&str, &str); 5] = [
    ("gpustd-cargo", "cargo-gpustd"),
    ("gpustd-driver", "gpustd-rustc"),
    ("gpustd-linker", "gpustd-link"),
    ("gpustd-assembler", "gpustd-assemble"),
    ("gpustd-launcher", "gpustd-run"),
];

#[derive(Args)]
pub struct Options {
    /// Build only these
    #[arg(value_parser = PossibleValuesParser::new(TOOLS.map(|(package, _)| package)))]
    packages: Vec<String>,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let _claim = checkout.home.claim()?;
        let mut chosen = TOOLS.to_vec();
        chosen
            .retain(|tool| self.packages.is_empty() || self.packages.iter().any(|it| it == tool.0));
        build(checkout, &chosen)
    }
}

pub fn build(checkout: &Checkout, tools: &[(&str, &str)]) -> Result<()> {
    let packages: Vec<&str> = tools.iter().map(|(package, _)| *package).collect();
    (checkout.build(&packages).run()).context("the tools did not compile")?;
    install(checkout, &checkout.built(""), tools)
}

/// Takes their programs from the folder `from`.
pub fn install(checkout: &Checkout, from: &Path, tools: &[(&str, &str)]) -> Result<()> {
    let home = &checkout.home;
    for (_, name) in tools {
        let (program, installed) = (from.join(name), home.program(name));
        if !files::are_equal(&program, &installed) {
            // A rename replaces a program even while it runs, and never leaves half of one.
            let new: PathBuf = installed.with_added_extension("new");
            files::copy(&program, &new)?;
            fs::rename(new, installed)?;
        }
    }
    fs::create_dir_all(home.join("libexec"))?;
    fs::create_dir_all(home.join("cache"))?;
    files::link(&checkout.toolchain, &home.join("toolchain"))?;
    // cargo starts the driver under these names.
    for name in ["rustc", "rustdoc", "clippy-driver", "cc", "build-script"] {
        let link: PathBuf = home.join("libexec").join(name);
        files::link(Path::new("../bin/gpustd-rustc"), &link)?;
    }
    Ok(())
}
