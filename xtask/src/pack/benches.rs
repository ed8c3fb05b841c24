//! Packs the benchmarks. See `benches/README.md`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::{Args, ValueEnum};
use fs_err as fs;

use crate::checkout::{Checkout, TARGET};
use crate::command::Run;
use crate::{files, kit};

#[derive(Args)]
pub struct Options {
    /// The folder to fill
    dir: PathBuf,
    /// Build only these again
    parts: Vec<Part>,
    /// Include the code for the cpu device
    #[arg(long)]
    with_cpu: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    Runtime,
    LogStats,
    /// Its cases on a log need log-stats too
    Parallel,
    Rayon,
    Load,
    Kernels,
    Tiles,
    Queue,
    Nn,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        checkout.home.require("bin/cargo-gpustd")?;
        let packer = Packer {
            checkout,
            kit: &self.dir,
            target_dir: checkout.target_dir.join("benches"),
            with_cpu: self.with_cpu,
        };
        kit::add_runner(&self.dir, "run-benches", "run-benches")?;
        let baselines: PathBuf = checkout.join("benches/baselines");
        files::mirror_tree(&baselines, &self.dir.join("baselines"))?;
        packer.add_program(&checkout.home.program("gpustd-run"))?;
        let parts: &[Part] = match &*self.parts {
            [] => Part::value_variants(),
            named => named,
        };
        for part in parts {
            eprintln!("Packing {part:?}");
            packer.pack(*part)?;
        }
        eprintln!("Packed into {}", self.dir.display());
        Ok(())
    }
}

struct Packer<'a> {
    checkout: &'a Checkout,
    kit: &'a Path,
    target_dir: PathBuf,
    with_cpu: bool,
}

impl Packer<'_> {
    fn pack(&self, part: Part) -> Result<()> {
        let both = |project: &str, names: &[&str]| {
            self.add_programs(&mut self.native(project), names)?;
            (names.iter()).try_for_each(|name| self.add_image(project, name, name))
        };
        match part {
            Part::Runtime => both("benches/runtime", &["bench-runtime"]),
            Part::LogStats => {
                let mut cargo: Command = self.native("examples/log-stats");
                cargo.args(["--bins", "--examples"]);
                self.add_programs(&mut cargo, &["log-stats", "examples/generate"])?;
                self.add_image("examples/log-stats", "log-stats", "log-stats")
            }
            Part::Parallel => both(
                "benches/parallel",
                &["bench-parallel", "jsonl_plain", "readme"],
            ),
            Part::Rayon => {
                let mut cargo: Command = self.native("benches/rayon");
                cargo.env("RUSTFLAGS", "-Ctarget-cpu=x86-64-v3");
                self.add_programs(&mut cargo, &["bench-rayon"])?;
                self.add_image("benches/rayon", "bench-rayon", "bench-rayon")
            }
            Part::Load => self.add_edited(),
            Part::Kernels => {
                self.add_programs(&mut self.native("benches/kernels"), &["bench-kernels"])
            }
            Part::Tiles => self.add_programs(&mut self.native("benches/tiles"), &["bench-tiles"]),
            Part::Queue => both("benches/queue", &["bench-queue"]),
            Part::Nn => {
                let names = ["bench-nn", "gpt2-inference", "mnist-train"];
                let mut cargo: Command = self.native("gpustd-nn");
                cargo.args(names.map(|name| format!("--package={name}")));
                self.add_programs(&mut cargo, &names)?;
                self.add_image("gpustd-nn/bench", "bench-nn", "bench-nn")
            }
        }
    }

    /// The edit is made to a copy, which is built twice in one place as a user's project would be.
    fn add_edited(&self) -> Result<()> {
        let copy: PathBuf = self.target_dir.join("load-source");
        files::mirror_tree(&self.checkout.join("benches/load"), &copy)?;
        self.add_image(&copy, "bench-load", "load_cold")?;
        let source: PathBuf = copy.join("src/main.rs");
        let edit = |line: &str| match line.ends_with("the edit\n") {
            true => line.replace("then_some(id)", "then_some(id * id)"),
            false => line.to_owned(),
        };
        let text: String = fs::read_to_string(&source)?;
        fs::write(
            source,
            String::from_iter(text.split_inclusive('\n').map(edit)),
        )?;
        self.add_image(&copy, "bench-load", "load_edit")
    }

    fn native(&self, project: &str) -> Command {
        let mut cargo: Command = self.checkout.cargo("build");
        self.choose(&mut cargo, Path::new(project));
        cargo
    }

    fn choose(&self, cargo: &mut Command, project: &Path) {
        cargo.args(["--quiet", "--release", "--manifest-path"]);
        cargo.arg(self.checkout.join(project).join("Cargo.toml"));
        cargo.env("CARGO_TARGET_DIR", &self.target_dir);
    }

    fn add_programs(&self, cargo: &mut Command, names: &[&str]) -> Result<()> {
        cargo.run()?;
        let built: PathBuf = self.target_dir.join("release");
        (names.iter()).try_for_each(|name| self.add_program(&built.join(name)))
    }

    fn add_program(&self, program: &Path) -> Result<()> {
        let packed: PathBuf = self.kit.join(files::stem(program));
        Command::new("strip")
            .arg("-o")
            .arg(packed)
            .arg(program)
            .run()
    }

    fn add_image(&self, project: impl AsRef<Path>, name: &str, packed_name: &str) -> Result<()> {
        let mut cargo: Command = self.checkout.home.command("cargo-gpustd");
        self.choose(cargo.arg("build"), project.as_ref());
        (cargo.env("RUSTFLAGS", super::link_flags(self.with_cpu))).run()?;
        let image: PathBuf = self.target_dir.join(format!("{TARGET}/release/{name}.gpu"));
        files::copy(&image, &self.kit.join(format!("{packed_name}.gpu")))
    }
}
