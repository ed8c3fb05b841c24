//! Checks the PTX of a kit's images.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use gpustd_tests::assemble::Assembler;
use gpustd_tests::kit::{Built, Kit, selected};
use gpustd_tests::report::{Report, Verdict, cores, in_parallel};

/// Checks that the PTX of packed tests has no risky form, and that ptxas accepts it
#[derive(Parser)]
struct Options {
    kit: PathBuf,
    /// Check only the tests whose names hold one of these
    filters: Vec<String>,
    /// The GPU to assemble for
    #[arg(long, default_value = "sm_90")]
    arch: String,
    #[arg(long, default_value = "ptxas")]
    ptxas: PathBuf,
    /// How many images to assemble at once
    #[arg(short, long, default_value_t = cores())]
    jobs: usize,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let kit = Kit::at(&options.kit)?;
    let mut cases = kit.cases()?;
    cases.retain(|case| {
        matches!(case.built, Built::Image(_)) && selected(&case.name, &options.filters)
    });

    let launcher = kit.launcher();
    let assembler = Assembler::new(&options.ptxas, &launcher, &options.arch);
    let report = Report::default();
    in_parallel(&cases, options.jobs, |case| {
        report.test(&case.name, || {
            assembler
                .check(&kit.image(&case.name))
                .map(|()| Verdict::Passed)
        });
    });
    Ok(report.finish())
}
