//! Fetching NVIDIA's ptxas and nvlink, with which an image gets machine code.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use super::conda;
use crate::home::{Home, INSTALLED};
use crate::{files, scratch};

/// Its code needs driver 580 or later. Both conda-forge and PyPI have it.
pub const DEFAULT: &str = "13.0";
const PROGRAMS: [&str; 2] = ["ptxas", "nvlink"];

/// A failure leaves the installed one as it is.
pub fn install(home: &Home, version: &str) -> Result<()> {
    let release: (u32, u32) = (version.split_once('.'))
        .and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()))
        .with_context(|| {
            format!("'{version}' is not a release of CUDA\nGive two numbers, such as {DEFAULT}.")
        })?;
    ensure!(
        release >= (12, 3),
        "ptxas {version} cannot read gpustd's PTX\nChoose 12.3 or later."
    );
    home.require(INSTALLED)?;
    let _claim = home.claim()?;
    let folder: PathBuf = home.join("assembler");
    let is_there: bool = fs::read_to_string(folder.join("version"))
        .is_ok_and(|it| it.trim() == version)
        && PROGRAMS.iter().all(|name| folder.join(name).exists());
    if !is_there {
        let (stage, log) = (
            home.join("build/assembler"),
            home.join("build/assembler.log"),
        );
        files::clear(&stage)?;
        files::remove(&log)?;
        eprintln!("Fetching ptxas and nvlink {version}, which NVIDIA's own licence covers");
        ensure!(
            from_conda(version, &stage, &log)? || from_pypi(version, &stage, &log)?,
            "could not fetch ptxas and nvlink {version}; {} has the details\n\
             They come from conda-forge, through micromamba, mamba or conda.\n\
             From 13.0 on they also come from PyPI, through Python 3 with venv.\n\
             Or set GPUSTD_PTXAS to the ptxas of a CUDA toolkit.",
            log.display()
        );
        fs::write(stage.join("version"), format!("{version}\n"))?;
        files::remove(&folder)?;
        fs::rename(stage, &folder)?;
    }
    eprintln!(
        "ptxas and nvlink {version} are installed in {}.",
        folder.display()
    );
    Ok(())
}

fn from_conda(version: &str, stage: &Path, log: &Path) -> Result<bool> {
    match conda::fetch(&format!("cuda-nvcc-tools={version}"), log)? {
        Some(fetched) => take(&fetched.path().join("env/bin"), stage),
        None => Ok(false),
    }
}

/// The packages of releases before 13 lack nvlink.
fn from_pypi(version: &str, stage: &Path, log: &Path) -> Result<bool> {
    let folder = scratch::folder()?;
    let (venv, fetched) = (folder.path().join("venv"), folder.path().join("fetched"));
    let mut pip = Command::new(venv.join("bin/python"));
    pip.args(["-m", "pip", "install", "--quiet", "--no-deps"]);
    pip.args(["--disable-pip-version-check", "--only-binary=:all:"]);
    pip.arg(format!("nvidia-cuda-nvcc=={version}.*"));
    if !(conda::attempt(Command::new("python3").args(["-m", "venv"]).arg(venv), log)?
        && conda::attempt(pip.arg("--target").arg(&fetched), log)?)
    {
        return Ok(false);
    }
    let found: Vec<PathBuf> = files::under(&fetched)?;
    match found.iter().find(|file| file.ends_with("bin/ptxas")) {
        Some(ptxas) => take(&fetched.join(ptxas).with_file_name(""), stage),
        None => Ok(false),
    }
}

fn take(bin: &Path, stage: &Path) -> Result<bool> {
    let programs: [PathBuf; 2] = PROGRAMS.map(|name| bin.join(name));
    let has_both: bool = programs.iter().all(|program| program.exists());
    if has_both {
        (programs.iter()).try_for_each(|program| files::copy_into(program, stage))?;
    }
    Ok(has_both)
}
