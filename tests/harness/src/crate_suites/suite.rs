//! One crate's packed tests, and running them on a device.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::list::Entry;
use super::verdicts;

const INDEX: &str = "suite.json";

#[derive(Debug, Deserialize, Serialize)]
pub struct Suite {
    pub name: String,
    pub entry: Entry,
    /// For each test program, the tests that passed natively.
    pub programs: BTreeMap<String, Vec<String>>,
}

/// How the tests are run.
pub struct Runner<'a> {
    pub kit: &'a Path,
    pub device: &'a str,
    pub timeout: Duration,
}

/// Where a crate's files lie in a kit.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn package(&self) -> PathBuf {
        self.0.join("package")
    }

    pub fn image(&self, program: &str) -> PathBuf {
        self.0.join(format!("{program}.gpu"))
    }

    pub fn has_suite(&self) -> bool {
        self.0.join(INDEX).exists()
    }

    pub fn save(&self, suite: &Suite) -> Result<()> {
        Ok(fs::write(self.0.join(INDEX), serde_json::to_vec(suite)?)?)
    }

    pub fn load(&self) -> Result<Suite> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(self.0.join(INDEX))?)?);
        read().with_context(|| format!("{} holds no packed crate", self.0.display()))
    }
}

impl Suite {
    /// The tests that pass natively but not on the device, each with what became of it.
    pub fn run(&self, runner: &Runner<'_>) -> Result<Vec<(String, &'static str)>> {
        let folder = Folder(runner.kit.join(&self.name));
        let mut failures: Vec<(String, &str)> = Vec::new();
        for (program, tests) in &self.programs {
            let image: PathBuf = folder.image(program);
            let run = |tests: &[String]| {
                let mut command = Command::new(runner.kit.join("gpustd-run"));
                command
                    .args(["--device", runner.device])
                    .arg(&image)
                    .arg("--exact")
                    .args(tests);
                verdicts::of(&mut command, &folder.package(), runner.timeout)
            };
            let together: BTreeMap<String, bool> = if image.exists() {
                run(tests)?
            } else {
                BTreeMap::new()
            };
            for test in tests {
                // One crash or hang must not count against the tests that it cut short.
                let failure: &str = match together.get(test) {
                    Some(true) => continue,
                    Some(false) => "failed",
                    None if !image.exists() => "did not build",
                    None => match run(std::slice::from_ref(test))?.get(test) {
                        Some(true) => continue,
                        Some(false) => "failed",
                        None => "crashed, timed out or is absent",
                    },
                };
                failures.push((format!("{program}::{test}"), failure));
            }
        }
        Ok(failures)
    }
}
