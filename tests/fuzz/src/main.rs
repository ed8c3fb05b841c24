//! A differential fuzzer: it makes random Rust, runs it natively and on a device, and reduces any case
//! that differs to a small program. `docs/fuzzing.md` is its manual.
//!
//! Like the test harness, which it builds on, it uses the toolchain only through its programs. Running a
//! kit needs nothing outside the kit.

mod build;
mod case;
mod corpus;
mod grammar;
mod kit;
mod reduce;
mod run;
mod shrink;
mod source;
mod tree;
mod values;

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use gpustd_tests::report::cores;

use crate::build::{Builder, Order};
use crate::kit::{Fault, Finding};
use crate::run::Runner;

/// Compares random programs on a device with their native builds
#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    verb: Verb,
    /// How many images to build or run at once
    #[arg(short, long, global = true, default_value_t = cores().min(4))]
    jobs: usize,
}

#[derive(Subcommand)]
enum Verb {
    /// Packs, runs and reduces on this machine
    Hunt {
        /// A new folder for the kits and the reduced programs
        folder: PathBuf,
        #[command(flatten)]
        amount: Amount,
        /// cuda, cuda:N or cpu
        #[arg(long, default_value = "cuda")]
        device: String,
    },
    /// Builds fresh cases into a kit, for a machine with a GPU
    Pack {
        /// A new folder
        kit: PathBuf,
        #[command(flatten)]
        amount: Amount,
        /// Include the code for the cpu device
        #[arg(long)]
        with_cpu: bool,
    },
    /// Runs a kit
    Run {
        kit: PathBuf,
        /// cuda, cuda:N or cpu
        #[arg(long, default_value = "cuda")]
        device: String,
        /// Where to write the findings
        #[arg(long, default_value = "findings.json")]
        findings: PathBuf,
    },
    /// Builds smaller versions of findings into a kit, to be run in turn
    Shrink {
        findings: PathBuf,
        /// A new folder
        kit: PathBuf,
        /// Include the code for the cpu device
        #[arg(long)]
        with_cpu: bool,
    },
    /// Writes a program for each finding that has been shrunk
    Show { findings: PathBuf, folder: PathBuf },
    /// Writes the fixed corpus, as programs for the test kit
    Corpus { folder: PathBuf },
}

#[derive(Args)]
struct Amount {
    /// Decides all the cases
    #[arg(long)]
    seed: u64,
    #[arg(long, default_value_t = 8000)]
    expressions: usize,
    #[arg(long, default_value_t = 400)]
    programs: usize,
    /// The opt-levels to build at
    #[arg(long, value_delimiter = ',', default_value = "0,3,s", value_parser = ["0", "1", "2", "3", "s", "z"])]
    levels: Vec<String>,
}

impl Amount {
    fn order(self) -> Vec<Order> {
        vec![Order {
            cases: case::fresh(self.seed, self.expressions, self.programs),
            levels: self.levels,
        }]
    }
}

/// The findings that one round of shrinking takes on. More would mostly repeat the same faults.
const MOST_FINDINGS: usize = 48;

fn shrunk(findings: &[Finding]) -> Vec<Order> {
    if findings.len() > MOST_FINDINGS {
        println!(
            "Shrinking the first {MOST_FINDINGS} of {} findings",
            findings.len()
        );
    }
    reduce::orders(&findings[..findings.len().min(MOST_FINDINGS)])
}

fn run(kit: &Path, device: &str, jobs: usize) -> Result<Vec<Finding>> {
    let folder = &path::absolute(kit)?;
    Runner {
        folder,
        device,
        jobs,
    }
    .run()
}

fn list(findings: &[Finding]) -> ExitCode {
    for Finding { case, level, fault } in findings.iter().take(MOST_FINDINGS) {
        print!("{case} at opt-level {level} ");
        match fault {
            Fault::Build(message) => println!("does not build: {message}"),
            Fault::Run(message) => println!("does not run: {message}"),
            Fault::Differs { place, .. } if case.steps.is_empty() => {
                println!("differs in {place:?}")
            }
            Fault::Differs { place, .. } => println!("differs in {place:?}: {}", case.text()),
        }
    }
    if findings.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Shrinks until a round gains nothing.
fn hunt(folder: &Path, amount: Amount, device: &str, jobs: usize) -> Result<ExitCode> {
    let builder = Builder::new(device == "cpu")?;
    let (mut orders, mut size, mut round) = (amount.order(), usize::MAX, 0_u32);
    loop {
        let kit = folder.join(format!("round{round}"));
        builder.pack(&kit, &orders, jobs)?;
        let findings = run(&kit, device, jobs)?;
        let left: usize = findings.iter().map(|finding| finding.case.size()).sum();
        if findings.is_empty() && round > 0 {
            anyhow::bail!("the findings of {} did not occur again", folder.display());
        }
        kit::write(&kit.join("findings.json"), &findings)?;
        if findings.is_empty() || left >= size {
            reduce::write_programs(&builder, &findings, folder, jobs)?;
            return Ok(list(&findings));
        }
        (orders, size, round) = (shrunk(&findings), left, round + 1);
    }
}

fn main() -> Result<ExitCode> {
    let Options { verb, jobs } = Options::parse();
    match verb {
        Verb::Hunt {
            folder,
            amount,
            device,
        } => return hunt(&folder, amount, &device, jobs),
        Verb::Pack {
            kit,
            amount,
            with_cpu,
        } => Builder::new(with_cpu)?.pack(&kit, &amount.order(), jobs)?,
        Verb::Run {
            kit,
            device,
            findings: file,
        } => {
            let findings = run(&kit, &device, jobs)?;
            kit::write(&file, &findings)?;
            return Ok(list(&findings));
        }
        Verb::Shrink {
            findings,
            kit,
            with_cpu,
        } => {
            let orders = shrunk(&kit::read::<Vec<Finding>>(&findings)?);
            Builder::new(with_cpu)?.pack(&kit, &orders, jobs)?;
        }
        Verb::Show { findings, folder } => {
            let findings: Vec<Finding> = kit::read(&findings)?;
            reduce::write_programs(&Builder::new(false)?, &findings, &folder, jobs)?;
            list(&findings);
        }
        Verb::Corpus { folder } => {
            corpus::write(&folder, &gpustd_tests::home()?.sources().join("gpustd"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
