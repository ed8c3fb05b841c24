//! Runs a test program, and reads which of its tests passed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::directives::Ending;
use crate::process::{Finished, Process};
use crate::tail;

/// An image's first run waits for the driver to assemble it.
const LISTING_TIMEOUT: Duration = Duration::from_secs(300);

/// What became of a test that passes natively.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    Ignored,
    Crashed,
    TimedOut,
    /// The program was built, but a `cfg` left this test out.
    Absent,
    NotBuilt,
}

impl Outcome {
    pub fn text(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Ignored => "ignored",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed out",
            Self::Absent => "not compiled",
            Self::NotBuilt => "did not build",
        }
    }
}

/// The outcome of each of `tests`. Those that did not end share that of their process.
pub fn of(
    program: &mut Command,
    tests: &[String],
    package: &Path,
    timeout: Duration,
) -> Result<Vec<Outcome>> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    // Unlike stdout, this file gets nothing from the tests or their children.
    let log = tempfile::NamedTempFile::new()?;
    program.arg("--logfile").arg(log.path());
    let process: Process = start(program.arg("--exact").args(tests), package, timeout)?;
    let otherwise: Outcome = (process.finish()).map_or(Outcome::TimedOut, |_| Outcome::Crashed);
    let log: String = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    let ended: BTreeMap<&str, Outcome> = log.lines().filter_map(parse).collect();
    let outcome = |test: &String| ended.get(test.as_str()).copied().unwrap_or(otherwise);
    Ok(tests.iter().map(outcome).collect())
}

/// The names of a program's tests.
pub fn list(program: &mut Command, package: &Path) -> Result<Vec<String>> {
    let said: Finished = start(program.arg("--list"), package, LISTING_TIMEOUT)?.finish()?;
    ensure!(
        said.ending == Ending::Exit(0),
        "cannot list its tests: {}",
        tail(&said.stderr, 600)
    );
    let said = String::from_utf8_lossy(&said.stdout);
    let names = said.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(names.map(str::to_owned).collect())
}

fn start(program: &mut Command, package: &Path, timeout: Duration) -> Result<Process> {
    program
        .current_dir(package)
        .env("CARGO_MANIFEST_DIR", package);
    let mut process: Process = Process::start(program, timeout)?;
    process.close_stdin();
    Ok(process)
}

fn parse(line: &str) -> Option<(&str, Outcome)> {
    let outcome: Outcome = match line.split([' ', ':']).next()? {
        "ok" => Outcome::Passed,
        "failed" => Outcome::Failed,
        "ignored" => Outcome::Ignored,
        _ => return None,
    };
    Some((line.rsplit(' ').next()?, outcome))
}

#[test]
fn a_test_that_did_not_end_shares_the_fate_of_its_process() {
    use Outcome::*;
    let log = "ok a::b\nignored: too slow c\nfailed: it did not panic d\nfailed e\n";
    let tests = ["a::b", "c", "d", "e", "f"].map(String::from);
    for (ending, seconds, last) in [("kill -9 $$", 60, Crashed), ("exec sleep 60", 2, TimedOut)] {
        let mut program = Command::new("sh");
        program.args(["-c", &format!("printf %s \"$0\" >\"$2\"; {ending}"), log]);
        let timeout = Duration::from_secs(seconds);
        assert_eq!(
            of(&mut program, &tests, Path::new("."), timeout).unwrap(),
            [Passed, Ignored, Failed, Failed, last]
        );
    }
}
