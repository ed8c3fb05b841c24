//! Packs the test programs. The harness in `tests/harness` does the work.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::Args;

use crate::checkout::Checkout;
use crate::command::Run;

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    /// DIR [FILTER...] [--with-cpu], and the harness's other options
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let corpus: PathBuf = checkout.target_dir.join("corpus");
        let folders = ["tests/programs", "examples"].map(|folder| checkout.join(folder));
        let mut packer: Command = packer(checkout, &folders)?;
        (Command::new(checkout.built("gpustd-fuzz")).arg("corpus"))
            .arg(&corpus)
            .run()?;
        packer.arg("--programs").arg(corpus);
        packer.args(self.arguments).run()
    }
}

/// Builds the harness, and gives its command that packs the programs in these folders.
pub fn packer(checkout: &Checkout, folders: &[PathBuf]) -> Result<Command> {
    (checkout.build(&["gpustd-tests", "gpustd-fuzz"]))
        .arg("--quiet")
        .run()?;
    let mut packer = Command::new(checkout.built("pack-tests"));
    packer.env("GPUSTD_HOME", &checkout.home.root);
    (packer.arg("--target-dir")).arg(checkout.target_dir.join("programs"));
    for folder in folders {
        packer.arg("--programs").arg(folder);
    }
    Ok(packer)
}
