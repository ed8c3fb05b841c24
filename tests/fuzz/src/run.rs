//! Runs a kit on a device, and finds the cases that differ from native.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpustd_tests::directives::Ending;
use gpustd_tests::process::Process;
use gpustd_tests::report::in_parallel;
use gpustd_tests::tail;

use crate::case::{Case, EXPRESSIONS_PER_CASE, Family};
use crate::kit::{self, Batch, Fault, Finding, Kit, PLACES};

/// For one image, with the time that the driver takes to assemble it.
const TIMEOUT: Duration = Duration::from_secs(120);

/// What a batch's program prints for the cases from `first` to `end`.
pub fn hashes(
    mut program: Command,
    first: usize,
    end: usize,
    by_row: bool,
) -> Result<Vec<[u64; 3]>> {
    program.args([first, end].map(|number| number.to_string()));
    let finished = Process::start(program.args(by_row.then_some("rows")), TIMEOUT)?.finish()?;
    let (ending, words) = (finished.ending, tail(&finished.stderr, 1000));
    ensure!(
        ending == Ending::Exit(0),
        "it ended with {ending:?}: {words}"
    );
    let hashes = kit::parse_hashes(&finished.stdout)?;
    ensure!(
        by_row || hashes.len() == end - first,
        "it printed {} lines",
        hashes.len()
    );
    Ok(hashes)
}

pub struct Runner<'a> {
    pub folder: &'a Path,
    pub device: &'a str,
    pub jobs: usize,
}

/// One image of a kit.
#[derive(Clone, Copy)]
struct Image<'a> {
    batch: &'a Batch,
    level: &'a str,
}

/// The case of an image at `index` fails.
struct Failure<'a> {
    image: Image<'a>,
    index: usize,
    fault: Fault,
}

impl Failure<'_> {
    fn case(&self) -> &Case {
        &self.image.batch.cases[self.index]
    }
}

impl Runner<'_> {
    /// One finding for each case that fails. Of the versions of one case, only the smallest counts.
    pub fn run(&self) -> Result<Vec<Finding>> {
        let kit: Kit = kit::read(&self.folder.join(kit::INDEX))?;
        let mut images: Vec<Image<'_>> = Vec::new();
        for batch in &kit.batches {
            images.extend(batch.levels.iter().map(|level| Image { batch, level }));
        }
        let failures = in_parallel(&images, self.jobs, |&image| self.check(image));
        let mut failures: Vec<Failure<'_>> = failures.into_iter().flatten().collect();
        failures.sort_by_cached_key(|failure| (failure.case().origin(), failure.case().size()));
        failures.dedup_by_key(|failure| failure.case().origin());
        let mut findings = in_parallel(&failures, self.jobs, |failure| self.describe(failure));
        findings.extend(kit.findings.iter().cloned());
        println!(
            "{} on {}, in {} images: {} findings",
            contents(&kit),
            self.device,
            images.len(),
            findings.len()
        );
        Ok(findings)
    }

    fn launcher(&self, image: Image<'_>) -> Command {
        let mut launcher = Command::new(self.folder.join("gpustd-run"));
        launcher.args(["--device", self.device, "--heap-size", "2G"]);
        launcher.arg(image.batch.image(self.folder, image.level));
        launcher
    }

    fn check<'a>(&self, image: Image<'a>) -> Vec<Failure<'a>> {
        let (start, count) = (Instant::now(), image.batch.cases.len());
        let run = |first: usize, end: usize| hashes(self.launcher(image), first, end, false);
        let failure = |index: usize, fault: Fault| Failure {
            image,
            index,
            fault,
        };
        let failures: Vec<Failure<'_>> = match run(0, count) {
            Ok(hashes) => {
                let compare = |index: usize| {
                    let expected = image.batch.expected[index];
                    let place = PLACES[hashes[index].iter().position(|&hash| hash != expected)?];
                    Some(failure(
                        index,
                        Fault::Differs {
                            place,
                            rows: Vec::new(),
                        },
                    ))
                };
                (0..count).filter_map(compare).collect()
            }
            Err(error) => {
                let index = kit::first_failing(count, |first, end| run(first, end).is_err());
                vec![failure(index, Fault::Run(format!("{error:#}")))]
            }
        };
        println!(
            "{:10} opt-level {} {:5.1} s  {} of {count} cases failed",
            image.batch.name,
            image.level,
            start.elapsed().as_secs_f64(),
            failures.len()
        );
        failures
    }

    fn describe(&self, failure: &Failure<'_>) -> Finding {
        let (case, mut fault) = (failure.case().clone(), failure.fault.clone());
        if let Fault::Differs { place, rows } = &mut fault
            && !case.steps.is_empty()
        {
            match hashes(
                self.launcher(failure.image),
                failure.index,
                failure.index + 1,
                true,
            ) {
                Ok(lines) => rows.extend(lines.iter().map(|line| line[*place as usize])),
                Err(error) => fault = Fault::Run(format!("{error:#}")),
            }
        }
        Finding {
            case,
            level: failure.image.level.to_owned(),
            fault,
        }
    }
}

fn contents(kit: &Kit) -> String {
    let cases: Vec<&Case> = kit.batches.iter().flat_map(|batch| &batch.cases).collect();
    if cases.iter().any(|case| !case.steps.is_empty()) {
        return format!("{} smaller versions", cases.len());
    }
    let is_program = |case: &&&Case| case.family != Family::Expressions;
    let programs = cases.iter().filter(is_program).count();
    let expressions = (cases.len() - programs) * EXPRESSIONS_PER_CASE;
    format!("{expressions} expressions and {programs} programs")
}
