//! Runs each case beside its baseline, and prints a table of medians.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use fs_err as fs;

use super::case::{Baseline, Case, Method, Program, Scale, met};
use super::cases::{CASES, RAYON_MEAN_TARGET, TRAINING};
use super::chart::Figures;
use super::machine::Machine;
use super::measure::{Bench, Input, Measured};
use super::{memory, number};
use crate::command::Run;
use crate::kit::Kit;
use crate::scratch;

const HEAP_CASE: &str = "heap_churn";
const HEAP_TARGET: f64 = 0.8;
const MEMORY_CASE: &str = "memory";

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    kit: Kit,
    /// Run this case, or else those whose ids hold this text
    #[arg(value_name = "ID")]
    filters: Vec<String>,
    /// Write the figures there
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Smaller inputs, for tuning
    #[arg(long, conflicts_with = "tiny")]
    quick: bool,
    /// Only check that the cases work
    #[arg(long)]
    tiny: bool,
    /// CUDA_VISIBLE_DEVICES chooses among GPUs
    #[arg(long, default_value = "cuda", value_parser = ["cuda", "cpu"])]
    device: String,
    /// Run only gpustd's side, for tuning
    #[arg(long)]
    no_baselines: bool,
    /// Leave out the ids that hold TEXT
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// The limit for each program, in seconds
    #[arg(long, default_value = "60", value_name = "S", value_parser = seconds)]
    timeout: Duration,
    /// A tmpfs, for the inputs
    #[arg(long, default_value = "/dev/shm", value_name = "DIR")]
    scratch: PathBuf,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl Options {
    pub fn run(self) -> Result<()> {
        let (ids, start) = (self.chosen()?, Instant::now());
        let scale: Scale = match (self.quick, self.tiny) {
            (true, _) => Scale::Quick,
            (_, true) => Scale::Tiny,
            _ => Scale::Full,
        };
        let cases: Vec<(&Case, Option<Baseline>)> = (CASES.iter())
            .filter(|case| ids.contains(case.id))
            .map(|case| (case, self.baseline_of(case)))
            .collect();
        self.require_room(&cases, scale)?;
        let mut table = Table::default();
        self.save(&table)?;
        println!("{}", self.describe_machine()?);
        if scale != Scale::Full || self.device != "cuda" {
            println!("NOT THE OFFICIAL FIGURES: those are of full inputs on a GPU");
        }
        let (scratch, built) = (scratch::folder_in(&self.scratch)?, scratch::folder()?);
        let machine = Machine {
            kit: &self.kit.kit,
            scratch: scratch.path(),
            built: built.path(),
            device: &self.device,
            scale,
            timeout: self.timeout,
        };
        let bench: Bench = Bench::prepare(&machine, &cases);
        println!("prepared in {:.1} s\n", start.elapsed().as_secs_f64());
        row([
            "id", "ours", "baseline", "unit", "speed-up", "target", "result",
        ]);
        for (case, baseline) in cases {
            table.add(&bench, case, baseline);
            // A run that is cut short keeps what it has measured.
            self.save(&table)?;
        }
        table.add_rayon_mean();
        if ids.contains(HEAP_CASE) {
            let share: Option<f64> = table.unless_failed(HEAP_CASE, memory::usable_heap(&machine));
            let verdict: &str = share.map_or("FAILED", |share| met(share >= HEAP_TARGET));
            let (share, target) = (
                shown(share.map(|it| 100.0 * it)),
                format!("{} %", 100.0 * HEAP_TARGET),
            );
            row([HEAP_CASE, &share, "-", "% usable", "-", &target, verdict]);
        }
        if ids.contains(MEMORY_CASE) {
            let done: Option<()> = table.unless_failed(MEMORY_CASE, memory::check_needs(&machine));
            let verdict: &str = done.map_or("FAILED", |()| "met");
            row([
                MEMORY_CASE,
                "-",
                "-",
                "",
                "-",
                "3x input and output",
                verdict,
            ]);
        }
        let (failures, seconds) = (table.failures, start.elapsed().as_secs());
        println!(
            "\n{}{} failed, in {seconds} s",
            failures.concat(),
            failures.len()
        );
        ensure!(failures.is_empty(), "not every case ran to its end");
        Ok(())
    }

    fn chosen(&self) -> Result<BTreeSet<&'static str>> {
        let mut all: Vec<&str> = CASES.iter().map(|case| case.id).collect();
        all.extend([HEAP_CASE, MEMORY_CASE]);
        let selects =
            |text: &str, id: &str| id == text || !all.contains(&text) && id.contains(text);
        for text in &self.filters {
            ensure!(
                all.iter().any(|id| selects(text, id)),
                "no case matches {text:?}\nThe ids are {}.",
                all.join(", ")
            );
        }
        Ok((all.iter().copied())
            .filter(|id| self.filters.is_empty() || self.filters.iter().any(|it| selects(it, id)))
            .filter(|id| !self.skip.iter().any(|text| id.contains(text)))
            .collect())
    }

    fn baseline_of(&self, case: &Case) -> Option<Baseline> {
        let can_run = |it: &Baseline| self.device != "cpu" || matches!(it.1, Program::Host(_));
        case.baseline.filter(|it| !self.no_baselines && can_run(it))
    }

    fn require_room(&self, cases: &[(&Case, Option<Baseline>)], scale: Scale) -> Result<()> {
        let (mut inputs, mut written) = (BTreeMap::<Input, u64>::new(), 0);
        for (case, _) in cases {
            let (bytes, _) = case.size(scale);
            inputs.extend(Input::of(case, bytes).map(|input| (input, bytes)));
            written += if case.method == Method::Writing {
                bytes
            } else {
                0
            };
        }
        let needed: u64 = inputs.values().sum::<u64>() + written;
        ensure!(
            rustix::fs::statvfs(&self.scratch).is_ok_and(|it| it.f_bavail * it.f_frsize >= needed),
            "{} must be a folder with {:.1} GiB free; name one with --scratch",
            self.scratch.display(),
            needed as f64 / f64::from(1 << 30)
        );
        Ok(())
    }

    fn describe_machine(&self) -> Result<String> {
        let mut query = Command::new("nvidia-smi");
        query.args(["--query-gpu=name,driver_version", "--format=csv,noheader"]);
        let gpu: Option<String> = (self.device == "cuda").then(|| query.read().ok()).flatten();
        let device: &str = gpu.as_deref().unwrap_or(&self.device).trim();
        Ok(format!(
            "{device}; {} cores",
            thread::available_parallelism()?
        ))
    }

    fn save(&self, table: &Table) -> Result<()> {
        if let Some(file) = &self.json {
            fs::write(file, serde_json::to_string_pretty(&table.figures)? + "\n")?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Table {
    figures: BTreeMap<&'static str, Figures>,
    failures: Vec<String>,
}

impl Table {
    fn unless_failed<T>(&mut self, name: &str, result: Result<T>) -> Option<T> {
        (result.map_err(|error| self.failures.push(format!("{name}: {error:#}\n")))).ok()
    }

    fn add(&mut self, bench: &Bench, case: &Case, baseline: Option<Baseline>) {
        let (start, earlier) = (Instant::now(), self.failures.len());
        let ours: Option<Measured> =
            self.unless_failed(case.id, bench.measure(case, case.ours, None));
        let other: Option<Measured> = baseline.and_then(|Baseline(_, program)| {
            let measured: Result<Measured> = bench.measure(case, program, ours.as_ref());
            self.unless_failed(&format!("{} (baseline)", case.id), measured)
        });
        let [own, base] = [&ours, &other].map(|side| side.as_ref().map(|it| it.figure));
        let verdict: &str = match own {
            Some(own) if self.failures.len() == earlier => case.verdict(own, base),
            _ => "FAILED",
        };
        let ratio = (own.zip(base)).map(|(own, base)| number(case.unit.speed_up(own, base)) + "x");
        row([
            case.id,
            &shown(own),
            &shown(base),
            case.unit.name(),
            ratio.as_deref().unwrap_or("-"),
            &case.describe_target(),
            &format!("{verdict} ({:.1} s)", start.elapsed().as_secs_f64()),
        ]);
        if let Some(ours) = own {
            let unit: String = case.unit.name().to_owned();
            self.figures.insert(
                case.id,
                Figures {
                    ours,
                    baseline: base,
                    unit,
                },
            );
        }
        let gigabytes =
            |side: Option<Measured>| Some(side?.stdout.trim().parse::<f64>().ok()? / 1e9);
        if let (TRAINING, Some(own), Some(base)) = (case.id, gigabytes(ours), gigabytes(other)) {
            let (name, verdict) = (format!("{TRAINING} uses"), met(own <= base));
            row([
                &name,
                &number(own),
                &number(base),
                "GB",
                "-",
                "no more",
                verdict,
            ]);
        }
    }

    /// It is printed only if every one of those cases was compared.
    fn add_rayon_mean(&self) {
        let logarithm = |case: &Case| {
            let figures: &Figures = self.figures.get(case.id)?;
            Some(case.unit.speed_up(figures.ours, figures.baseline?).ln())
        };
        let cases = CASES.iter().filter(|it| it.method == Method::Checksummed);
        if let Some(all) = cases.map(logarithm).collect::<Option<Vec<f64>>>() {
            let mean: f64 = (all.iter().sum::<f64>() / all.len() as f64).exp();
            let (ratio, target) = (number(mean) + "x", format!("{RAYON_MEAN_TARGET}x"));
            row([
                "mean of rayon_*",
                "-",
                "-",
                "",
                &ratio,
                &target,
                met(mean >= RAYON_MEAN_TARGET),
            ]);
        }
    }
}

fn shown(figure: Option<f64>) -> String {
    figure.map_or("-".to_owned(), number)
}

fn row([id, ours, baseline, unit, speed_up, target, result]: [&str; 7]) {
    println!("{id:<17}{ours:>10}{baseline:>10} {unit:<8}{speed_up:>9}  {target:<23}{result}");
}
