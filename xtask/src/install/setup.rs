//! Installs, checks or removes gpustd.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fs_err as fs;

use super::sysroot::{self, Libraries};
use super::tools::{self, TOOLS};
use super::{assembler, rust_src, sources};
use crate::checkout::{Checkout, RUST_VERSION};
use crate::command::Run;
use crate::files;
use crate::home::{self, Home, INSTALLED, MARK, RUN_SETUP};

/// Lists each folder that has links to the tools, so that they can be removed.
const LINK_DIRS: &str = "link-dirs";

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Options {
    /// Install everything, then build and run hello-gpu
    #[arg(long)]
    std: bool,
    /// Install only the tools, core and alloc, then compile a kernel to PTX
    #[arg(long)]
    quick: bool,
    /// Add NVIDIA's ptxas and nvlink, for builds with --arch [default: 13.0]
    #[arg(long, value_name = "VERSION", num_args = 0..=1, default_missing_value = assembler::DEFAULT)]
    assembler: Option<String>,
    /// Say whether the installation is whole and matches this checkout
    #[arg(long)]
    check: bool,
    /// Remove the installation and its links
    #[arg(long)]
    uninstall: bool,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let links: PathBuf =
            home::folder_from(&["CARGO_INSTALL_ROOT", "CARGO_HOME"], ".cargo")?.join("bin");
        if let Some(version) = self.assembler {
            assembler::install(&checkout.home, &version)
        } else if self.check {
            check(checkout, &links)
        } else if self.uninstall {
            uninstall(&checkout.home)
        } else if self.quick {
            install(checkout, Libraries::WithoutStd, &links)
        } else {
            install(checkout, Libraries::All, &links)
        }
    }
}

fn install(checkout: &Checkout, libraries: Libraries, links: &Path) -> Result<()> {
    let (home, start) = (&checkout.home, Instant::now());
    let step = |number: u32, what: &str| {
        eprintln!("\n[{number}/4] {what} ({} s)", start.elapsed().as_secs());
    };
    step(1, &format!("Checking the sources, for Rust {RUST_VERSION}"));
    let _claim = home.claim()?;
    let (digest, prebuilt) = (sources::digest(checkout)?, checkout.join("prebuilt"));
    if prebuilt.is_dir() {
        ensure!(
            fs::read_to_string(prebuilt.join(INSTALLED))?.trim() == digest,
            "the sources in {} are not those that its prebuilt folder was made from\n\
             Unpack the package again, or clone gpustd to build changed sources.",
            checkout.root.display()
        );
        files::remove(&home.join(INSTALLED))?;
        step(2, "Copying the tools and the GPU libraries");
        files::mirror_tree(&prebuilt.join("sysroot"), &home.join("sysroot"))?;
        tools::install(checkout, &prebuilt.join("bin"), &TOOLS)?;
    } else {
        let upstream: PathBuf = rust_src::fetch(checkout)?;
        files::remove(&home.join(INSTALLED))?;
        step(2, "Building the tools and the GPU libraries");
        thread::scope(|scope| {
            let tools = scope.spawn(|| tools::build(checkout, &TOOLS));
            sysroot::install(checkout, &upstream, libraries)?;
            tools.join().expect("building the tools does not panic")
        })?;
    }

    step(3, &format!("Linking the tools into {}", links.display()));
    let crates: Vec<PathBuf> = files::among(&checkout.root, sources::OF_CRATES)?;
    files::mirror(&checkout.root, &crates, &home.join("src"))?;
    link_tools(home, links)?;
    fs::write(home.join(INSTALLED), digest + "\n")?;

    if libraries == Libraries::All {
        step(4, "Building and running hello-gpu");
        run_hello(checkout)?;
    } else {
        step(4, "Compiling a kernel to PTX");
        compile_kernel(checkout)?;
    }
    let (root, seconds) = (home.root.display(), start.elapsed().as_secs());
    eprintln!("\ngpustd is installed in {root} ({seconds} s).");
    let path = env::var_os("PATH").unwrap_or_default();
    if !env::split_paths(&path).any(|folder| folder.join("cargo-gpustd").exists()) {
        eprintln!("Add {} to your PATH to use it.", links.display());
    }
    Ok(())
}

