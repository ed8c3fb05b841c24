//! Builds the shards from the installed rust-src.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use fs_err as fs;
use regex_lite::Regex;

use super::shards::{self, Shard};
use super::{is_called, run};
use crate::checkout::{Checkout, TARGET};
use crate::command::Run;
use crate::install::rust_src;
use crate::{files, kit};

#[derive(Args)]
pub struct Options {
    /// The folder to fill
    #[arg(value_parser = kit::absolute)]
    dir: PathBuf,
    /// Suites, or shards of scripts/rust-suites/shards.txt
    #[arg(default_values = ["std", "core", "alloc"])]
    names: Vec<String>,
    /// Leave out the cpu device's code: half the time to link, and half the size
    #[arg(long)]
    no_cpu: bool,
    /// Run them here afterwards, on cuda, cuda:N or cpu
    #[arg(long, value_name = "DEVICE")]
    run: Option<String>,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let (data, start) = (checkout.join("scripts/rust-suites"), Instant::now());
        let list: String = fs::read_to_string(data.join("shards.txt"))?;
        let all: Vec<Shard> = shards::parse(&list);
        let mut chosen: Vec<&Shard> = Vec::new();
        for name in &self.names {
            ensure!(
                all.iter().any(|shard| is_called(shard.name, name)),
                "there is no suite or shard {name}\nSee {}.",
                data.join("shards.txt").display()
            );
            chosen.extend(all.iter().filter(|shard| is_called(shard.name, name)));
        }
        checkout.home.require("bin/gpustd-rustc")?;
        let (library, work) = (
            rust_src::fetch(checkout)?,
            checkout.home.join("build/suites"),
        );
        let mut for_gpu: Command = checkout.home.command("cargo-gpustd");
        for cargo in [&mut checkout.cargo("build"), for_gpu.arg("build")] {
            cargo.args(["--quiet", "--release", "--locked", "--manifest-path"]);
            cargo.arg(data.join("rand/Cargo.toml"));
            cargo.arg("--target-dir").arg(work.join("rand")).run()?;
        }
        files::copy_into(&checkout.home.program("gpustd-run"), &self.dir)?;
        files::copy_into(&data.join("causes.txt"), &self.dir)?;
        kit::add_runner(&self.dir, "run.sh", "run-rust-suites")?;

        let mut failed: Vec<&str> = Vec::new();
        for shard in chosen {
            eprintln!("Building {} ({} s)", shard.name, start.elapsed().as_secs());
            let root: PathBuf = shard.lay_out(&all, &library, &work.join(shard.name))?;
            if let Err(error) = self.build(checkout, shard, &root, &work) {
                eprintln!("error: {error:#}");
                failed.push(shard.name);
            }
        }
        if let Some(device) = self.run {
            run::Options::usual(self.dir, device, self.names).run()?;
        }
        ensure!(failed.is_empty(), "did not build: {}", failed.join(", "));
        Ok(())
    }

    fn build(&self, checkout: &Checkout, shard: &Shard, root: &Path, work: &Path) -> Result<()> {
        let folder: PathBuf = work.join(shard.name);
        let compile = |mut rustc: Command, libraries: &str| {
            rustc.arg(root).args(["--crate-name", &shard.crate_name()]);
            rustc.args(["--test", "--edition=2024", "--cap-lints=allow"]);
            rustc.args(["--extern=rand", "--extern=rand_xorshift", "-L"]);
            rustc.arg(work.join("rand").join(libraries).join("release/deps"));
            rustc.arg(format!("--remap-path-prefix={}=library", folder.display()));
            // Its root does not enable this feature, which it uses.
            rustc.args(
                (shard.name == "std.sync").then_some("-Zcrate-attr=feature(sync_poison_mod)"),
            );
            rustc
        };
        let [native, image] =
            ["native", "gpu"].map(|end| self.dir.join(format!("{}.{end}", shard.name)));
        files::remove(&native)?;
        files::remove(&image)?;
        // Expanding the macros tells which tests Linux has, in a fraction of the time that a native build takes.
        let expanded: String = (compile(checkout.rustc(), "").arg("-Zunpretty=expanded"))
            .env("RUSTC_BOOTSTRAP", "1")
            .read()?;
        fs::write(native, list_tests(&expanded)?)?;
        compile(checkout.home.command("gpustd-rustc"), TARGET)
            .args(shard.flags())
            .args(self.no_cpu.then_some("-Clink-arg=--no-cpu"))
            .args(["--linux=false", "-Copt-level=2", "-o"])
            .arg(folder.join("image.gpu"))
            .env("GPUSTD_ALL_FEATURES", "1")
            .run()?;
        files::copy(&folder.join("image.gpu"), &image)
    }
}

fn list_tests(expanded: &str) -> Result<String> {
    let description = Regex::new(r#"(?s)^\s*=\s*"([^"]*)".*?\n *ignore: (true|false),"#)?;
    let line = |text: &str| {
        let (_, [name, is_ignored]) = description.captures(text)?.extract();
        let kind: &str = if is_ignored == "true" {
            "ignored"
        } else {
            "run"
        };
        Some(format!("{name}\t{kind}\n"))
    };
    Ok(expanded
        .split("rustc_test_marker")
        .filter_map(line)
        .collect())
}
