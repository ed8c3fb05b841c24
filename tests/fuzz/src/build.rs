//! Builds cases natively and for the GPU, into a kit.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use gpustd_driver::{Home, TARGET};
use gpustd_tests::call;
use gpustd_tests::report::in_parallel;
use tempfile::TempDir;

use crate::case::Case;
use crate::kit::{self, Batch, Fault, Finding, Kit};
use crate::{run, source};

/// Overflow checks are on at every level, so that all levels mean the same.
pub const FLAGS: [&str; 2] = ["-Coverflow-checks=on", "-Cdebug-assertions=off"];

/// Cases to build at each of some opt-levels.
pub struct Order {
    pub cases: Vec<Case>,
    pub levels: Vec<String>,
}

pub struct Builder {
    home: Home,
    with_cpu: bool,
    scratch: TempDir,
}

impl Builder {
    pub fn new(with_cpu: bool) -> Result<Self> {
        let (home, scratch) = (gpustd_tests::home()?, tempfile::tempdir()?);
        // An empty project, so that cargo builds gpustd and what that depends on.
        let path = serde_json::to_string(&home.sources().join("gpustd"))?;
        let manifest: String = format!(
            "[workspace]\n[package]\nname = 'cases'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[dependencies]\n\
             gpustd = {{ path = {path}, default-features = false, features = ['std'] }}\n"
        );
        fs::write(scratch.path().join("Cargo.toml"), manifest)?;
        fs::write(scratch.path().join("lib.rs"), "")?;
        let mut cargo = Command::new(home.program("cargo-gpustd"));
        cargo.args(["build", "--release", "--target-dir=."]);
        call(cargo.current_dir(&scratch))?;
        Ok(Self {
            home,
            with_cpu,
            scratch,
        })
    }

    /// Fills `folder`, which must be new or empty.
    pub fn pack(&self, folder: &Path, orders: &[Order], jobs: usize) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let is_empty = fs::read_dir(folder)?.next().is_none();
        ensure!(
            is_empty,
            "{} is not empty; name a new folder",
            folder.display()
        );
        fs::copy(self.home.program("gpustd-run"), folder.join("gpustd-run"))?;
        fs::copy(env::current_exe()?, folder.join("gpustd-fuzz"))?;

        let mut chunks: Vec<(usize, &[Case], &[String])> = Vec::new();
        for order in orders {
            for family in order
                .cases
                .chunk_by(|one, other| one.family == other.family)
            {
                for cases in family.chunks(family[0].family.cases_per_image()) {
                    chunks.push((chunks.len(), cases, &order.levels));
                }
            }
        }
        let mut kit = Kit::default();
        for result in in_parallel(&chunks, jobs, |&(number, cases, levels)| {
            self.batch(folder, format!("batch{number}"), cases, levels)
        }) {
            let (batch, findings) = result?;
            kit.batches.push(batch);
            kit.findings.extend(findings);
        }
        kit::write(&folder.join(kit::INDEX), &kit)
    }

    fn batch(
        &self,
        folder: &Path,
        name: String,
        cases: &[Case],
        levels: &[String],
    ) -> Result<(Batch, Vec<Finding>)> {
        let start = Instant::now();
        let mut batch = Batch {
            name,
            cases: cases.to_vec(),
            expected: self.native(cases, false)?,
            levels: Vec::new(),
        };
        let mut findings: Vec<Finding> = Vec::new();
        for level in levels {
            let image = batch.image(folder, level);
            let Err(error) = self.compile(cases, Some(level), &image) else {
                batch.levels.push(level.clone());
                continue;
            };
            let fails = |first, end| {
                self.compile(&cases[first..end], Some(level), &image)
                    .is_err()
            };
            findings.push(Finding {
                case: cases[kit::first_failing(cases.len(), fails)].clone(),
                level: level.clone(),
                fault: Fault::Build(format!("{error:#}")),
            });
        }
        println!(
            "{:10} {:5} cases of {:?}, built in {:.0} s",
            batch.name,
            cases.len(),
            cases[0].family,
            start.elapsed().as_secs_f64()
        );
        Ok((batch, findings))
    }

    /// The native hash of each case, or of each row.
    pub fn native(&self, cases: &[Case], by_row: bool) -> Result<Vec<u64>> {
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("native");
        self.compile(cases, None, &program)
            .context("the grammar made a program that rustc refuses")?;
        let hashes = run::hashes(Command::new(program), 0, cases.len(), by_row)
            .context("the grammar made a program that fails natively")?;
        Ok(hashes.into_iter().map(|[hash, ..]| hash).collect())
    }

    /// For the GPU at `level`, or else natively.
    fn compile(&self, cases: &[Case], level: Option<&str>, output: &Path) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let file: PathBuf = folder.path().join("batch.rs");
        fs::write(&file, source::batch(cases))?;
        let mut rustc = Command::new(self.home.toolchain_program("rustc"));
        if let Some(level) = level {
            rustc = Command::new(self.home.program("gpustd-rustc"));
            rustc.args([&format!("-Copt-level={level}"), "--extern=gpustd", "-L"]);
            rustc.arg(self.scratch.path().join(TARGET).join("release/deps"));
            rustc.args((!self.with_cpu).then_some("-Clink-arg=--no-cpu"));
        }
        rustc.args(["--edition=2024", "-Ccodegen-units=1", "--cap-lints=allow"]);
        rustc
            .arg("--remap-path-prefix")
            .arg(folder.path().join("="));
        call(rustc.args(FLAGS).arg(file).arg("-o").arg(output))
    }
}
