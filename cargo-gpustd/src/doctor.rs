//! `cargo gpustd doctor`: tries each part of the installation and names the fix for any that fails.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use gpustd_driver::{Home, RUST_VERSION};

use crate::new;

const REINSTALL: &str = "Run scripts/setup.sh --std in a gpustd checkout.";

/// What was found, or what is wrong and how to fix it.
type Finding = Result<String, String>;

/// Prints one line for each check. A machine without a GPU is healthy: it has the cpu device.
pub fn examine(home: &Home) -> ExitCode {
    let mut report = Report { healthy: true };
    report.require("Rust", rust(home));
    report.require("tools", tools(home));
    report.require("libraries", libraries(home));
    let gpus = output(Command::new(home.program("gpustd-run")).arg("--list-devices"));
    match &gpus {
        Ok(gpus) => line("ok", "GPU", gpus),
        Err(reason) => line(
            "note",
            "GPU",
            &format!("{reason}\nPrograms will run on the cpu device."),
        ),
    }
    if report.healthy && home.has_library("std") {
        try_a_program(home, gpus.is_ok(), &mut report);
    }
    if report.healthy {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

struct Report {
    healthy: bool,
}

impl Report {
    fn require(&mut self, subject: &str, finding: Finding) {
        self.healthy &= finding.is_ok();
        match finding {
            Ok(text) => line("ok", subject, &text),
            Err(text) => line("FAIL", subject, &text),
        }
    }
}

fn line(verdict: &str, subject: &str, text: &str) {
    println!(
        "{verdict:5} {subject:10} {}",
        text.replace('\n', &format!("\n{:17}", ""))
    );
}

fn rust(home: &Home) -> Finding {
    let fix = format!("Run `rustup toolchain install {RUST_VERSION}`. {REINSTALL}");
    match output(Command::new(home.toolchain_program("rustc")).arg("--version")) {
        Ok(version) if version.starts_with(&format!("rustc {RUST_VERSION} ")) => Ok(version),
        Ok(version) => Err(format!(
            "found {version}, but gpustd needs {RUST_VERSION}\n{fix}"
        )),
        Err(reason) => Err(format!("{reason}\n{fix}")),
    }
}

fn tools(home: &Home) -> Finding {
    let mut programs = [
        "gpustd-rustc",
        "gpustd-link",
        "gpustd-assemble",
        "gpustd-run",
    ]
    .map(|name| home.program(name))
    .into_iter();
    match programs.find(|path| !path.is_file()) {
        Some(path) => Err(format!("{} is missing\n{REINSTALL}", path.display())),
        None => Ok(home.root().display().to_string()),
    }
}

fn libraries(home: &Home) -> Finding {
    if home.has_library("std") {
        Ok("core, alloc and std".into())
    } else if home.has_library("core") {
        Ok("core and alloc only; scripts/setup.sh --std adds std".into())
    } else {
        Err(format!(
            "there are none in {}\n{REINSTALL}",
            home.sysroot().display()
        ))
    }
}

fn try_a_program(home: &Home, has_gpu: bool, report: &mut Report) {
    let folder = match tempfile::tempdir() {
        Ok(folder) => folder,
        Err(error) => {
            return report.require(
                "build",
                Err(format!("{error}\nSet TMPDIR to a folder of your own.")),
            );
        }
    };
    let image = folder.path().join("hello.gpu");
    report.require("build", build(home, &image));
    if !report.healthy {
        return;
    }
    for device in ["cpu"].into_iter().chain(has_gpu.then_some("cuda")) {
        let mut launcher = Command::new(home.program("gpustd-run"));
        report.require(
            &format!("run {device}"),
            output(launcher.args(["--device", device]).arg(&image)),
        );
    }
}

fn build(home: &Home, image: &Path) -> Finding {
    let source = image.with_extension("rs");
    fs::write(&source, new::MAIN).map_err(|error| format!("{}: {error}", source.display()))?;
    let mut rustc = Command::new(home.program("gpustd-rustc"));
    match output(
        rustc
            .arg(source)
            .args(["--edition", "2024", "-O", "-o"])
            .arg(image),
    ) {
        Ok(_) => Ok("a small program compiles and links".into()),
        Err(reason) => Err(format!("{reason}\n{REINSTALL}")),
    }
}

/// The command's stdout if it succeeds, else its complaint.
fn output(command: &mut Command) -> Finding {
    let program = command.get_program().display().to_string();
    let done = command
        .output()
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if done.status.success() {
        Ok(text(&done.stdout))
    } else if done.stderr.is_empty() {
        Err(format!("{program} failed ({})", done.status))
    } else {
        Err(text(&done.stderr))
    }
}
