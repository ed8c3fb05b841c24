//! `gpustd-rustc FILE.rs [rustc flags] -o NAME.gpu`: rustc for the GPU.

use std::env;
use std::path::Path;
use std::process::ExitCode;

use gpustd_driver::{Home, Invocation, SCRIPT_RUNNER, build_script};

fn main() -> ExitCode {
    let mut args = env::args_os();
    let program = args.next().unwrap_or_default();
    let outcome = match Path::new(&program).ends_with(SCRIPT_RUNNER) {
        true => build_script::run(args.collect()),
        false => Home::of_this_program()
            .and_then(|home| Invocation::new(home, &program, args.collect()))
            .and_then(Invocation::run),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("gpustd-rustc: {error}");
        ExitCode::FAILURE
    })
}
