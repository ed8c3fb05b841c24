//! Starting the programs of a kit, and timing them.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

use super::case::{Program, Scale};
use crate::command::name_of;

pub struct Machine<'a> {
    pub kit: &'a Path,
    /// For data.
    pub scratch: &'a Path,
    /// For programs, which a tmpfs may refuse to run.
    pub built: &'a Path,
    pub device: &'a str,
    pub scale: Scale,
    pub timeout: Duration,
}

#[derive(Clone)]
pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    pub seconds: f64,
}

impl Machine<'_> {
    pub fn is_gpu(&self) -> bool {
        self.device != "cpu"
    }

    pub fn command(&self, program: Program) -> Command {
        let mut command = Command::new(match program {
            Program::Image(_) => self.kit.join("gpustd-run"),
            Program::Host(name) | Program::AsSm80(name) => self.kit.join(name),
            Program::Cuda => self.built.join("baselines"),
            Program::Python(_) => PathBuf::from("python3"),
        });
        match program {
            Program::Image(name) => command.arg(self.kit.join(format!("{name}.gpu"))),
            Program::Python(name) => command.arg(self.kit.join("baselines").join(name)),
            Program::AsSm80(_) if self.is_gpu() => command.env("GPUSTD_CODE", "sm_80"),
            _ => &mut command,
        };
        command.env("GPUSTD_DEVICE", self.device);
        command.env_remove("CUDA_CACHE_DISABLE");
        self.use_cache(&mut command, "usual");
        command
    }

    /// Each of the driver's caches starts empty, so no figure depends on an earlier run.
    pub fn use_cache(&self, command: &mut Command, name: &str) {
        command.env("CUDA_CACHE_PATH", self.built.join("caches").join(name));
    }

    pub fn run(&self, command: &mut Command) -> Result<Finished> {
        self.run_within(command, self.timeout)
    }

    pub fn run_within(&self, command: &mut Command, limit: Duration) -> Result<Finished> {
        let file = NamedTempFile::new_in(self.scratch)?;
        let done: Finished = self.run_into(command, file.reopen()?.into(), limit)?;
        let stdout: String = String::from_utf8_lossy(&fs::read(file)?).into_owned();
        Ok(Finished { stdout, ..done })
    }

    pub fn run_into(
        &self,
        command: &mut Command,
        stdout: Stdio,
        limit: Duration,
    ) -> Result<Finished> {
        let (name, file) = (name_of(command), NamedTempFile::new_in(self.scratch)?);
        (command.stdin(Stdio::null()).stdout(stdout)).stderr(file.reopen()?);
        let start = Instant::now();
        let mut child: Child = (command.spawn()).with_context(|| format!("cannot run {name}"))?;
        let Some(status) = child.wait_timeout(limit)? else {
            child.kill()?;
            child.wait()?;
            bail!("{name} ran for over {limit:?}; raise --timeout");
        };
        let seconds: f64 = start.elapsed().as_secs_f64();
        let stderr: String = String::from_utf8_lossy(&fs::read(file)?).into_owned();
        let said = || {
            let lines = Vec::from_iter(stderr.lines().filter(|it| !it.starts_with("sample ")));
            lines[lines.len().saturating_sub(12)..].join("\n")
        };
        ensure!(status.success(), "{name} ended with {status}: {}", said());
        Ok(Finished {
            stdout: String::new(),
            stderr,
            seconds,
        })
    }
}
