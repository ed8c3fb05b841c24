//! Times rebuilding hello world after an edit, and shows how linking and loading grow with a program.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Instant, SystemTime};
use std::{env, io, mem};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fs_err as fs;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::case::met;
use super::samples::median;
use crate::command::name_of;
use crate::home::Home;
use crate::{files, kit, scratch};

const REBUILD_TARGET: f64 = 3.0;
const SCRIPT: &str = include_str!("../../../benches/runner/build-times.py");

/// Each unit makes the compiler generate a map, a sort and formatting for a type of its own.
const UNIT: &str = r#"
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key@(u64, u16);

#[inline(never)]
fn unit@(count: u64) -> usize {
    let mut map = std::collections::BTreeMap::new();
    for n in 0..count {
        map.insert(Key@(n * (@ + 1), n as u16), [n as u8; @ + 1]);
    }
    let mut keys: Vec<_> = map.into_iter().collect();
    keys.sort_by_key(|(key, _)| std::cmp::Reverse(*key));
    usize::from(format!("{keys:?}").starts_with("[(Key@("))
}
"#;

#[derive(Args)]
pub struct Options {
    /// The sizes of the programs
    #[arg(long, num_args = 1.., default_values = ["2", "20", "60", "180"], value_name = "N")]
    units: Vec<NonZeroUsize>,
    /// Leave the images there, with a copy of this command
    #[arg(long, value_name = "FOLDER", value_parser = kit::absolute)]
    keep: Option<PathBuf>,
    /// Build nothing, and time the first runs of the images that --keep left there
    #[arg(long, value_name = "FOLDER", value_parser = kit::absolute, conflicts_with_all = ["units", "keep"])]
    load: Option<PathBuf>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let scratch = scratch::folder()?;
        if let Some(folder) = &self.load {
            return load(scratch.path(), folder);
        }
        let home: Home = Home::chosen()?;
        home.require("bin/cargo-gpustd")?;
        if let Some(folder) = &self.keep {
            files::copy_into(&home.program("gpustd-run"), folder)?;
            kit::copy_this_program(&folder.join("xtask"))?;
            kit::write_script(&folder.join("build-times.py"), SCRIPT)?;
        }
        use_two_cores()?;
        rebuild(&home, scratch.path())?;
        let images: &Path = self.keep.as_deref().unwrap_or(scratch.path());
        println!("\nunits  image KiB  compile s  link s  link MiB");
        (self.units.iter()).try_for_each(|units| build(&home, scratch.path(), units.get(), images))
    }
}

fn use_two_cores() -> Result<()> {
    let (allowed, mut two) = (sched_getaffinity(None)?, CpuSet::new());
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    cores.take(2).for_each(|core| two.set(core));
    Ok(sched_setaffinity(None, &two)?)
}

/// A new number each time, which keeps code out of the linker's cache.
fn fresh() -> Result<u128> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_nanos())
}

/// The seconds that a command takes, and the MiB of its largest process.
fn measure(command: &mut Command, folder: &Path) -> Result<(f64, i64)> {
    let (name, log) = (name_of(command), tempfile::NamedTempFile::new()?);
    command.current_dir(folder).env_remove("CARGO_TARGET_DIR");
    (command.stdout(log.as_file().try_clone()?)).stderr(log.as_file().try_clone()?);
    let start = Instant::now();
    let id: u32 = (command
        .spawn()
        .with_context(|| format!("cannot run {name}"))?)
    .id();
    // SAFETY: `rusage` holds only integers.
    let (mut status, mut usage): (i32, libc::rusage) = (0, unsafe { mem::zeroed() });
    // SAFETY: both pointers are to live values of the right types.
    let waited: i32 = unsafe { libc::wait4(id as libc::pid_t, &mut status, 0, &mut usage) };
    ensure!(waited > 0, io::Error::last_os_error());
    let seconds: f64 = start.elapsed().as_secs_f64();
    ensure!(
        status == 0,
        "{name} failed:\n{}",
        String::from_utf8_lossy(&fs::read(log)?)
    );
    Ok((seconds, usage.ru_maxrss / 1024))
}

fn rebuild(home: &Home, scratch: &Path) -> Result<()> {
    let project: PathBuf = scratch.join("hello");
    measure(home.command("cargo-gpustd").args(["new", "hello"]), scratch)?;
    for profile in ["dev", "release"] {
        let mut times: Vec<f64> = Vec::new();
        for _ in 0..6 {
            let source: String = format!("fn main() {{ println!(\"hello {}\"); }}\n", fresh()?);
            fs::write(project.join("src/main.rs"), source)?;
            let mut cargo: Command = home.command("cargo-gpustd");
            times.push(measure(cargo.args(["build", "--profile", profile]), &project)?.0);
        }
        let seconds: f64 = median(times.split_off(1));
        let verdict: &str = met(seconds <= REBUILD_TARGET);
        println!(
            "rebuilding hello world, {profile}: {seconds:.2} s; target {REBUILD_TARGET} s {verdict}"
        );
    }
    Ok(())
}

fn build(home: &Home, scratch: &Path, units: usize, images: &Path) -> Result<()> {
    let name: String = format!("units{}", fresh()?);
    let each =
        |text: &str| String::from_iter((0..units).map(|it| text.replace('@', &it.to_string())));
    let all: String = format!(
        "pub fn all(count: u64) -> usize {{ 0 {} }}",
        each("+ unit@(count)")
    );
    fs::write(scratch.join("lib.rs"), each(UNIT) + &all)?;
    let main: String =
        format!("fn main() {{ assert_eq!({name}::all(std::hint::black_box(20)), {units}); }}");
    fs::write(scratch.join("main.rs"), main)?;
    let [mut compile, mut link] = ["lib.rs", "main.rs"].map(|source| {
        let mut rustc: Command = home.command("gpustd-rustc");
        rustc.args(["--edition=2024", "-O", source]);
        rustc
    });
    let (compiled, _) = measure(
        compile.args(["--crate-type=rlib", "--crate-name", &name]),
        scratch,
    )?;
    let image: PathBuf = images.join(format!("units-{units:04}.gpu"));
    link.arg(format!("--extern={name}=lib{name}.rlib"));
    let (linked, memory) = measure(link.arg("-o").arg(&image), scratch)?;
    let size: u64 = fs::metadata(image)?.len() / 1024;
    println!("{units:5}  {size:9}  {compiled:9.2}  {linked:6.2}  {memory:8}");
    Ok(())
}

fn load(scratch: &Path, folder: &Path) -> Result<()> {
    let launcher: PathBuf = folder.join("gpustd-run");
    ensure!(
        launcher.exists(),
        "{} must come from --keep",
        folder.display()
    );
    println!("image       first run s  MiB");
    for image in files::with_extension(folder, "gpu")? {
        let (name, mut command) = (files::stem(&image), Command::new(&launcher));
        command.env(
            "GPUSTD_DEVICE",
            env::var_os("GPUSTD_DEVICE").unwrap_or("cuda".into()),
        );
        command.env("CUDA_CACHE_PATH", scratch.join(&name));
        let (seconds, memory) = measure(command.arg(image), scratch)?;
        println!("{name}  {seconds:11.2}  {memory}");
    }
    Ok(())
}
