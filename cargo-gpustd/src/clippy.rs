//! `cargo gpustd clippy`.
//!
//! `cargo clippy` starts clippy-driver in place of `$RUSTC`, which would bypass our driver. This
//! does what it does, with the driver standing in for clippy-driver.

use std::ffi::OsString;
use std::process::Command;

use gpustd_driver::{Home, Tool};

use crate::{Error, cargo};

/// What clippy-driver expects between the words of `CLIPPY_ARGS`.
const SEPARATOR: &str = "__CLIPPY_HACKERY__";

pub fn command(home: &Home, args: &[OsString]) -> Result<Command, Error> {
    let (mut verb, mut for_cargo, mut for_clippy) = ("check", Vec::new(), Vec::new());
    let mut words = args.iter().cloned();
    for word in words.by_ref().take_while(|word| word != "--") {
        match word.to_str() {
            Some("--fix") => {
                verb = "fix";
                for_clippy.push("--no-deps".into());
            }
            Some("--no-deps") => for_clippy.push(word),
            _ => for_cargo.push(word),
        }
    }
    for_clippy.extend(words);

    let mut command = cargo::for_gpu(home, verb, &for_cargo)?;
    command
        .env("RUSTC_WORKSPACE_WRAPPER", home.stand_in(Tool::Clippy))
        .env("CLIPPY_ARGS", for_clippy.join(SEPARATOR.as_ref()));
    Ok(command)
}
