//! Runs the tests of published crates natively and on a device.

use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use gpustd_tests::crate_suites::list;
use gpustd_tests::crate_suites::pack::Packer;
use gpustd_tests::crate_suites::report::Report;
use gpustd_tests::crate_suites::runner::{Failures, Runner};
use gpustd_tests::crate_suites::suite::{Folder, Suite};

/// Runs the tests of published crates natively and on a device, and compares the two
#[derive(Parser)]
enum Options {
    /// Fetches and builds the crates, and runs their tests natively
    Pack {
        /// The folder to fill
        kit: PathBuf,
        /// Pack only these crates
        crates: Vec<String>,
        /// The list of crates
        #[arg(long, default_value = "tests/compatibility/suites.toml")]
        list: PathBuf,
        /// Where to build
        #[arg(long, default_value = "target/crate-suites")]
        target_dir: PathBuf,
        /// Include the code for the cpu device
        #[arg(long)]
        with_cpu: bool,
    },
    /// Runs what was packed, and prints the results in Markdown
    Run {
        kit: PathBuf,
        /// Run only these crates
        crates: Vec<String>,
        /// cuda, cuda:N or cpu
        #[arg(long, default_value = "cuda")]
        device: String,
        /// The seconds that one file of tests may take
        #[arg(long, default_value_t = 120)]
        timeout: u64,
        /// How many test programs to run at once
        #[arg(long, default_value = "1")]
        jobs: NonZeroUsize,
    },
}

fn main() -> Result<ExitCode> {
    let succeeded: bool = match Options::parse() {
        Options::Pack {
            kit,
            crates,
            list,
            target_dir,
            with_cpu,
        } => {
            let (kit, target_dir) = (&path::absolute(kit)?, &path::absolute(target_dir)?);
            pack(
                &Packer {
                    home: &gpustd_tests::home()?,
                    kit,
                    target_dir,
                    with_cpu,
                },
                &list,
                &crates,
            )?
        }
        Options::Run {
            kit,
            crates,
            device,
            timeout,
            jobs,
        } => {
            let (kit, timeout) = (&path::absolute(kit)?, Duration::from_secs(timeout));
            run(
                &Runner {
                    kit,
                    device: &device,
                    timeout,
                    jobs,
                },
                &crates,
            )?
        }
    };
    Ok(if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn pack(packer: &Packer<'_>, list: &Path, names: &[String]) -> Result<bool> {
    let entries = list::read(list, names)?;
    fs::create_dir_all(packer.kit)?;
    fs::copy(
        packer.home.program("gpustd-run"),
        packer.kit.join("gpustd-run"),
    )?;
    let (own, copy) = (env::current_exe()?, packer.kit.join("crate-suites"));
    if own != copy {
        fs::copy(own, copy)?;
    }
    let mut succeeded: bool = true;
    for (name, entry) in entries {
        let start = Instant::now();
        let packed: Result<Suite> = packer.pack(&name, &entry);
        succeeded &= packed.is_ok();
        let outcome: String = packed.map_or_else(
            |error| format!("FAILED: {error:#}"),
            |suite| format!("{} tests pass natively", suite.count()),
        );
        println!(
            "{name:24} {:6.1} s  {outcome}",
            start.elapsed().as_secs_f64()
        );
    }
    Ok(succeeded)
}

fn run(runner: &Runner<'_>, names: &[String]) -> Result<bool> {
    let mut folders: Vec<Folder> = names
        .iter()
        .map(|name| Folder(runner.kit.join(name)))
        .collect();
    if names.is_empty() {
        let entries = fs::read_dir(runner.kit)
            .with_context(|| format!("cannot read {}", runner.kit.display()))?;
        folders.extend(
            entries
                .flatten()
                .map(|entry| Folder(entry.path()))
                .filter(Folder::has_suite),
        );
        folders.sort_by(|a, b| a.0.cmp(&b.0));
    }
    ensure!(
        !folders.is_empty(),
        "{} holds no packed crate",
        runner.kit.display()
    );
    let suites: Vec<Suite> = folders.iter().map(Folder::load).collect::<Result<_>>()?;
    let failures: Vec<Failures<'_>> = runner.run(&suites)?;
    let mut report = Report::default();
    suites.iter().for_each(|suite| report.add(suite, &failures));
    print!("{}", report.markdown(runner.device));
    Ok(report.unexplained == 0)
}
