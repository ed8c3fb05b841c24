//! `gpustd-link`: the linker that rustc runs for the GPU target.

use std::env;
use std::process::{Command, ExitCode};

use gpustd_linker::{Error, Options, crash, link};

/// Set in the process that does the work, whose parent reports it if it crashes.
const CHILD: &str = "GPUSTD_LINK_CHILD";

fn run() -> Result<u8, Error> {
    let options = Options::parse(env::args_os().skip(1))?;
    if env::var_os(CHILD).is_some() {
        crash::install();
        return link(&options).map(|()| 0);
    }
    let program = env::current_exe().map_err(|error| Error::Internal(error.to_string()))?;
    let mut child = Command::new(program);
    child.args(env::args_os().skip(1)).env(CHILD, "1");
    crash::supervise(child, &options)
}

fn main() -> ExitCode {
    match run() {
        Ok(code) => ExitCode::from(code),
        Err(error @ Error::Internal(_)) => {
            eprintln!("{error}");
            ExitCode::from(crash::CRASHED)
        }
        Err(error) => {
            eprintln!("gpustd-link: {error}");
            ExitCode::FAILURE
        }
    }
}
