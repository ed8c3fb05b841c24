//! Machines that the launcher cannot use each get one message with the fix, and no panic.

mod code;
mod stub;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;

use gpustd_image::{Image, Manifest};

fn compile(flags: &[&str], library: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mock_driver/libcuda.rs");
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "-Cstrip=debuginfo"])
        .args(flags)
        .arg(source)
        .arg("-o")
        .arg(library);
    assert!(rustc.status().unwrap().success());
}

/// Holds the mock driver and an image with no code.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mock-driver-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    compile(&[], &folder.join("libcuda.so.1"));
    let image = Image {
        manifest: Manifest {
            has_main: true,
            ..Manifest::default()
        },
        ..Image::default()
    };
    std::fs::write(folder.join("empty.gpu"), image.encode().unwrap()).unwrap();
    folder
});

/// The launcher, with the mock as its driver. No device is named.
fn launcher(fault: &str) -> Command {
    let mut launcher = Command::new(env!("CARGO_BIN_EXE_gpustd-run"));
    launcher
        .env_clear()
        .env("LD_LIBRARY_PATH", &*FOLDER)
        .env("MOCK_DRIVER", fault);
    launcher
}

/// The status, and the one line of standard error.
fn run(fault: &str, variables: &[(&str, &str)]) -> (ExitStatus, String) {
    let mut launcher = launcher(fault);
    launcher.envs(variables.iter().copied());
    let output = launcher.arg(FOLDER.join("empty.gpu")).output().unwrap();
    (output.status, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn unusable_gpus_are_explained_and_do_not_fall_back() {
    for (fault, cause, fix) in [
        (
            "old driver",
            "driver is too old: it supports CUDA 11.8",
            "install driver 545",
        ),
        ("old gpu", "Mock0 is too old: it is sm_61", "--device cpu"),
        (
            "no room for stacks",
            "too full: 44 MiB of call stacks",
            "stop other programs",
        ),
        (
            "no room for the heap",
            "of heap and stacks, with 1 GiB free",
            "--heap-size",
        ),
    ] {
        let (status, message) = run(fault, &[]);
        assert_eq!(
            (status.code(), message.lines().count()),
            (Some(125), 1),
            "{message}"
        );
        assert!(
            message.contains(cause) && message.contains(fix),
            "{message}"
        );
    }
}

#[test]
fn a_driver_without_a_gpu_means_the_cpu_device() {
    assert!(
        run("no gpu", &[])
            .1
            .starts_with("gpustd-run: no NVIDIA GPU was found, so this runs on the cpu device\n")
    );
}

#[test]
fn the_display_watchdog_is_named() {
    let (status, message) = run("watchdog", &[]);
    assert_eq!(
        (status.signal(), message.lines().count()),
        (Some(libc::SIGKILL), 1),
        "{message}"
    );
    assert!(
        message.contains("watchdog killed the program") && message.contains("drives no display"),
        "{message}"
    );
}

#[test]
fn the_local_rank_picks_the_gpu_unless_one_is_named() {
    let opened = |variables| run("old gpu", variables).1;
    assert!(opened(&[("OMPI_COMM_WORLD_LOCAL_RANK", "1")]).contains("Mock1"));
    assert!(opened(&[("SLURM_LOCALID", "2")]).contains("Mock0"));
    assert!(opened(&[("LOCAL_RANK", "1"), ("GPUSTD_DEVICE", "cuda:0")]).contains("Mock0"));
}
