//! What the launcher does with bad images, options and machines: one message that names the cause,
//! exit status 125 and no panic.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::directives::Ending;
use crate::kit::Kit;
use crate::process::{Finished, Process};
use crate::report::Verdict;
use crate::{contains, tail};

pub type Test = fn(&Bench) -> Result<Verdict>;

pub const TESTS: &[(&str, Test)] = &[
    ("launcher/missing_image", |bench| {
        refuses(
            bench.launcher().arg("absent.gpu"),
            &["absent.gpu", "No such file"],
        )
    }),
    ("launcher/empty_image", |bench| {
        bench.refuses_altered(Vec::clear, &["not a gpustd image"])
    }),
    ("launcher/foreign_image", |bench| {
        refuses(
            bench.launcher().arg(bench.kit.launcher()),
            &["not a gpustd image"],
        )
    }),
    ("launcher/truncated_image", |bench| {
        bench.refuses_altered(|bytes| bytes.truncate(bytes.len() / 2), &["truncated"])
    }),
    ("launcher/damaged_image", |bench| {
        let flip = |bytes: &mut Vec<u8>| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
        };
        bench.refuses_altered(flip, &["damaged"])
    }),
    ("launcher/newer_image", |bench| {
        bench.refuses_altered(|bytes| bytes[VERSION_OFFSET] += 1, &["newer"])
    }),
    ("launcher/unknown_device", |bench| {
        refuses(bench.on("tpu").arg(&bench.image), &["tpu", "cuda"])
    }),
    ("launcher/absent_gpu", |bench| {
        refuses(bench.on("cuda:99").arg(&bench.image), &["device"])
    }),
    ("launcher/named_gpu_never_falls_back", |bench| {
        refuses(
            without_gpu(&mut bench.on("cuda")).arg(&bench.image),
            &["--device cpu"],
        )
    }),
    ("launcher/no_gpu_to_list", |bench| {
        refuses(
            without_gpu(&mut bench.unnamed()).arg("--list-devices"),
            &["driver"],
        )
    }),
    ("launcher/no_gpu_means_cpu", falls_back_to_the_cpu),
    ("launcher/machine_code_never_falls_back", |bench| {
        refuses(
            bench
                .launcher()
                .args(["--code", "machine"])
                .arg(&bench.image),
            &["machine", "was asked for"],
        )
    }),
    ("launcher/bad_size", |bench| {
        refuses(
            bench
                .launcher()
                .args(["--heap-size", "lots"])
                .arg(&bench.image),
            &["lots", "--heap-size"],
        )
    }),
    ("launcher/heap_larger_than_memory", |bench| {
        refuses(
            bench
                .launcher()
                .args(["--heap-size", "1000000G"])
                .arg(&bench.image),
            &["--heap-size"],
        )
    }),
];

/// The case whose image the tests start from.
const GOOD_CASE: &str = "basics/hello.release";

/// Where an image holds the low byte of its format's version.
const VERSION_OFFSET: usize = 8;

const LAUNCHER_FAILURE: Ending = Ending::Exit(125);

pub struct Bench<'a> {
    kit: &'a Kit,
    device: &'a str,
    image: PathBuf,
}

pub fn run(test: Test, kit: &Kit, device: &str) -> Result<Verdict> {
    let image = kit.image(GOOD_CASE);
    if !image.exists() {
        return Ok(Verdict::Skipped(format!("{GOOD_CASE} is not in the kit")));
    }
    test(&Bench { kit, device, image })
}

impl Bench<'_> {
    fn unnamed(&self) -> Command {
        let mut command = Command::new(self.kit.launcher());
        command.env_remove("GPUSTD_DEVICE");
        command
    }

    fn on(&self, device: &str) -> Command {
        let mut command = self.unnamed();
        command.args(["--device", device]);
        command
    }

    fn launcher(&self) -> Command {
        self.on(self.device)
    }

    fn refuses_altered(&self, alter: impl FnOnce(&mut Vec<u8>), texts: &[&str]) -> Result<Verdict> {
        let folder = tempfile::tempdir()?;
        let altered = folder.path().join("altered.gpu");
        let mut bytes = fs::read(&self.image)?;
        alter(&mut bytes);
        fs::write(&altered, bytes)?;
        refuses(
            self.launcher().arg(altered),
            &[texts, &["altered.gpu"]].concat(),
        )
    }
}

/// On a machine with a driver, hides its GPUs.
fn without_gpu(command: &mut Command) -> &mut Command {
    command.env("CUDA_VISIBLE_DEVICES", "")
}

fn finish(command: &mut Command) -> Result<Finished> {
    Process::start(command, Duration::from_secs(30))?.finish()
}

fn refuses(command: &mut Command, texts: &[&str]) -> Result<Verdict> {
    let Finished {
        ending,
        stdout,
        stderr,
        ..
    } = finish(command)?;
    let said = tail(&stderr, 1000);
    ensure!(
        ending == LAUNCHER_FAILURE,
        "{ending:?}, expected {LAUNCHER_FAILURE:?}: {said}"
    );
    ensure!(
        stdout.is_empty(),
        "it wrote to stdout: {}",
        tail(&stdout, 300)
    );
    // The second is how clap reports a bad option.
    let is_a_message = said.starts_with("gpustd-run: ") || said.starts_with("error: invalid value");
    ensure!(
        is_a_message && !said.contains("panicked"),
        "an unclear message: {said}"
    );
    for text in texts {
        ensure!(said.contains(text), "the message lacks {text:?}: {said}");
    }
    Ok(Verdict::Passed)
}

fn falls_back_to_the_cpu(bench: &Bench) -> Result<Verdict> {
    if bench.device != "cpu" {
        return Ok(Verdict::Skipped("needs the cpu device".into()));
    }
    let named = finish(bench.launcher().arg(&bench.image))?;
    let unnamed = finish(without_gpu(&mut bench.unnamed()).arg(&bench.image))?;
    let said = tail(&unnamed.stderr, 1000);
    ensure!(
        unnamed.ending == Ending::Exit(0),
        "{:?}: {said}",
        unnamed.ending
    );
    ensure!(
        unnamed.stdout == named.stdout,
        "the output differs from that with --device cpu"
    );
    let notice = unnamed
        .stderr
        .strip_suffix(&named.stderr[..])
        .unwrap_or_default();
    let is_one_line = notice.iter().filter(|&&byte| byte == b'\n').count() == 1;
    ensure!(
        is_one_line && contains(&notice.to_ascii_lowercase(), "cpu"),
        "expected one line on the CPU: {said}"
    );
    Ok(Verdict::Passed)
}
