//! Runs the shards of a kit, so that a crash or a hang costs only the test that caused it.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fs_err as fs;
use serde::Deserialize;

use super::is_called;
use super::report::{Outcome, Outcomes, Report};
use crate::kit::{self, Kit};
use crate::{files, scratch};

const PATIENCE: NonZeroU64 = NonZeroU64::new(300).unwrap();

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    kit: Kit,
    /// Run only these suites or shards
    names: Vec<String>,
    /// cuda, cuda:N or cpu
    #[arg(long, default_value = "cuda")]
    device: String,
    /// Fail the running tests when none has ended for this long
    #[arg(long, default_value_t = PATIENCE, value_name = "SECONDS")]
    timeout: NonZeroU64,
    /// Where to keep each test's result and output [default: results, in the kit]
    #[arg(long, value_name = "DIR", value_parser = kit::absolute)]
    results: Option<PathBuf>,
}

impl Options {
    pub fn usual(kit: PathBuf, device: String, names: Vec<String>) -> Self {
        Self {
            kit: Kit { kit },
            names,
            device,
            timeout: PATIENCE,
            results: None,
        }
    }

    pub fn run(self) -> Result<()> {
        let lists: Vec<PathBuf> = files::with_extension(&self.kit.kit, "native")?;
        let mut shards: Vec<String> = lists.iter().map(|list| files::stem(list)).collect();
        for name in &self.names {
            ensure!(
                shards.iter().any(|shard| is_called(shard, name)),
                "{} holds no suite or shard {name}",
                self.kit.kit.display()
            );
        }
        shards.retain(|it| {
            self.names.is_empty() || self.names.iter().any(|name| is_called(it, name))
        });
        let results: PathBuf = (self.results.clone()).unwrap_or_else(|| self.kit.join("results"));
        fs::create_dir_all(&results)?;
        let scratch = scratch::folder()?;
        let mut report = Report::new(&fs::read_to_string(self.kit.join("causes.txt"))?)?;
        for name in &shards {
            let native: String = fs::read_to_string(self.kit.join(format!("{name}.native")))?;
            let on_linux: Vec<&str> = (native.lines())
                .filter_map(|line| line.strip_suffix("\trun"))
                .collect();
            let mut shard = Shard {
                options: &self,
                name,
                folder: scratch.path(),
                record: fs::File::create(results.join(format!("{name}.tsv")))?,
                log: fs::File::create(results.join(format!("{name}.stderr")))?,
                outcomes: Outcomes::new(),
            };
            shard.run(&on_linux)?;
            report.add(name, &on_linux, &shard.outcomes);
        }
        report.print(&self.device)
    }
}

/// A line of libtest's JSON that is about one test.
#[derive(Deserialize)]
struct Event {
    name: String,
    event: String,
    stdout: Option<String>,
    message: Option<String>,
}

struct Shard<'a> {
    options: &'a Options,
    name: &'a str,
    /// Where the tests run.
    folder: &'a Path,
    record: fs::File,
    log: fs::File,
    outcomes: Outcomes,
}

