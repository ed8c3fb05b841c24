//! The `//@ name: value` lines with which a program says how it is built, run and judged.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

/// How a program ends.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
}

/// Something done to a program while it runs.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Wait until stdout holds this text.
    Await(String),
    /// Write this line to stdin.
    Send(String),
    Kill(i32),
    CloseStdout,
    /// Check that the program uses under 5 % of a core for this long.
    Idle(Duration),
}

#[derive(Debug, Default)]
pub struct Directives {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub run_flags: Vec<String>,
    pub rustc_flags: Vec<String>,
    pub no_native: bool,
    pub alone: bool,
    pub unordered: bool,
    pub only: Option<String>,
    pub profile: Option<String>,
    pub build_error: Vec<String>,
    pub ending: Option<Ending>,
    pub stdout: Vec<String>,
    pub stderr: Vec<String>,
    pub within: Option<Duration>,
    pub timeout: Option<Duration>,
    pub steps: Vec<Step>,
}

/// The directive lines of a source file.
pub fn lines(source: &str) -> Vec<String> {
    source
        .lines()
        .filter(|line| line.starts_with("//@"))
        .map(str::to_owned)
        .collect()
}

impl Directives {
    /// Reads `lines` for the device of kind `device`, or, with `None`, for building and for the
    /// native run. A line that starts `//@[cpu]` or `//@[cuda]` counts on that device only, and
    /// one that starts `//@[device]` on both.
    pub fn parse(lines: &[String], device: Option<&str>) -> Result<Self> {
        let (mut chosen, mut others) = (Self::default(), Self::default());
        for line in lines {
            let text = &line["//@".len()..];
            let (directives, text) =
                match text.strip_prefix('[').and_then(|text| text.split_once(']')) {
                    None => (&mut chosen, text),
                    Some((kind, text)) if Some(kind) == device => (&mut chosen, text),
                    Some(("device", text)) if device.is_some() => (&mut chosen, text),
                    Some(("cpu" | "cuda" | "device", text)) => (&mut others, text),
                    Some(_) => bail!("in `{line}`: expected [cpu], [cuda] or [device]"),
                };
            let (name, value) = text.split_once(':').unwrap_or((text, ""));
            directives
                .add(name.trim(), value.trim())
                .with_context(|| format!("in `{line}`"))?;
        }
        Ok(chosen)
    }

    fn add(&mut self, name: &str, value: &str) -> Result<()> {
        let is_flag = matches!(name, "no-native" | "alone" | "unordered");
        ensure!(
            value.is_empty() == is_flag,
            "{name} takes {} value",
            if is_flag { "no" } else { "a" }
        );
        let words = value.split_whitespace().map(str::to_owned);
        match name {
            "args" => self.args.extend(words),
            "env" => {
                let (name, value) = value.split_once('=').context("expected NAME=VALUE")?;
                self.env.push((name.into(), value.into()));
            }
            "run-flags" => self.run_flags.extend(words),
            "rustc-flags" => self.rustc_flags.extend(words),
            "no-native" => self.no_native = true,
            "alone" => self.alone = true,
            "unordered" => self.unordered = true,
            "only" => self.only = Some(one_of(value, ["cpu", "cuda"])?),
            "profile" => self.profile = Some(one_of(value, ["release", "debug"])?),
            "build-error" => self.build_error.push(value.into()),
            "exit" => self.ending = Some(Ending::Exit(value.parse()?)),
            "signal" => self.ending = Some(Ending::Signal(signal(value)?)),
            "stdout" => self.stdout.push(value.into()),
            "stderr" => self.stderr.push(value.into()),
            "within" => self.within = Some(seconds(value)?),
            "timeout" => self.timeout = Some(seconds(value)?),
            "step" => self.steps.push(step(value)?),
            _ => bail!("there is no directive `{name}`; docs/testing.md lists them"),
        }
        Ok(())
    }
}

fn one_of(value: &str, choices: [&str; 2]) -> Result<String> {
    ensure!(
        choices.contains(&value),
        "expected {}",
        choices.join(" or ")
    );
    Ok(value.to_owned())
}

fn step(text: &str) -> Result<Step> {
    Ok(match text.split_once(' ') {
        Some(("await", text)) => Step::Await(text.into()),
        Some(("send", text)) => Step::Send(text.into()),
        Some(("kill", name)) => Step::Kill(signal(name)?),
        Some(("close", "stdout")) => Step::CloseStdout,
        Some(("idle", time)) => Step::Idle(seconds(time)?),
        _ => bail!("the steps are await TEXT, send TEXT, kill SIGNAL, close stdout and idle TIME"),
    })
}

fn signal(name: &str) -> Result<i32> {
    Ok(match name {
        "SIGABRT" => libc::SIGABRT,
        "SIGHUP" => libc::SIGHUP,
        "SIGILL" => libc::SIGILL,
        "SIGINT" => libc::SIGINT,
        "SIGPIPE" => libc::SIGPIPE,
        "SIGSEGV" => libc::SIGSEGV,
        "SIGTERM" => libc::SIGTERM,
        _ => bail!("unknown signal {name}"),
    })
}

fn seconds(text: &str) -> Result<Duration> {
    let number = text
        .strip_suffix('s')
        .context("expected seconds, such as 2s")?;
    Ok(Duration::try_from_secs_f64(number.parse()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_for_one_device_counts_only_there() {
        let lines = lines("//@ args: a b\n//@[cuda] args: many\n//@[cpu] args: few\nfn main() {}");
        assert_eq!(
            Directives::parse(&lines, Some("cuda")).unwrap().args,
            ["a", "b", "many"]
        );
        assert_eq!(Directives::parse(&lines, None).unwrap().args, ["a", "b"]);
    }

    #[test]
    fn a_mistyped_directive_is_never_ignored() {
        for line in [
            "//@ stdot: x",
            "//@ stdout:",
            "//@[gpu] alone",
            "//@[cuda] exit: x",
            "//@ within: 2",
        ] {
            assert!(
                Directives::parse(&lines(line), Some("cpu")).is_err(),
                "{line}"
            );
        }
    }
}
