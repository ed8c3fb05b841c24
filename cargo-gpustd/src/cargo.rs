//! Sets cargo up to build for the GPU, by its command line and environment alone.

use std::ffi::OsString;
use std::process::Command;
use std::{env, io};

use gpustd_driver::{
    ARCH_VARIABLE, Home, PTXAS_VARIABLE, TARGET, Tool, UNNEEDED_VARIABLE, UNSTABLE_CARGO_VARIABLE,
};

use crate::{Error, unneeded};

/// The pinned cargo, whichever toolchain the project or the user prefers.
pub fn pinned(home: &Home) -> Command {
    let mut command = Command::new(home.toolchain_program("cargo"));
    command
        .env("RUSTC", home.stand_in(Tool::Rustc))
        .env("RUSTDOC", home.stand_in(Tool::Rustdoc))
        // That cache has room for one compiler, and belongs to the native build.
        .env("CARGO_CACHE_RUSTC_INFO", "0");
    command
}

/// `cargo VERB ARGS` for the GPU.
pub fn for_gpu(home: &Home, verb: &str, args: &[OsString]) -> Result<Command, Error> {
    // cargo rebuilds a target's crates when the name of its linker changes, and the driver puts in
    // the real linker whatever the name. So this one follows the installation.
    let linker = format!("target.{TARGET}.linker=\"gpustd-{}\"", home.stamp()?);
    // As an array, the path may hold spaces.
    let runner = toml_string(&home.program("gpustd-run").to_string_lossy());
    let runner = format!("target.{TARGET}.runner=[{runner}]");
    let scripts = toml_string(&home.script_runner().to_string_lossy());
    let scripts = format!("host.runner=[{scripts}]");
    let mut command = pinned(home);
    command.env(UNSTABLE_CARGO_VARIABLE, "nightly").args([
        verb,
        "--target",
        TARGET,
        "-Zhost-config",
        "-Ztarget-applies-to-host",
    ]);
    for setting in [linker, runner, scripts] {
        command.args(["--config", &setting]);
    }
    command.args(args);
    let unneeded: Vec<String> = unneeded::find(home, pinned, args).unwrap_or_default();
    command.env(UNNEEDED_VARIABLE, unneeded.join(" "));
    // Otherwise the cc crate would build C for the host, and the failure would come much later.
    for language in ["CC", "CXX"] {
        command.env(format!("{language}_{TARGET}"), home.c_compiler());
    }
    Ok(command)
}

/// Tells the driver what `--arch` asked for, if anything.
pub fn add_machine_code(cargo: &mut Command, home: &Home, archs: &[OsString]) {
    if !archs.is_empty() {
        cargo.env(ARCH_VARIABLE, archs.join(",".as_ref()));
    }
    // cargo runs the driver in other folders, where a relative path would lead elsewhere.
    if env::var_os(PTXAS_VARIABLE).is_some() {
        cargo.env(PTXAS_VARIABLE, home.ptxas());
    }
}

/// The error for a toolchain program that could not be started.
pub fn not_started(command: &Command, source: io::Error) -> Error {
    gpustd_driver::Error::Toolchain {
        path: command.get_program().into(),
        source,
    }
    .into()
}

fn toml_string(text: &str) -> String {
    let escape = |c: char| match c {
        c if c == '"' || c == '\\' || c.is_control() => format!("\\u{:04X}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_cannot_end_its_toml_string() {
        assert_eq!(
            super::toml_string("/ü b\"]\\\n"),
            r#""/ü b\u0022]\u005C\u000A""#
        );
    }
}