impl Shard<'_> {
    fn command(&self) -> Command {
        let Options { kit, device, .. } = self.options;
        let mut command = Command::new(kit.join("gpustd-run"));
        command.arg(kit.join(format!("{}.gpu", self.name)));
        command.current_dir(self.folder).stdin(Stdio::null());
        // libtest gives its JSON format only to what it takes for a nightly toolchain.
        command.envs([("RUSTC_BOOTSTRAP", "1"), ("GPUSTD_DEVICE", device)]);
        // One GPU thread is slow, so a shard takes as long as its slowest test only if all start at once.
        if device != "cpu" && env::var_os("RUST_TEST_THREADS").is_none() {
            command.env("RUST_TEST_THREADS", "512");
        }
        command
    }

    fn run(&mut self, on_linux: &[&str]) -> Result<()> {
        let (name, start) = (self.name, Instant::now());
        // This also has the driver assemble the image, which must not count as a hang.
        let listed = (self.command().arg("--list").output()).context("cannot run gpustd-run")?;
        if !listed.status.success() {
            let reason = String::from_utf8_lossy(&listed.stderr);
            eprintln!("{name} did not start: {reason}");
            let detail: String = format!("the shard did not start: {reason}");
            return (on_linux.iter())
                .try_for_each(|test| self.note(test, Outcome::Failed, &detail));
        }
        let loaded: u64 = start.elapsed().as_secs();
        let list = String::from_utf8_lossy(&listed.stdout);
        let tests: Vec<&str> = (list.lines())
            .filter_map(|line| {
                line.strip_suffix(": test")
                    .or(line.strip_suffix(": benchmark"))
            })
            .collect();
        self.run_all(&tests)?;
        let (count, ran) = (tests.len(), start.elapsed().as_secs() - loaded);
        eprintln!("{name}: {count} tests, {loaded} s to load, {ran} s to run");
        Ok(())
    }

    /// After a crash it halves the tests that are left, until the culprit is alone.
    fn run_all(&mut self, tests: &[&str]) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let stderr: String = self.run_once(tests)?;
        let mut left: Vec<&str> = tests.to_vec();
        left.retain(|test| !self.outcomes.contains_key(*test));
        if let ([test], [_]) = (tests, &*left) {
            let lines: Vec<&str> = stderr.lines().collect();
            let last: String = lines[lines.len().saturating_sub(3)..].join(" ");
            return self.note(test, Outcome::Failed, &format!("ended the process: {last}"));
        }
        let (first, second) = left.split_at(left.len().div_ceil(2));
        self.run_all(first)?;
        self.run_all(second)
    }

    /// Notes the tests that end and those that hang in one process, and gives its stderr.
    fn run_once(&mut self, tests: &[&str]) -> Result<String> {
        let stderr: PathBuf = self.folder.join("stderr");
        let mut child: Child = (self.command())
            .args(["-Zunstable-options", "--format=json", "--exact"])
            .args(tests)
            .stdout(Stdio::piped())
            .stderr(fs::File::create(&stderr)?.into_file())
            .spawn()?;
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (sender, events) = mpsc::channel::<Event>();
        thread::spawn(move || {
            // What a test's child process prints may come before an event, on the same line.
            let event = |line: Vec<u8>| {
                let line = String::from_utf8_lossy(&line);
                serde_json::from_str(&line[line.find(r#"{ "type": "test""#)?..]).ok()
            };
            let lines = stdout.split(b'\n').map_while(Result::ok);
            lines.filter_map(event).try_for_each(|it| sender.send(it))
        });
        let (seconds, mut started) = (self.options.timeout.get(), BTreeSet::<String>::new());
        let end: RecvTimeoutError = loop {
            let said: Event = match events.recv_timeout(Duration::from_secs(seconds)) {
                Ok(said) => said,
                Err(end) => break end,
            };
            match said.event.as_str() {
                "started" => _ = started.insert(said.name),
                "ok" => self.note(&said.name, Outcome::Passed, "")?,
                "ignored" => self.note(&said.name, Outcome::Skipped, "marked #[ignore]")?,
                "failed" => {
                    let detail = String::from_iter(said.message.into_iter().chain(said.stdout));
                    self.note(&said.name, Outcome::Failed, &detail)?;
                }
                _ => {}
            }
        };
        if end == RecvTimeoutError::Timeout {
            child.kill()?;
            started.retain(|test| !self.outcomes.contains_key(test));
            for test in started {
                self.note(&test, Outcome::Failed, &format!("no end after {seconds} s"))?;
            }
        }
        child.wait()?;
        let said: Vec<u8> = fs::read(stderr)?;
        self.log.write_all(&said)?;
        Ok(String::from_utf8_lossy(&said).into_owned())
    }

    fn note(&mut self, test: &str, outcome: Outcome, detail: &str) -> Result<()> {
        let detail: String = detail.trim().replace(['\n', '\t'], " ");
        writeln!(self.record, "{test}\t{}\t{detail}", outcome.name())?;
        self.outcomes.insert(test.to_owned(), (outcome, detail));
        Ok(())
    }
}
