//! Measures one side of a case, and checks what it made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, ensure};

use super::case::{Baseline, Case, Expected, MIB, Method, Program};
use super::machine::{Finished, Machine};
use super::samples;
use crate::files;

/// PyTorch may take this many times as long as other programs, since `torch.compile` needs to.
const PYTHON_PATIENCE: u32 = 5;

/// Something that is made before anything is timed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Baselines,
    /// These two have their size in bytes.
    File(u64),
    Log(u64),
}

impl Input {
    pub fn of(case: &Case, bytes: u64) -> Option<Self> {
        match case.method {
            Method::Reading => Some(Self::File(bytes)),
            Method::OnLog(..) => Some(Self::Log(bytes)),
            _ => None,
        }
    }
}

/// One side of a case.
pub struct Measured {
    /// The median, in the case's unit.
    pub figure: f64,
    pub stdout: String,
}

pub struct Bench<'a> {
    pub machine: &'a Machine<'a>,
    inputs: BTreeMap<Input, Result<Finished>>,
}

impl<'a> Bench<'a> {
    /// Makes the inputs all at once. One that fails counts against only the cases that need it.
    pub fn prepare(machine: &'a Machine<'a>, cases: &[(&Case, Option<Baseline>)]) -> Self {
        let mut wanted: BTreeSet<Input> = BTreeSet::new();
        for (case, baseline) in cases {
            wanted.extend(Input::of(case, case.size(machine.scale).0));
            if let Some(Baseline(_, Program::Cuda)) = baseline {
                wanted.insert(Input::Baselines);
            }
        }
        let inputs = thread::scope(|scope| {
            let start = |input: Input| (input, scope.spawn(move || make(machine, input)));
            let started = Vec::from_iter(wanted.into_iter().map(start)).into_iter();
            let ended = started.map(|(input, it)| (input, it.join().expect("it does not panic")));
            ended.collect()
        });
        Self { machine, inputs }
    }

    fn input(&self, input: Input) -> Result<&Finished> {
        (self.inputs[&input].as_ref()).map_err(|error| anyhow!("{error:#}"))
    }

    /// `ours` is what our side gave, if this is the baseline.
    pub fn measure(
        &self,
        case: &Case,
        program: Program,
        ours: Option<&Measured>,
    ) -> Result<Measured> {
        if program == Program::Cuda {
            self.input(Input::Baselines)?;
        }
        let (seconds, stdout): (Vec<f64>, String) = match case.method {
            Method::OnLog(options, expected) => (
                self.on_log(case, program, options, expected)?,
                String::new(),
            ),
            Method::Mnist | Method::FirstToken => (self.to_exit(case, program)?, String::new()),
            Method::Load {
                arguments,
                after,
                prints,
            } => (
                vec![self.first_run(case, arguments, after, prints)?],
                String::new(),
            ),
            _ => {
                let done: Finished = self.sampled(case, program)?;
                (samples::warm(&done.stderr)?, done.stdout)
            }
        };
        let own: &str = ours.map_or(&stdout, |ours| &ours.stdout);
        match case.method {
            Method::Approximate => samples::check_close(own, &stdout)?,
            Method::Checksummed => {
                let all =
                    BTreeSet::from_iter(own.split_whitespace().chain(stdout.split_whitespace()));
                ensure!(all.len() == 1, "the checksums differ: {all:?}");
            }
            _ => {}
        }
        let figure: f64 = case.unit.figure(samples::median(seconds));
        Ok(Measured { figure, stdout })
    }

    fn sampled(&self, case: &Case, program: Program) -> Result<Finished> {
        let (machine, (count, each)) = (self.machine, case.size(self.machine.scale));
        let start = |name: &str, each: u64| {
            let mut command: Command = machine.command(program);
            command.args([name, &count.to_string(), &each.to_string()]);
            command
        };
        let mut command: Command = start(case.id, each);
        match (case.method, program) {
            (Method::Printing, _) => {
                let (lines, is_ours) = (each.min(2), program == case.ours);
                let done: Finished = machine.run(&mut start(case.id, lines))?;
                let rounds: usize = samples::all(&done.stderr)?.len();
                samples::check_lines(
                    &done.stdout,
                    count as usize,
                    lines as usize,
                    rounds,
                    is_ours,
                )?;
                machine.run_into(&mut command, Stdio::null(), machine.timeout)
            }
            (Method::Reading, _) => {
                self.input(Input::File(count))?;
                machine.run(command.arg(path(machine, Input::File(count))))
            }
            (Method::Writing, _) => {
                let file: PathBuf = machine.scratch.join("written");
                let done: Result<Finished> = machine.run(command.arg(&file));
                files::remove(&file).and(done)
            }
            (Method::Network(_), Program::Python(_)) => machine.run_within(
                command.arg(fashion_mnist()),
                machine.timeout * PYTHON_PATIENCE,
            ),
            (Method::Network(name), _) => machine.run(&mut start(name, each)),
            _ => machine.run(&mut command),
        }
    }

