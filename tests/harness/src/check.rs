//! Runs a program as its directives say, and judges the result.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::directives::{Directives, Ending, Step};
use crate::kit::Native;
use crate::process::{Finished, Process};
use crate::{contains, tail};

const IDLE_LOAD: f64 = 0.05;

/// Runs `command`, takes it through the steps and checks what the directives expect. With `native`,
/// its stdout and ending must also equal those.
pub fn run(
    command: &mut Command,
    directives: &Directives,
    stdin: &[u8],
    native: Option<&Native>,
    timeout: Duration,
) -> Result<Finished> {
    command
        .args(&directives.args)
        .envs(directives.env.iter().cloned());
    let mut process = Process::start(command, directives.timeout.unwrap_or_default().max(timeout))?;
    process.send(stdin);
    // With steps stdin stays open, so that a program can be caught waiting for it.
    if directives.steps.is_empty() {
        process.close_stdin();
    }
    for step in &directives.steps {
        take(step, &mut process)?;
    }
    let last_step = (!directives.steps.is_empty()).then(std::time::Instant::now);
    let finished = process.finish()?;

    let default = directives.no_native.then_some(Ending::Exit(0));
    let stderr = tail(&finished.stderr, 1500);
    if let Some(wanted) = directives
        .ending
        .or(native.map(|native| native.ending))
        .or(default)
    {
        ensure!(
            finished.ending == wanted,
            "{:?}, expected {wanted:?}\nstderr: {stderr}",
            finished.ending
        );
    }
    if let Some(native) = native {
        let arrange = |text: &[u8]| {
            let mut lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
            if directives.unordered {
                lines.sort_unstable();
            }
            lines.concat()
        };
        same_lines(&arrange(&finished.stdout), &arrange(&native.stdout))?;
    }
    for text in &directives.stdout {
        ensure!(
            contains(&finished.stdout, text),
            "stdout lacks {text:?}\nstdout: {}",
            tail(&finished.stdout, 600)
        );
    }
    for text in &directives.stderr {
        ensure!(
            contains(&finished.stderr, text),
            "stderr lacks {text:?}\nstderr: {stderr}"
        );
    }
    if let Some(limit) = directives.within {
        let taken = finished
            .ended
            .saturating_duration_since(last_step.unwrap_or(finished.first_output));
        ensure!(
            taken <= limit,
            "took {taken:.1?} to end, more than {limit:?}"
        );
    }
    Ok(finished)
}

fn take(step: &Step, process: &mut Process) -> Result<()> {
    match step {
        Step::Await(text) => process.await_stdout(text)?,
        Step::Send(line) => process.send(format!("{line}\n").as_bytes()),
        Step::Kill(signal) => process.kill(*signal)?,
        Step::CloseStdout => process.close_stdout(),
        Step::Idle(period) => {
            let load = process.load(*period)?;
            ensure!(
                load < IDLE_LOAD,
                "used {:.0} % of a core while idle",
                load * 100.0
            );
        }
    }
    Ok(())
}

fn same_lines(got: &[u8], wanted: &[u8]) -> Result<()> {
    let [mut got, mut wanted] =
        [got, wanted].map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n'));
    let show = |line: Option<&[u8]>| match line {
        Some(line) => format!(
            "{:?}",
            String::from_utf8_lossy(&line[..line.len().min(200)])
        ),
        None => "the end of the output".into(),
    };
    for number in 1.. {
        match (got.next(), wanted.next()) {
            (None, None) => break,
            (got, wanted) => ensure!(
                got == wanted,
                "line {number} is {}\nexpected {}",
                show(got),
                show(wanted)
            ),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::directives::lines;

    fn complaint(script: &str, directives: &str, native: Option<&Native>) -> Option<String> {
        let directives = Directives::parse(&lines(directives), None).unwrap();
        let mut shell = Command::new("sh");
        let result = run(
            shell.args(["-c", script]),
            &directives,
            b"",
            native,
            Duration::from_secs(2),
        );
        result.err().map(|error| format!("{error:#}"))
    }

    #[test]
    fn every_kind_of_expectation_can_fail() {
        for (script, directives, message) in [
            ("exit 3", "//@ no-native", "Exit(3), expected Exit(0)"),
            ("exit 134", "//@ signal: SIGABRT", "expected Signal(6)"),
            ("echo x >&2", "//@ stdout: x", "stdout lacks"),
            ("echo x", "//@ stderr: x", "stderr lacks"),
            ("echo x; sleep 0.5", "//@ within: 0.1s", "to end"),
            ("exec sleep 9", "", "still running"),
            ("true", "//@ step: await x", "ended without printing"),
            ("while :; do :; done", "//@ step: idle 0.5s", "while idle"),
        ] {
            let found = complaint(script, directives, None);
            assert!(
                found.as_ref().is_some_and(|text| text.contains(message)),
                "{script}: {found:?}"
            );
        }
    }

    #[test]
    fn output_must_equal_the_native_programs() {
        let native = Native {
            stdout: b"a\nb\n".to_vec(),
            ending: Ending::Exit(0),
        };
        assert_eq!(complaint("echo a; echo b", "", Some(&native)), None);
        for script in [
            "echo a",
            "echo a; printf b",
            "echo a; echo b; echo",
            "echo a; echo b; exit 1",
        ] {
            assert!(complaint(script, "", Some(&native)).is_some(), "{script}");
        }
    }

    #[test]
    fn steps_reach_the_program() {
        let steps =
            "//@ step: send hi\n//@ step: await got hi\n//@ step: kill SIGINT\n//@ signal: SIGINT";
        assert_eq!(
            complaint("read word; echo got $word; read word", steps, None),
            None
        );
    }
}
