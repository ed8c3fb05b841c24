//! Checks the machine code that lets recursion go on when the hardware stack is full.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use gpustd_image::{Arch, Image};
use gpustd_tests::report::{Report, Verdict, cores, in_parallel};
use gpustd_tests::stack_switch;

/// Checks that a ptxas keeps the stack pointer right in __gpustd_call_with_room
#[derive(Parser)]
struct Options {
    /// A program that recurses
    image: PathBuf,
    /// The kinds of GPU to assemble for
    #[arg(required = true)]
    archs: Vec<Arch>,
    #[arg(long, default_value = "ptxas")]
    ptxas: PathBuf,
    #[arg(long, default_value = "nvdisasm")]
    nvdisasm: PathBuf,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let path = options.image.display();
    let file = fs::read(&options.image).with_context(|| format!("cannot read {path}"))?;
    let image = Image::decode(&file).map_err(|error| anyhow!("{path} {error}"))?;
    let report = Report::default();
    in_parallel(&options.archs, cores(), |&arch| {
        let ptxas = options.ptxas.file_name().unwrap_or_default().display();
        report.test(&format!("{ptxas} {arch}"), || {
            stack_switch::check(&image, &options.ptxas, &options.nvdisasm, arch)
                .map(|()| Verdict::Passed)
        });
    });
    Ok(report.finish())
}