    fn on_log(
        &self,
        case: &Case,
        program: Program,
        options: &[&str],
        expected: Expected,
    ) -> Result<Vec<f64>> {
        let (machine, (bytes, runs)) = (self.machine, case.size(self.machine.scale));
        let run = |program: Program, log: &Path| {
            machine.run(machine.command(program).arg(log).args(options))
        };
        let (log, totals) = (
            path(machine, Input::Log(bytes)),
            self.input(Input::Log(bytes))?,
        );
        let expected: String = match (expected, case.baseline) {
            (Expected::AsNative, Some(Baseline(_, native))) => run(native, &log)?.stdout,
            _ => totals.stdout.clone(),
        };
        if program == case.ours {
            // The driver assembles the image once. load_cold is the case that times that.
            run(program, Path::new("/dev/null"))?;
        }
        let sample = |_| {
            let Finished {
                stdout,
                stderr,
                seconds,
            } = run(program, &log)?;
            ensure!(
                stdout == expected,
                "it printed\n{stdout:.200}\nand not\n{expected:.200}"
            );
            let computing: Option<f64> = samples::after(&stderr, "computed for ");
            Ok(computing.map_or(seconds, |seconds| seconds / bytes as f64))
        };
        (0..runs).map(sample).collect()
    }

    fn to_exit(&self, case: &Case, program: Program) -> Result<Vec<f64>> {
        let (machine, (count, runs)) = (self.machine, case.size(self.machine.scale));
        let sizes: [String; 2] = [count, runs].map(|it| it.to_string());
        let mut command: Command = machine.command(program);
        if case.method == Method::FirstToken {
            let model: PathBuf = machine.scratch.join("gpt2");
            let mut write: Command = machine.command(Program::Host("bench-nn"));
            machine.run(write.arg("write_gpt2").args(sizes).arg(&model))?;
            (command.arg("--model").arg(model)).args(["--tokens", "1", "Hello"]);
        } else if program == case.ours {
            let accuracy: String = (count as f64 / 100.0).to_string();
            (command.arg(fashion_mnist())).args(["--epochs", "10", "--until", &accuracy]);
        } else {
            command.arg(case.id).args(sizes).arg(fashion_mnist());
        }
        // The first run fills the driver's cache.
        machine.run(&mut command)?;
        (0..runs)
            .map(|_| Ok(machine.run(&mut command)?.seconds))
            .collect()
    }

    fn first_run(
        &self,
        case: &Case,
        arguments: &[&str],
        after: Option<&'static str>,
        prints: Option<u64>,
    ) -> Result<f64> {
        let run = |program: Program| {
            let mut command: Command = self.machine.command(program);
            self.machine.use_cache(&mut command, case.id);
            self.machine.run(command.args(arguments))
        };
        if let Some(earlier) = after {
            run(Program::Image(earlier)).context(earlier)?;
        }
        let done: Finished = run(case.ours)?;
        if let Some(total) = prints {
            ensure!(
                done.stdout == format!("{total}\n"),
                "it printed {:?}, not {total}",
                done.stdout
            );
        }
        Ok(done.seconds)
    }
}

pub fn path(machine: &Machine, input: Input) -> PathBuf {
    match input {
        Input::Baselines => machine.built.join("baselines"),
        Input::File(bytes) => machine.scratch.join(format!("file{bytes}")),
        Input::Log(bytes) => machine.scratch.join(format!("log{bytes}")),
    }
}

pub fn make(machine: &Machine, input: Input) -> Result<Finished> {
    let path: PathBuf = path(machine, input);
    match input {
        Input::Baselines => {
            let mut folders =
                Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
            folders.push("/usr/local/cuda/bin".into());
            let mut nvcc = Command::new("nvcc");
            nvcc.env("PATH", env::join_paths(folders)?);
            nvcc.arg(machine.kit.join("baselines/main.cu"));
            machine.run(
                nvcc.args(["-O3", "-arch=native", "-lcublas", "-o"])
                    .arg(path),
            )
        }
        Input::File(bytes) => {
            let mut command: Command = machine.command(Program::Host("bench-runtime"));
            machine.run(
                command
                    .args(["make_file", &bytes.to_string(), "1"])
                    .arg(path),
            )
        }
        Input::Log(bytes) => {
            let mut command: Command = machine.command(Program::Host("generate"));
            machine.run(command.arg(path).arg((bytes / MIB).to_string()))
        }
    }
}

fn fashion_mnist() -> PathBuf {
    let named = env::var_os("FASHION_MNIST");
    named.map_or("/usr/share/datasets/fashion-mnist".into(), PathBuf::from)
}
