//! rayon's own tests. See `docs/rayon.md`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use fs_err as fs;

use crate::checkout::Checkout;
use crate::command::Run as _;
use crate::files;
use crate::kit::{self, Kit};

const VERSION: &str = "1.12.0";

#[derive(Args)]
pub struct Options {
    /// The folder to fill
    dir: PathBuf,
    /// Include the code for the cpu device
    #[arg(long)]
    with_cpu: bool,
    /// Options of `cargo test`
    #[arg(allow_hyphen_values = true, default_value = "--tests")]
    options: Vec<String>,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let work: PathBuf = checkout.target_dir.join("rayon-suite");
        let flags: String = format!("{} --cap-lints=allow", super::link_flags(self.with_cpu));
        let built = (checkout.home.command("cargo-gpustd"))
            .args(["test", "--quiet", "--no-run", "--manifest-path"])
            .arg(fetch(checkout, &work)?)
            .arg("--target-dir")
            .arg(work.join("target"))
            .args(self.options)
            // The tests check for overflows and count on debug assertions, but are too slow unoptimised.
            .env("CARGO_PROFILE_TEST_OPT_LEVEL", "1")
            .env("CARGO_PROFILE_TEST_DEBUG", "0")
            .env("RUSTFLAGS", flags)
            .artifacts()
            .context("rayon's tests did not build")?;
        for image in built.iter().filter_map(|it| it.executable.as_deref()) {
            let stem: String = files::stem(image);
            let name: &str = stem.rsplit_once('-').map_or(&stem, |(name, _hash)| name);
            files::copy(image, &self.dir.join(format!("{name}.gpu")))?;
        }
        files::copy_into(&checkout.home.program("gpustd-run"), &self.dir)?;
        kit::add_runner(&self.dir, "run.sh", "run-rayon-suite")
    }
}

/// Gives the manifest of a copy of rayon.
fn fetch(checkout: &Checkout, work: &Path) -> Result<PathBuf> {
    let manifest: PathBuf = work.join(format!("vendor/rayon-{VERSION}/Cargo.toml"));
    if !manifest.exists() {
        fs::create_dir_all(work.join("src"))?;
        fs::write(work.join("src/lib.rs"), "")?;
        let package: &str = "[workspace]\n[package]\nname = 'fetch'\nedition = '2024'";
        let wanted: String = format!("{package}\n[dependencies]\nrayon = '={VERSION}'\n");
        fs::write(work.join("Cargo.toml"), wanted)?;
        (checkout.cargo("vendor").current_dir(work))
            .args(["--quiet", "--versioned-dirs"])
            .read()?;
        fs::write(&manifest, fs::read_to_string(&manifest)? + "[workspace]\n")?;
    }
    Ok(manifest)
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    kit: Kit,
    /// cuda, cuda:N or cpu
    #[arg(default_value = "cuda")]
    device: String,
}

impl Run {
    /// Prints each image's summary and failed tests.
    pub fn run(self) -> Result<()> {
        let mut have_passed: bool = true;
        for image in files::with_extension(&self.kit.kit, "gpu")? {
            let log: PathBuf = image.with_extension("log");
            let file = fs::File::create(&log)?.into_file();
            have_passed &= Command::new("timeout")
                .args(["600", "./gpustd-run", "--device", &self.device])
                .arg(&image)
                .current_dir(&self.kit.kit)
                .stdout(file.try_clone()?)
                .stderr(file)
                .run()
                .is_ok();
            let said: String = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
            let summary = said.lines().find(|line| line.starts_with("test result"));
            let otherwise: String = format!("did not end; see {}", log.display());
            let name: String = files::stem(&image);
            println!("{name:22} {}", summary.unwrap_or(&otherwise));
            (said.lines())
                .filter(|line| line.starts_with("test ") && line.ends_with("FAILED"))
                .for_each(|line| println!("{line}"));
        }
        ensure!(have_passed, "not every test passed");
        Ok(())
    }
}
