//! Turns a crash of the linker, or of LLVM inside it, into a message and a file to report.
//!
//! A process that has crashed can do little safely. So the link runs in a child process, which only says
//! where it was, and its parent does the rest.

mod report;
mod witness;

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

pub use witness::install;

use crate::{Error, Options, symbols};

/// The exit status of a panic, which the child also gives for any other fault of its own.
pub const CRASHED: u8 = 101;

/// Runs `child`, which links with `options` and has called [`install`]. Returns its exit status.
pub fn supervise(mut child: Command, options: &Options) -> Result<u8, Error> {
    // SAFETY: a plain system call is allowed between fork and exec.
    unsafe {
        child.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    let done = child.stdout(Stdio::inherit()).output();
    let done = done.map_err(Error::io("run", child.get_program().as_ref()))?;
    if let Some(code) = done.status.code().filter(|&code| code != CRASHED.into()) {
        let _ = io::stderr().write_all(&done.stderr);
        return Ok(code as u8);
    }
    let words = String::from_utf8_lossy(&done.stderr);
    let cause = match done.status.signal() {
        Some(libc::SIGKILL) => "it was killed, perhaps for lack of memory".to_owned(),
        Some(_) => done.status.to_string(),
        None => words
            .lines()
            .take(3)
            .collect::<Vec<&str>>()
            .join("\n")
            .trim()
            .to_owned(),
    };
    let place = function_in(&words).map_or(String::new(), |name| {
        format!(" on the function `{}`", symbols::demangle(name))
    });
    let report = report::write(&child, options, &format!("{}\n{words}", done.status))?;
    Err(Error::Crash {
        place,
        cause,
        report,
    })
}

/// The function that LLVM says a pass was running on, or else the last that one of ours touched.
fn function_in(words: &str) -> Option<&str> {
    let passes = words.lines().filter(|line| line.contains("Running pass"));
    let llvm = passes
        .filter_map(|line| line.split_once(" on function "))
        .next_back();
    let ours = words
        .lines()
        .find_map(|line| line.strip_prefix(witness::IN_FUNCTION));
    let name = llvm.map(|(_, name)| name).or(ours)?;
    Some(name.trim_matches(['\'', '"', '@']))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::{Machine, Opcode};
    use crate::testing::after;

    const HOW: &str = "GPUSTD_TEST_CRASH";

    /// Runs the test `name` again as the child, in which `crash` is done to a function.
    fn assert_reported(name: &str, cause: &str, crash: fn(&crate::llvm::Module<'_>)) {
        if std::env::var_os(HOW).is_some() {
            install();
            after(
                "define i32 @_ZN3app6victimE(i32 %x) { %y = add i32 %x, 1 ret i32 %y }",
                crash,
            );
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let options = Options {
            inputs: vec![folder.path().join("app.o")],
            output: folder.path().join("app.gpu"),
            home: "/no/home".into(),
            ..Options::default()
        };
        std::fs::write(&options.inputs[0], "bitcode").unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args([name, "--nocapture", "--quiet"]).env(HOW, "1");
        let message = supervise(child, &options).unwrap_err().to_string();
        assert!(
            message.contains("`app::victim`") && message.contains(cause),
            "{message}"
        );

        let report = folder.path().join("app.gpu.crash.tar");
        assert!(message.contains(report.to_str().unwrap()), "{message}");
        let mut archive = tar::Archive::new(std::fs::File::open(report).unwrap());
        let entries = archive.entries().unwrap();
        let names: Vec<_> = entries
            .map(|entry| entry.unwrap().path().unwrap().into_owned())
            .collect();
        assert_eq!(
            names,
            ["crash.txt", "inputs/app.o"].map(std::path::PathBuf::from)
        );
    }

    #[test]
    fn a_fault_inside_llvm_is_reported() {
        assert_reported("a_fault_inside_llvm", "SIGSEGV", |module| {
            let body = module.definitions()[0].instructions();
            assert!(body[1].is(Opcode::LLVMRet));
            // A block without an end is what a faulty pass might leave.
            body[1].erase();
            module.run("function(simplifycfg)", Some(&Machine::gpu()), None);
        });
    }

    #[test]
    fn a_panic_of_a_pass_is_reported() {
        assert_reported("a_panic_of_a_pass", "no such thing", |module| {
            module.definitions()[0].instructions();
            panic!("no such thing");
        });
    }
}
