//! The programs that use published crates, and a table of how each crate fared in them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fs_err as fs;

use super::tests;
use crate::checkout::Checkout;
use crate::command::Run as _;
use crate::files;
use crate::kit::{self, Kit};

const CRATES: &str = "crates.json";

/// A crate, its version, and the program that uses it.
type Row = (String, String, String);

#[derive(Args)]
pub struct Options {
    /// The folder to fill
    dir: PathBuf,
    /// Pack only the programs whose names hold one of these
    #[arg(default_value = ".release")]
    filters: Vec<String>,
    /// Include the code for the cpu device
    #[arg(long)]
    with_cpu: bool,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let groups = ["tests/programs/crates", "tests/compatibility"].map(|it| checkout.join(it));
        let mut packer: Command = tests::packer(checkout, &groups)?;
        packer.arg(&self.dir).args(self.filters);
        // A program that does not build is a row of the table too.
        let packed: Result<()> = packer.args(self.with_cpu.then_some("--with-cpu")).run();
        let mut rows: Vec<Row> = Vec::new();
        for group in groups {
            for project in files::entries(&group)?.iter().filter(|it| it.is_dir()) {
                let tree: String = (checkout.cargo("tree").current_dir(project))
                    .args(["--quiet", "--depth=1", "--prefix=none", "--edges=normal"])
                    .read()?;
                let program: String = format!("{}/{}", files::stem(&group), files::stem(project));
                rows.extend(tree.lines().skip(1).filter_map(|line| {
                    let (name, rest) = line.split_once(" v")?;
                    Some((name.into(), rest.split(' ').next()?.into(), program.clone()))
                }));
            }
        }
        rows.sort();
        kit::add_runner(&self.dir, "table.sh", "run-crate-table")?;
        fs::write(self.dir.join(CRATES), serde_json::to_vec(&rows)?)?;
        packed
    }
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    kit: Kit,
    /// Options of run-tests
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let rows: Vec<Row> = serde_json::from_slice(&fs::read(self.kit.join(CRATES))?)?;
        let done = Command::new(self.kit.join("run-tests"))
            .args(["--skip", "launcher/"])
            .args(self.arguments)
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run run-tests")?;
        let log = String::from_utf8_lossy(&done.stdout);
        eprint!("{log}");
        let verdict = |line| match *Vec::from_iter(str::split_whitespace(line)) {
            [name, _, "s", verdict, ..] => Some((name.strip_suffix(".release")?, verdict)),
            _ => None,
        };
        let verdicts: BTreeMap<&str, &str> = log.lines().filter_map(verdict).collect();
        println!("| crate | version | program | output |\n|---|---|---|---|");
        for (name, version, program) in rows {
            let output: &str = match verdicts.get(program.as_str()) {
                Some(&"ok") => "same as native",
                Some(_) => "FAILED",
                None => "not run",
            };
            println!("| {name} | {version} | `{program}` | {output} |");
        }
        ensure!(done.status.success(), "not every program passed");
        Ok(())
    }
}
