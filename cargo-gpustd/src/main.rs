//! `cargo gpustd build|run|test|check|clippy|new|doctor`.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    gpustd_cargo::run(env::args_os().skip(1).collect()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
