//! The project's chores: installing gpustd, packing its tests and benchmarks, and running what was packed.
//!
//! It depends on no other crate of gpustd, since it must build and run before they do. It copies itself into the
//! folders that it packs, so that the machine with the GPU needs no Rust.

mod bench;
mod checkout;
mod command;
mod files;
mod home;
mod install;
mod kit;
mod pack;
mod rust_suites;
mod scratch;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use checkout::Checkout;

/// Installs, packs and times gpustd. The installation is in $GPUSTD_HOME, or else in ~/.gpustd
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Options {
    /// gpustd's checkout, or a folder in it
    #[arg(long, default_value = ".", value_name = "DIR")]
    checkout: PathBuf,
    #[command(subcommand)]
    chore: Chore,
}

#[derive(Subcommand)]
enum Chore {
    #[command(flatten)]
    InCheckout(InCheckout),
    /// Runs the benchmarks that pack-benches packed, each beside its baseline
    RunBenches(bench::run::Options),
    /// Runs the programs that pack-host-tests packed
    RunHostTests(pack::host_tests::Run),
    /// Runs the programs that crate-table packed, and prints how each crate fared
    RunCrateTable(pack::crate_table::Run),
    /// Runs the tests that rayon-suite packed
    RunRayonSuite(pack::rayon_suite::Run),
    /// Runs the shards that rust-suites packed, and prints a report
    RunRustSuites(rust_suites::run::Options),
    /// Draws the figures of `run-benches --json`, and prints them as a table
    Chart(bench::chart::Options),
    /// Times rebuilding hello world, and shows how linking and loading grow with a program
    BuildTimes(bench::build_times::Options),
}

#[derive(Subcommand)]
enum InCheckout {
    /// Installs, checks or removes gpustd
    Setup(install::setup::Options),
    /// Builds and installs Rust's libraries for the GPU
    BuildSysroot(install::sysroot::Options),
    /// Builds and installs the host programs
    InstallTools(install::tools::Options),
    /// Lets patched-std/patches be edited as source files
    #[command(subcommand)]
    EditPatches(install::patches::Edit),
    /// Makes an archive that installs gpustd with no build, and prints its path
    Package(install::package::Options),
    /// Packs the test programs, the examples and the fuzzer's corpus
    PackTests(pack::tests::Options),
    /// Packs the programs and tests that launch kernels from the host
    PackHostTests(pack::host_tests::Options),
    /// Packs the benchmarks
    PackBenches(pack::benches::Options),
    /// Packs the programs that use published crates
    CrateTable(pack::crate_table::Options),
    /// Fetches rayon, and packs its own tests
    RayonSuite(pack::rayon_suite::Options),
    /// Packs the test suites of core, alloc and std
    RustSuites(rust_suites::build::Options),
}

fn main() -> ExitCode {
    let Options { checkout, chore } = Options::parse();
    let done: Result<()> = match chore {
        Chore::InCheckout(chore) => Checkout::around(&checkout).and_then(|it| chore.run(&it)),
        Chore::RunBenches(options) => options.run(),
        Chore::RunHostTests(options) => options.run(),
        Chore::RunCrateTable(options) => options.run(),
        Chore::RunRayonSuite(options) => options.run(),
        Chore::RunRustSuites(options) => options.run(),
        Chore::Chart(options) => options.run(),
        Chore::BuildTimes(options) => options.run(),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").replace('\n', "\n  "));
            ExitCode::FAILURE
        }
    }
}

impl InCheckout {
    fn run(self, checkout: &Checkout) -> Result<()> {
        match self {
            Self::Setup(options) => options.run(checkout),
            Self::BuildSysroot(options) => options.run(checkout),
            Self::InstallTools(options) => options.run(checkout),
            Self::EditPatches(options) => options.run(checkout),
            Self::Package(options) => options.run(checkout),
            Self::PackTests(options) => options.run(checkout),
            Self::PackHostTests(options) => options.run(checkout),
            Self::PackBenches(options) => options.run(checkout),
            Self::CrateTable(options) => options.run(checkout),
            Self::RayonSuite(options) => options.run(checkout),
            Self::RustSuites(options) => options.run(checkout),
        }
    }
}
