//! Runs packed tests on a device.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::suite::{File, Folder, Suite};
use super::verdicts::{self, Outcome};
use crate::report::in_parallel;

/// The most tests that a second try runs at once.
const MOST_THREADS: usize = 128;

pub struct Runner<'a> {
    pub kit: &'a Path,
    pub device: &'a str,
    pub timeout: Duration,
    pub jobs: NonZeroUsize,
}

/// One file's tests that have not passed so far.
pub struct Failures<'a> {
    pub suite: &'a Suite,
    name: &'a str,
    file: &'a File,
    /// By their names in the program.
    tests: Vec<(String, Outcome)>,
}

impl Failures<'_> {
    /// By the names that the list gives causes for.
    pub fn iter(&self) -> impl Iterator<Item = (String, Outcome)> {
        let name = |test: &str| format!("{}::{}", self.name, &test[self.file.prefix.len()..]);
        (self.tests.iter()).map(move |(test, outcome)| (name(test), *outcome))
    }

    /// Removes the tests that have this outcome.
    fn take(&mut self, outcome: Outcome) -> Vec<String> {
        let taken = self.tests.extract_if(.., |test| test.1 == outcome);
        taken.map(|(test, _)| test).collect()
    }

    fn log(&self, start: Instant) {
        let name: String = format!("{}/{}", self.suite.name, self.name);
        let lines = (self.iter().filter(|test| test.1 != Outcome::Absent))
            .map(|(test, outcome)| format!("\n    {test}: {}", outcome.text()));
        let seconds: f64 = start.elapsed().as_secs_f64();
        eprintln!("{name:44} {seconds:6.1} s{}", lines.collect::<String>());
    }
}

impl Runner<'_> {
    /// Programs that run at once take turns on the GPU. So the tests that run out of time get a second try at the end,
    /// one program at a time.
    pub fn run<'a>(&self, suites: &'a [Suite]) -> Result<Vec<Failures<'a>>> {
        let programs: Vec<(&Suite, &str)> = (suites.iter())
            .flat_map(|suite| (suite.programs().into_iter()).map(move |program| (suite, program)))
            .collect();
        let tried = in_parallel(&programs, self.jobs.get(), |&(suite, program)| {
            self.run_program(suite, program)
        });
        let mut all: Vec<Failures<'a>> = Vec::new();
        for files in tried {
            all.extend(files?);
        }
        for failures in &mut all {
            let (start, late) = (Instant::now(), failures.take(Outcome::TimedOut));
            // Each has a thread, so that none is kept from starting by one that never ends.
            for tests in late.chunks(MOST_THREADS) {
                self.attempt(failures, tests, Some(tests.len()))?;
                failures.log(start);
            }
        }
        Ok(all)
    }

    fn run_program<'a>(&self, suite: &'a Suite, program: &str) -> Result<Vec<Failures<'a>>> {
        let folder = Folder(self.kit.join(&suite.name));
        // Listing also has the driver assemble the image, on no test's time.
        let (present, otherwise): (HashSet<String>, Outcome) = if folder.image(program).exists() {
            match verdicts::list(&mut self.command(&folder, program), &folder.package()) {
                Ok(tests) => (HashSet::from_iter(tests), Outcome::Absent),
                Err(error) => {
                    eprintln!("{}/{program}: {error:#}", suite.name);
                    (HashSet::new(), Outcome::Crashed)
                }
            }
        } else {
            (HashSet::new(), Outcome::NotBuilt)
        };
        let run_file = |(name, file): (&'a String, &'a File)| {
            let (tests, missing): (Vec<String>, Vec<String>) =
                (file.full_names().into_iter()).partition(|test| present.contains(test));
            let mut failures = Failures {
                suite,
                name,
                file,
                tests: missing.into_iter().map(|test| (test, otherwise)).collect(),
            };
            let start = Instant::now();
            self.attempt(&mut failures, &tests, None)?;
            failures.log(start);
            Ok(failures)
        };
        let files = (suite.files.iter()).filter(|(_, file)| file.program == program);
        files.map(run_file).collect()
    }

    /// Runs the tests together, and adds those that do not pass.
    fn attempt(
        &self,
        failures: &mut Failures<'_>,
        tests: &[String],
        threads: Option<usize>,
    ) -> Result<()> {
        let folder = Folder(self.kit.join(&failures.suite.name));
        let mut command: Command = self.command(&folder, &failures.file.program);
        command.args(threads.map(|count| format!("--test-threads={count}")));
        let outcomes = verdicts::of(&mut command, tests, &folder.package(), self.timeout)?;
        for (test, outcome) in tests.iter().zip(outcomes) {
            match outcome {
                Outcome::Passed => {}
                // One crash must not count against the tests that it cut short.
                Outcome::Crashed if tests.len() > 1 => {
                    self.attempt(failures, slice::from_ref(test), None)?;
                }
                _ => failures.tests.push((test.clone(), outcome)),
            }
        }
        Ok(())
    }

    fn command(&self, folder: &Folder, program: &str) -> Command {
        let mut command = Command::new(self.kit.join("gpustd-run"));
        command.args(["--device", self.device]);
        command.arg(folder.image(program));
        command
    }
}
