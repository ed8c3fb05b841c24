//! Builds the programs of `tests/programs` into a kit, runs a kit on a device and checks the
//! results. `docs/testing.md` describes the directives that a program may carry.
//!
//! It uses the toolchain as a user does, through its programs; of gpustd's crates it depends on the
//! driver, for the layout of an installation, and on the assembler and image crates, for machine
//! code. Running a kit needs nothing outside the kit.

pub mod assemble;
pub mod bad_input;
pub mod check;
pub mod crate_suites;
pub mod directives;
pub mod kit;
pub mod machine_code;
pub mod pack;
pub mod process;
pub mod report;
pub mod stack_switch;

use std::path::Path;
use std::process::Command;
use std::{env, path};

use anyhow::{Context, Result, ensure};
use gpustd_driver::Home;

/// The installation under test.
pub fn home() -> Result<Home> {
    let root = env::var_os("GPUSTD_HOME").map(Into::into);
    let root = root
        .or_else(|| Some(env::home_dir()?.join(".gpustd")))
        .context("set GPUSTD_HOME")?;
    let home = Home::at(path::absolute(root)?);
    home.require_sysroot()?;
    Ok(home)
}

/// Runs a command that must succeed. The error holds the end of what it said.
pub fn call(command: &mut Command) -> Result<()> {
    let name = Path::new(command.get_program()).display().to_string();
    let done = command
        .output()
        .with_context(|| format!("cannot run {name}"))?;
    ensure!(
        done.status.success(),
        "{name}: {}\n{}",
        done.status,
        tail(&done.stderr, 4000)
    );
    Ok(())
}

/// The last `limit` bytes of some output, as text.
pub fn tail(bytes: &[u8], limit: usize) -> String {
    String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(limit)..])
        .trim()
        .to_owned()
}

/// Whether some output holds `text`.
pub fn contains(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}
