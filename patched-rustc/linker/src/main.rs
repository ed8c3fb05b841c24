//! `gpustd-link`: the linker that rustc runs for the GPU target.

use std::process::ExitCode;

use gpustd_linker::{Options, link};

fn main() -> ExitCode {
    match Options::parse(std::env::args_os().skip(1)).and_then(|options| link(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gpustd-link: {error}");
            ExitCode::FAILURE
        }
    }
}