fn link_dirs(home: &Home) -> Vec<String> {
    let text: String = fs::read_to_string(home.join(LINK_DIRS)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

fn link_tools(home: &Home, links: &Path) -> Result<()> {
    for link in TOOLS.map(|(_, name)| links.join(name)) {
        ensure!(
            link.is_symlink() || !link.exists(),
            "{} exists and is not a link\nMove it away, then run this again.",
            link.display()
        );
    }
    fs::create_dir_all(links)?;
    let (mut known, new) = (link_dirs(home), links.display().to_string());
    if !known.contains(&new) {
        known.push(new);
        fs::write(home.join(LINK_DIRS), known.join("\n") + "\n")?;
    }
    (TOOLS.iter()).try_for_each(|(_, name)| files::link(&home.program(name), &links.join(name)))
}

fn run_hello(checkout: &Checkout) -> Result<()> {
    (checkout.home.command("cargo-gpustd"))
        .args(["run", "--release", "--manifest-path"])
        .arg(checkout.join("examples/hello-gpu/Cargo.toml"))
        .arg("--target-dir")
        .arg(checkout.home.join("build/examples"))
        .run()
        .context("gpustd is installed, but hello-gpu failed; `cargo gpustd doctor` may say why")
}

fn compile_kernel(checkout: &Checkout) -> Result<()> {
    let (home, out) = (&checkout.home, checkout.home.join("build/smoke"));
    files::clear(&out)?;
    (home.command("gpustd-rustc").current_dir(&out))
        .arg(checkout.join("scripts/smoke-kernel.rs"))
        .args(["--edition=2024", "-O", "-Cpanic=abort"])
        .args(["--crate-type=cdylib", "-o", "smoke.gpu"])
        .run()
        .context("the test kernel did not compile")?;
    (home.command("gpustd-run").current_dir(&out))
        .args(["--emit-ptx", ".", "smoke.gpu"])
        .read()?;
    let has_kernel = |file| fs::read_to_string(file).is_ok_and(|it| it.contains(".entry squares("));
    ensure!(
        files::with_extension(&out, "ptx")?.iter().any(has_kernel),
        "the test kernel is missing from the PTX in {}",
        out.display()
    );
    eprintln!("The kernel's PTX is in {}", out.display());
    Ok(())
}

fn check(checkout: &Checkout, links: &Path) -> Result<()> {
    sources::require_installed(checkout)?;
    for (_, name) in TOOLS {
        let (link, program) = (links.join(name), checkout.home.program(name));
        ensure!(
            link.canonicalize().is_ok_and(|real| real == program),
            "{} does not lead to {}\n{RUN_SETUP}",
            link.display(),
            program.display()
        );
    }
    eprintln!("{} matches this checkout.", checkout.home.root.display());
    checkout.home.command("cargo-gpustd").arg("doctor").run()
}

fn uninstall(home: &Home) -> Result<()> {
    let shown = home.root.display();
    if !home.join(MARK).exists() {
        eprintln!("gpustd is not installed in {shown}; nothing was removed.");
        return Ok(());
    }
    let _claim = home.claim()?;
    for (_, name) in TOOLS {
        let program: PathBuf = home.program(name);
        for link in link_dirs(home).iter().map(|it| Path::new(it).join(name)) {
            if link.read_link().is_ok_and(|to| to == program) {
                fs::remove_file(link)?;
            }
        }
        files::remove(&program.with_added_extension("new"))?;
        files::remove(&program)?;
    }
    let folders = ["assembler", "build", "cache", "libexec", "src", "sysroot"];
    for name in [&folders[..], &["toolchain", INSTALLED, LINK_DIRS, MARK]].concat() {
        files::remove(&home.join(name))?;
    }
    // These two fail if the user has put something there.
    _ = fs::remove_dir(home.join("bin"));
    if fs::remove_dir(&home.root).is_err() {
        eprintln!("{shown} stays, as it holds files that gpustd did not put there.");
    }
    eprintln!("gpustd is removed.");
    Ok(())
}
