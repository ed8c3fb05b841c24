//! Runs a kit on a device.

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use gpustd_image::Arch;
use gpustd_tests::directives::Directives;
use gpustd_tests::kit::{Built, Case, Kit, selected};
use gpustd_tests::machine_code::Assembled;
use gpustd_tests::report::{Report, Verdict, in_parallel};
use gpustd_tests::{bad_input, check};

/// Runs packed tests and checks their results
#[derive(Parser)]
struct Options {
    /// Run only the tests whose names hold one of these
    filters: Vec<String>,
    /// Leave out the tests whose names hold this
    #[arg(long)]
    skip: Vec<String>,
    /// cuda, cuda:N or cpu
    #[arg(long, default_value = "cuda")]
    device: String,
    /// How many times each program must pass
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// How many programs to run at once
    #[arg(short, long, default_value_t = 1)]
    jobs: usize,
    /// Seconds for one run, unless the program asks for more
    #[arg(long, default_value_t = 60)]
    timeout: u64,
    /// Assemble the programs with this ptxas, which has nvlink beside it, and run only that code
    #[arg(long, requires = "arch")]
    ptxas: Option<PathBuf>,
    /// The kind of GPU to assemble for, such as sm_90
    #[arg(long, requires = "ptxas")]
    arch: Option<Arch>,
    /// The kit [default: the folder of this program]
    #[arg(long)]
    kit: Option<PathBuf>,
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        selected(name, &self.filters) && !self.skip.iter().any(|text| name.contains(text))
    }

    fn device_kind(&self) -> &str {
        self.device.split(':').next().unwrap_or_default()
    }
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let kit = Kit::at(
        &options
            .kit
            .clone()
            .unwrap_or(env::current_exe()?.with_file_name("")),
    )?;
    let cases = kit.cases()?;
    let (mut alone, mut together) = (Vec::new(), Vec::new());
    for case in cases.iter().filter(|case| options.wants(&case.name)) {
        let directives = Directives::parse(&case.directives, Some(options.device_kind()))?;
        if directives.alone {
            &mut alone
        } else {
            &mut together
        }
        .push((case, directives));
    }

    let mut assembled = None;
    if let Some((ptxas, arch)) = options.ptxas.as_deref().zip(options.arch) {
        ensure!(
            options.device_kind() == "cuda",
            "--ptxas is for a GPU; leave it out, or choose --device cuda"
        );
        let wanted = together.iter().chain(&alone).map(|&(case, _)| case);
        assembled = Some(Assembled::new(&kit, wanted, ptxas, arch)?);
    }

    let report = Report::default();
    for (group, jobs) in [(together, options.jobs), (alone, 1)] {
        in_parallel(&group, jobs, |(case, directives)| {
            report.test(&case.name, || {
                run(case, directives, &kit, assembled.as_ref(), &options)
            });
        });
    }
    for (name, test) in bad_input::TESTS
        .iter()
        .filter(|(name, _)| options.wants(name))
    {
        report.test(name, || bad_input::run(*test, &kit, &options.device));
    }
    Ok(report.finish())
}

fn run(
    case: &Case,
    directives: &Directives,
    kit: &Kit,
    assembled: Option<&Assembled>,
    options: &Options,
) -> Result<Verdict> {
    let native = match &case.built {
        Built::Image(native) => native.as_ref(),
        Built::Refused => return Ok(Verdict::Passed),
        Built::Failed(error) => bail!("did not build: {error}"),
    };
    if let Some(only) = directives
        .only
        .as_ref()
        .filter(|only| *only != options.device_kind())
    {
        return Ok(Verdict::Skipped(format!("needs the {only} device")));
    }
    for round in 1..=options.repeat {
        let mut command = Command::new(kit.launcher());
        command
            .args(["--device", &options.device])
            .args(&directives.run_flags);
        match assembled {
            // As a variable, it also holds for a program that starts itself.
            Some(assembled) => command
                .env("GPUSTD_CODE", "machine")
                .arg(assembled.image(&case.name)?),
            None => command.arg(kit.image(&case.name)),
        };
        check::run(
            &mut command,
            directives,
            &case.stdin,
            native,
            Duration::from_secs(options.timeout),
        )
        .with_context(|| format!("run {round}"))?;
    }
    Ok(Verdict::Passed)
}
