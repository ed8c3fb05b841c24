//! Which of an image's code the launcher gives the driver, whose GPU is sm_81.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::os::unix::process::ExitStatusExt;
use std::ptr;

use gpustd_image::{Arch, Image, MachineCode, Release};

use crate::{FOLDER, launcher, run};

/// What the launcher says of an image with code from ptxas 13.5 for each of `archs`.
fn said(fault: &str, archs: &[u32], choice: &str) -> String {
    let mut image = Image::default();
    image.manifest.has_main = true;
    image
        .machine_code
        .extend(archs.iter().map(|&arch| MachineCode {
            arch: Arch(arch),
            assembler: Release {
                major: 13,
                minor: 5,
            },
            cubin: vec![0; 64],
        }));
    let path = FOLDER.join(format!("{fault} {archs:?} {choice}.gpu"));
    fs::write(&path, image.encode().unwrap()).unwrap();
    let output = launcher(fault)
        .args(["--trace", "--code", choice])
        .arg(path)
        .output();
    String::from_utf8(output.unwrap().stderr).unwrap()
}

#[test]
fn the_nearest_machine_code_that_loads_is_used() {
    for (fault, choice, code) in [
        ("", "auto", "machine code for sm_81 from ptxas 13.5\n"),
        ("refuses code", "machine", "machine code for sm_80"),
        ("", "ptx", "PTX that the driver assembled\n"),
    ] {
        let said = said(fault, &[75, 80, 81, 86], choice);
        assert!(said.contains(&format!("running {code}")), "{said}");
    }
}

#[test]
fn code_that_does_not_fit_gives_way_to_ptx_unless_it_is_required() {
    for (fault, archs, reason) in [
        ("", &[][..], "has no machine code"),
        ("", &[75, 86, 90], "does not run on sm_81"),
        ("cuda 12", &[80], "needs a driver for CUDA 13"),
        ("refuses code", &[80], "refused by the driver"),
    ] {
        let (free, bound) = (said(fault, archs, "auto"), said(fault, archs, "machine"));
        assert!(
            free.contains("running PTX") && free.contains(reason),
            "{free}"
        );
        assert!(
            !bound.contains("running") && bound.contains(reason),
            "{bound}"
        );
        assert!(bound.contains("--arch sm_81"), "{bound}");
    }
}

fn said_on_a_terminal(fault: &str) -> String {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the optional arguments are null, and on success both descriptors are new.
    let (mut ours, theirs) = unsafe {
        let status = libc::openpty(
            &mut ours,
            &mut theirs,
            ptr::null_mut(),
            ptr::null(),
            ptr::null(),
        );
        assert_eq!(status, 0);
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    };
    let image = FOLDER.join("empty.gpu");
    launcher(fault).arg(image).stderr(theirs).status().unwrap();
    let mut said = String::new();
    // A terminal that has been closed ends with an error.
    let _ = ours.read_to_string(&mut said);
    said
}

#[test]
fn slow_assembly_is_explained_only_on_a_terminal() {
    const NOTICE: &str = "the driver is assembling";
    assert_eq!(said_on_a_terminal("slow").matches(NOTICE).count(), 1);
    for said in [said_on_a_terminal(""), run("slow", &[]).1] {
        assert!(
            said.contains("watchdog") && !said.contains(NOTICE),
            "{said}"
        );
    }
}

#[test]
fn a_crash_of_the_drivers_assembler_is_not_taken_for_the_programs() {
    let (status, said) = run("crashes", &[]);
    assert_eq!(status.signal(), Some(libc::SIGSEGV));
    assert!(
        said.contains("driver crashed") && said.contains("--arch"),
        "{said}"
    );
}
