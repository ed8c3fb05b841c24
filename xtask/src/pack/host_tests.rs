//! The programs of `examples/host` and the tests of `tests/host`, which launch kernels from the host.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fs_err as fs;

use crate::checkout::Checkout;
use crate::command::Run as _;
use crate::files;
use crate::kit::{self, Kit};

/// A kit with this file is fit to be timed.
const OPTIMISED: &str = "optimised";

#[derive(Args)]
pub struct Options {
    /// The folder to fill
    dir: PathBuf,
    /// Build faster, and leave out the timing
    #[arg(long)]
    debug: bool,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let mut cargo: Command = checkout.cargo("build");
        (cargo.arg("--manifest-path")).arg(checkout.join("examples/host/Cargo.toml"));
        cargo.arg("--target-dir").arg(&checkout.target_dir);
        cargo.args(["--workspace", "--features=gpustd-host-tests/cudarc"]);
        cargo.args(["--bins", "--test=kernels"]);
        cargo.args((!self.debug).then_some("--release"));
        let built = (cargo.artifacts()).context("the host programs did not compile")?;
        for program in built.iter().filter_map(|it| it.executable.as_deref()) {
            if program.with_file_name("").ends_with("deps") {
                files::copy(program, &self.dir.join("kernels"))?;
            } else {
                files::copy_into(program, &self.dir.join("examples"))?;
            }
        }
        for name in ["smooth.cu", "smooth.ptx"] {
            let source: PathBuf = checkout.join("examples/host/link-cuda/src").join(name);
            files::copy_into(&source, &self.dir.join("foreign"))?;
        }
        files::remove(&self.dir.join(OPTIMISED))?;
        if !self.debug {
            fs::write(self.dir.join(OPTIMISED), "")?;
        }
        kit::add_runner(&self.dir, "run-host-tests", "run-host-tests")
    }
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    kit: Kit,
    /// cuda, cuda:N or cpu
    #[arg(default_value = "cuda")]
    device: String,
    /// The seconds that one program may take
    #[arg(long, env = "TIMEOUT", default_value = "120", value_name = "S")]
    timeout: String,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let (kernels, link_cuda) = (
            self.kit.join("kernels"),
            self.kit.join("examples/link-cuda"),
        );
        let is_gpu: bool = self.device != "cpu";
        let mut failed: Vec<String> = Vec::new();
        let mut check = |program: &Path, words: &str| {
            if self.command(program, words).run().is_err() {
                failed.push(format!("{} {words}", program.display()));
            }
        };
        for example in files::entries(&self.kit.join("examples"))? {
            check(&example, "");
        }
        // One at a time: cuBLAS must not load its code while another test's kernel waits for the host.
        check(&kernels, "--test-threads 1");
        if is_gpu && Command::new("nvcc").arg("--version").read().is_ok() {
            let words = "-rdc=true -cubin -arch=native foreign/smooth.cu -o foreign/smooth.cubin";
            check(Path::new("nvcc"), words);
            check(&link_cuda, "foreign/smooth.cubin");
            check(&kernels, "--test-threads 1 --ignored gpu_only_");
        } else if is_gpu {
            println!("skipped ptx_from_nvcc and linking a cubin: nvcc is not on the PATH");
            let words = "--test-threads 1 --ignored gpu_only_ --skip ptx_from_nvcc";
            check(&kernels, words);
        }
        if is_gpu && self.kit.join(OPTIMISED).exists() {
            check(&kernels, "--ignored --nocapture a_launch_costs");
        } else {
            println!("skipped the launch's timing: it needs a GPU and an optimised build");
        }
        if is_gpu && !self.names_a_missing_function(&link_cuda)? {
            failed.push("link-cuda did not name the function that its PTX lacks".to_owned());
        }
        ensure!(failed.is_empty(), "these FAILED:\n{}", failed.join("\n"));
        println!("The host programs passed on {}.", self.device);
        Ok(())
    }

    fn command(&self, program: &Path, words: &str) -> Command {
        let mut command = Command::new("timeout");
        command.arg(&self.timeout).arg(program);
        command.args(words.split_whitespace());
        command.env("GPUSTD_DEVICE", &self.device);
        command.current_dir(&self.kit.kit).stdin(Stdio::null());
        command
    }

    fn names_a_missing_function(&self, link_cuda: &Path) -> Result<bool> {
        let ptx: String = fs::read_to_string(self.kit.join("foreign/smooth.ptx"))?;
        let rough: String = ptx.replace("smooth", "rough");
        fs::write(self.kit.join("foreign/rough.ptx"), rough)?;
        let done = self.command(link_cuda, "foreign/rough.ptx").output()?;
        Ok(String::from_utf8_lossy(&done.stderr).contains("Undefined reference to 'smooth'"))
    }
}
