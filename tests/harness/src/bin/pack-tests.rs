//! Builds the test programs into a kit.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::Parser;
use gpustd_tests::kit::{Built, Kit, selected};
use gpustd_tests::pack::{self, Packer};
use gpustd_tests::report::{cores, in_parallel};

/// Packs the tests into a folder that runs on a machine with no Rust
#[derive(Parser)]
struct Options {
    /// The folder to fill: new, empty or an earlier kit
    kit: PathBuf,
    /// Pack only the tests whose names hold one of these
    filters: Vec<String>,
    /// Build unoptimised only the tests whose names hold one of these
    #[arg(long, value_name = "TEXT")]
    debug: Vec<String>,
    /// Leave out the tests whose names hold this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Include the code for the cpu device
    #[arg(long)]
    with_cpu: bool,
    /// A folder of programs
    #[arg(long, required = true)]
    programs: Vec<PathBuf>,
    /// Where to build Cargo projects
    #[arg(long)]
    target_dir: PathBuf,
    /// How many programs to build at once
    #[arg(short, long, default_value_t = cores())]
    jobs: usize,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let (home, kit) = (gpustd_tests::home()?, Kit::at(&options.kit)?);
    let mut jobs = Vec::new();
    for folder in &options.programs {
        jobs.extend(pack::find(&std::path::absolute(folder)?)?);
    }
    jobs.retain(|job| selected(&job.name, &options.filters));
    jobs.retain(|job| {
        if options.skip.iter().any(|text| job.name.contains(text)) {
            println!("{:52} skipped: --skip names it", job.name);
            return false;
        }
        let wanted = !job.name.ends_with(".debug") || selected(&job.name, &options.debug);
        if !wanted {
            println!("{:52} skipped: no --debug names it", job.name);
        }
        wanted
    });
    ensure!(
        !jobs.is_empty(),
        "no test's name holds any of {:?}",
        options.filters
    );

    fs::create_dir_all(kit.folder())?;
    if fs::read_dir(kit.folder())?.next().is_none() {
        kit.save(&[])?;
    }
    let earlier = kit.cases()?;
    // If this run is interrupted, no case may vouch for an image that has been replaced.
    kit.save(&[])?;
    for case in earlier
        .iter()
        .filter(|case| jobs.iter().all(|job| job.name != case.name))
    {
        // A case that did not build has no image.
        let _ = fs::remove_file(kit.image(&case.name));
    }
    fs::copy(home.program("gpustd-run"), kit.launcher())?;
    fs::copy(
        home.program("gpustd-assemble"),
        kit.folder().join("gpustd-assemble"),
    )?;
    fs::copy(
        env::current_exe()?.with_file_name("run-tests"),
        kit.folder().join("run-tests"),
    )?;

    let target_dir = &std::path::absolute(&options.target_dir)?;
    let packer = Packer {
        home: &home,
        kit: &kit,
        earlier: &earlier,
        target_dir,
        with_cpu: options.with_cpu,
    };
    let cases = in_parallel(&jobs, options.jobs, |job| {
        let start = Instant::now();
        let case = packer.pack(job)?;
        let result = match &case.built {
            Built::Failed(error) => format!("FAILED: {}", error.replace('\n', "\n    ")),
            _ => "built".into(),
        };
        println!(
            "{:52} {:5.1} s  {result}",
            job.name,
            start.elapsed().as_secs_f64()
        );
        Ok(case)
    });
    let cases = cases.into_iter().collect::<Result<Vec<_>>>()?;
    kit.save(&cases)?;

    let failed = cases
        .iter()
        .filter(|case| matches!(case.built, Built::Failed(_)))
        .count();
    println!(
        "{} built, {failed} failed; run {}/run-tests",
        cases.len() - failed,
        options.kit.display()
    );
    Ok(if failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
